# Builds for at most five hours, and leaves what is done in the cache for the next job.
name: Build for hours

on:
  workflow_call:
    inputs:
      flags:
        type: string
        required: true
      part:
        type: number
        required: true

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 350
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/setup
      - uses: actions/cache/restore@v4
        with:
          path: ~/.cache/rules_torch/disk-cache
          key: pytorch-${{ github.run_id }}-${{ inputs.part }}
          restore-keys: pytorch-${{ github.run_id }}-
      - name: Build
        # 124 says that the time is up.
        run: |
          read -ra flags <<<"$FLAGS"
          timeout --signal=INT 300m tools/bazel build //:wheel //:libtorch "${flags[@]}" || [ $? = 124 ]
        env:
          FLAGS: ${{ inputs.flags }}
      # A repository's caches hold 10 GB in all. What goes is mostly preprocessed text.
      - run: RULES_TORCH_CACHE_GB=8 tools/command store --trim=1000
      - uses: actions/cache/save@v4
        with:
          path: ~/.cache/rules_torch/disk-cache
          key: pytorch-${{ github.run_id }}-${{ inputs.part }}
