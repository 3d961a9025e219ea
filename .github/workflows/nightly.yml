name: Nightly

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

# No job has a ticket: a cached result would hide an action that is not reproducible.
jobs:
  reproducibility:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        target: ["//examples/canary:wheel", "//third_party/pytorch:sample"]
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/setup
      - run: tools/command repro ${{ matrix.target }} --config=cu121 --config=sm90

  origins:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/setup
      - run: tools/command bump --verify-origins
        env:
          # Ubuntu's apt names no Debian mirror.
          RULES_TORCH_DEBIAN_MIRROR: ${{ vars.DEBIAN_MIRROR }}

  # Each group fits one runner's disk and time.
  slow-tests:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        files:
          - tests/dependencies tests/gpu tests/unit
          - tests/e2e/test_bump.py tests/e2e/test_cluster.py tests/e2e/test_remote_builds.py tests/e2e/test_wrapper.py
          - tests/e2e/test_canary_packages.py tests/e2e/test_cross.py tests/e2e/test_repro.py
          - tests/e2e/test_cuda_rules.py tests/e2e/test_develop.py tests/e2e/test_differential.py
          - tests/e2e/test_extensions.py
          - tests/e2e/test_hermeticity.py tests/e2e/test_pytorch_overlay.py tests/e2e/test_sharing.py
          - tests/e2e/test_manual.py
          - tests/e2e/test_matrix.py
          - tests/e2e/test_project_arm.py
          - tests/e2e/test_project_pytorch.py
          - tests/e2e/test_projects.py tests/e2e/test_wheelhouse.py
          - tests/e2e/test_stranger.py
          - tests/e2e/test_kernel_reuse.py tests/e2e/test_torches.py tests/e2e/test_trimming.py
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/setup
      - run: tools/test --full -- -m full ${{ matrix.files }}

  pytorch-cpu:
    uses: ./.github/workflows/build-for-hours.yml
    with: { part: 1, flags: --config=cpu }

  pytorch-cuda:
    needs: pytorch-cpu
    uses: ./.github/workflows/build-for-hours.yml
    with: { part: 2, flags: --config=cu121 --config=sm90 }

  pytorch-cuda-rest:
    needs: pytorch-cuda
    uses: ./.github/workflows/build-for-hours.yml
    with: { part: 3, flags: --config=cu121 --config=sm90 }

  pytorch-tests:
    needs: pytorch-cuda-rest
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        files: [tests/e2e/test_pytorch_packages.py, tests/e2e/test_pytorch_wheel.py]
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/setup
      - uses: actions/cache/restore@v4
        with:
          path: ~/.cache/rules_torch/disk-cache
          key: pytorch-${{ github.run_id }}-3
          fail-on-cache-miss: true
      - run: tools/test --full -- -m full ${{ matrix.files }}
