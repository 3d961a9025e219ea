# Opens one pull request for each outdated dependency, or updates the one that is open.
# Without a BUMP_TOKEN, it needs "Allow GitHub Actions to create and approve pull requests", under
# Settings > Actions > General.
name: bump

on:
  schedule:
    - cron: "17 4 * * *"
  workflow_dispatch:

concurrency: bump

permissions:
  contents: write
  pull-requests: write

jobs:
  propose:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v4
        with:
          # Existing branches are compared with the history.
          fetch-depth: 0
          # Pushes with the default token start no other workflow.
          token: ${{ secrets.BUMP_TOKEN || github.token }}
      - name: Propose
        env:
          GH_TOKEN: ${{ secrets.BUMP_TOKEN || github.token }}
          GIT_AUTHOR_NAME: github-actions[bot]
          GIT_AUTHOR_EMAIL: github-actions[bot]@users.noreply.github.com
          GIT_COMMITTER_NAME: github-actions[bot]
          GIT_COMMITTER_EMAIL: github-actions[bot]@users.noreply.github.com
          # Ubuntu's apt names no Debian mirror.
          RULES_TORCH_DEBIAN_MIRROR: ${{ vars.DEBIAN_MIRROR }}
        run: |
          sudo apt-get update
          sudo apt-get install --yes debian-archive-keyring
          tools/command bump --propose --config=sm90
