name: Set up
description: Makes room, restores the downloads, and points Bazel at the team's cache if there is a ticket.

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
    # A hosted runner has 14 GB free, and 30 GB more in toolkits that nothing here uses.
    - if: runner.environment == 'github-hosted'
      run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet /usr/local/.ghcup /opt/hostedtoolcache
      shell: bash
    - uses: actions/cache@v4
      with:
        path: ~/.cache/rules_torch/downloads
        key: downloads-${{ github.job }}-${{ hashFiles('third_party/locks/*.json') }}
        restore-keys: downloads-
    # Ubuntu restricts the user namespaces that Bazel's sandbox is made of. Others lack this key.
    - run: sudo sysctl --ignore kernel.apparmor_restrict_unprivileged_userns=0
      shell: bash
    - run: .ci/connect "$CONFIG"
      shell: bash
      env:
        TICKET: ${{ inputs.ticket }}
        CONFIG: ${{ inputs.config }}
