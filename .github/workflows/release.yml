name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  # One job for each CUDA version. Its Pythons follow each other, and so share all but the binding.
  packages:
    runs-on: ${{ vars.RELEASE_RUNNER || 'ubuntu-24.04' }}
    environment: cache-writer
    strategy:
      fail-fast: false
      matrix:
        config: [cpu, cu121, cu124, cu126, cu128, cu129]
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/setup
        with:
          ticket: ${{ secrets.WRITE_TICKET }}
          config: remote
      - name: Build
        shell: bash
        run: |
          mkdir dist logs
          for python in 3.10 3.11 3.12 3.13; do
            flags=("--config=$CONFIG" "--python=$python")
            tools/bazel build "${flags[@]}" //:wheel //:libtorch //:conda \
              "--execution_log_compact_file=logs/$python.log"
            tools/bazel cquery "${flags[@]}" 'set(//:wheel //:libtorch //:conda)' --output=files |
              xargs cp --force --target-directory=dist
          done
        env:
          CONFIG: ${{ matrix.config }}
      - run: tools/command audit dist
      - run: tools/command report logs/*.log --timeline dist/timeline.svg
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.config }}
          path: dist
          compression-level: 0
