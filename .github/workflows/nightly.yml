name: Nightly

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

# Neither job has a ticket: a cached result would hide an action that is not reproducible.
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

  slow-tests:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/setup
      - run: tools/test --full
