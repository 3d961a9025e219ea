workspace(name = "rules_torch")

load("//bazel:repositories.bzl", "rules_torch_dependencies")

rules_torch_dependencies()

load("@rules_torch_pins//:setup.bzl", "rules_torch_setup")

rules_torch_setup()

# For this repository's own tests.
load("@bazel_skylib//:workspace.bzl", "bazel_skylib_workspace")

bazel_skylib_workspace()
