"""Another workspace that uses this checkout, set up as docs/other-workspaces.md says."""

SETUP = """
load("@rules_torch//bazel:repositories.bzl", "rules_torch_dependencies")

rules_torch_dependencies()

load("@rules_torch_pins//:setup.bzl", "rules_torch_setup")

rules_torch_setup()
"""


def import_configs(bazel, *flags):
    """Write the rc file of our flags into the workspace, and import it."""
    advice = bazel("run", *flags, "@rules_torch//tools:bazelrc").stderr
    (bazel.workspace / ".bazelrc").write_text(advice.splitlines()[-1] + "\n")
