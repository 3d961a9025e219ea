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
  cache-gb:
    description: >-
      What all jobs of the matrix together save in GitHub's cache, or 0 for nothing.
      A repository has 10 GB, and the last run's entries stay while this run's are saved.
    default: "4"
  free-disk:
    description: Whether to make room on a hosted runner by removing its Android, .NET and Haskell tools.
    default: "true"

runs:
  using: composite
  steps:
    - id: prepare
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH/tools"
        python3 -m dev.action prepare "--cache-gb=$CACHE_GB" "--jobs=$JOBS" "--free-disk=$FREE_DISK" >>"$GITHUB_OUTPUT"
      env:
        CACHE_GB: ${{ inputs.cache-gb }}
        FREE_DISK: ${{ inputs.free-disk }}
        JOBS: ${{ strategy.job-total || 1 }}
    - id: restore
      if: steps.prepare.outputs.cached
      uses: actions/cache/restore@v4
      with:
        path: ${{ steps.prepare.outputs.path }}
        key: rules-torch-${{ github.job }}-${{ strategy.job-index }}-latest
        restore-keys: rules-torch-${{ github.job }}-${{ strategy.job-index }}-
    - id: build
      shell: bash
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
        RULES_TORCH_CACHE_GB: ${{ steps.prepare.outputs.limit }}
        SOURCE: ${{ inputs.source }}
        TORCH: ${{ inputs.torch }}
    # Also after a failure or a timeout, so that the next run resumes.
    - id: finish
      if: always() && steps.prepare.outputs.cached
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH/tools"
        python3 -m dev.action finish "--cache-gb=$CACHE_GB" "--jobs=$JOBS" >>"$GITHUB_OUTPUT"
      env:
        CACHE_GB: ${{ inputs.cache-gb }}
        JOBS: ${{ strategy.job-total || 1 }}
    - id: save
      if: always() && steps.finish.outputs.content && !endsWith(steps.restore.outputs.cache-matched-key, steps.finish.outputs.content)
      uses: actions/cache/save@v4
      with:
        path: ${{ steps.prepare.outputs.path }}
        key: rules-torch-${{ github.job }}-${{ strategy.job-index }}-${{ steps.finish.outputs.content }}
