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
      - uses: ./.github/actions/setup
        with:
          ticket: ${{ secrets.WRITE_TICKET }}
          config: ci
      - run: .ci/run
