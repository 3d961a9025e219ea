name: Set up
description: Restores the downloads, and points Bazel at the team's cache if there is a ticket.

inputs:
  ticket:
    description: The content of a cluster's tickets/read.json or write.json.
    default: ""
  config:
    description: remote-cache to read, or ci to write too.
    default: remote-cache

runs:
  using: composite
  steps:
    - uses: actions/cache@v4
      with:
        path: ~/.cache/rules_torch/downloads
        key: downloads-${{ github.job }}-${{ hashFiles('third_party/locks/*.json') }}
        restore-keys: downloads-
    # Ubuntu restricts the user namespaces that Bazel's sandbox is made of.
    - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      shell: bash
    - run: .ci/connect "$CONFIG"
      shell: bash
      env:
        TICKET: ${{ inputs.ticket }}
        CONFIG: ${{ inputs.config }}
