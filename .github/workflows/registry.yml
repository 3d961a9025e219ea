name: Module registry

on:
  push:
    tags: ["v*"]

permissions:
  contents: write

jobs:
  # Publishes the source archive that .bcr/source.template.json names, and proposes its entry.
  publish:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - id: archive
        shell: bash
        run: |
          version=${GITHUB_REF_NAME#v}
          test "$(tools/command --version)" = "rules-torch $version"
          git archive -o "rules_torch-$version.tar.gz" HEAD
          metadata=$(PYTHONPATH=tools python3 -m dev.registry_metadata)
          printf 'version=%s\nmetadata=%s\n' "$version" "$metadata" >>"$GITHUB_OUTPUT"
      - uses: actions/checkout@v4
        with:
          repository: bazelbuild/bazel-central-registry
          path: registry
      - uses: bazel-contrib/publish-to-bcr@v1.4.2
        with:
          tag: ${{ github.ref_name }}
          module-version: ${{ steps.archive.outputs.version }}
          metadata-template: ${{ steps.archive.outputs.metadata }}
          templates-dir: .bcr
          local-artifact-path: .
          local-registry: registry
      - run: gh release create "$GITHUB_REF_NAME" rules_torch-*.tar.gz --verify-tag --notes-file=CHANGELOG.md
        env:
          GH_TOKEN: ${{ github.token }}
      - if: vars.REGISTRY_FORK
        uses: peter-evans/create-pull-request@v7
        with:
          path: registry
          push-to-fork: ${{ vars.REGISTRY_FORK }}
          token: ${{ secrets.REGISTRY_TOKEN }}
          branch: rules_torch-${{ github.ref_name }}
          title: rules_torch@${{ steps.archive.outputs.version }}
          commit-message: rules_torch@${{ steps.archive.outputs.version }}
          draft: true
