name: rules-torch wheel
description: Builds manylinux wheels of a PyTorch extension, with no CUDA, compiler or container.

inputs:
  source:
    description: A folder, an sdist, or NAME==VERSION.
    default: .
  torch:
    description: Such as 2.13,2.16.
    required: true
  python:
    description: Such as 3.12,3.13.
    required: true
  cuda:
    description: Such as 13.0,cpu. By default, each torch's own.
    default: ""
  archs:
    description: Such as 8.0,9.0. By default, the project's own list, else torch's.
    default: ""
  output:
    description: The folder for the wheels.
    default: dist
  arguments:
    description: More arguments of `rules-torch wheel`, one on each line.
    default: ""

runs:
  using: composite
  steps:
    - id: restore
      uses: actions/cache/restore@v4
      with:
        path: ~/.cache/rules_torch/disk-cache
        key: rules-torch-${{ github.job }}-${{ strategy.job-index }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: rules-torch-${{ github.job }}-${{ strategy.job-index }}-
    - shell: bash
      run: |
        mapfile -t more < <(grep . <<<"$ARGUMENTS")
        python3 "$GITHUB_ACTION_PATH/tools/command" wheel "$SOURCE" "--torch=$TORCH" "--python=$PYTHONS" \
          ${CUDA:+"--cuda=$CUDA"} ${ARCHS:+"--archs=$ARCHS"} "--output=$OUTPUT" "${more[@]}"
      env:
        ARCHS: ${{ inputs.archs }}
        ARGUMENTS: ${{ inputs.arguments }}
        CUDA: ${{ inputs.cuda }}
        OUTPUT: ${{ inputs.output }}
        PYTHONS: ${{ inputs.python }}
        SOURCE: ${{ inputs.source }}
        TORCH: ${{ inputs.torch }}
    # Also after a failure or a timeout, so that the next run resumes.
    - if: always()
      shell: bash
      run: RULES_TORCH_CACHE_GB=5 python3 "$GITHUB_ACTION_PATH/tools/command" store --trim=1000
    - if: always()
      uses: actions/cache/save@v4
      with:
        path: ~/.cache/rules_torch/disk-cache
        key: ${{ steps.restore.outputs.cache-primary-key }}
