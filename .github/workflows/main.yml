name: Main

on:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    environment: cache-writer
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # The tests of compatibility read the last release.
      - uses: ./.github/actions/setup
        with:
          ticket: ${{ secrets.WRITE_TICKET }}
          config: ci
      - run: .ci/run

  bazel-9:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/setup
      - run: tools/test -- tests/e2e/test_installed.py -k bazel_9
        env:
          RULES_TORCH_TEST_REGISTRY: https://bcr.bazel.build
