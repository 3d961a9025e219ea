workspace(name = "rules_torch")

load("//bazel:repositories.bzl", "rules_torch_dependencies")

rules_torch_dependencies()

load("@rules_torch_pins//:setup.bzl", "rules_torch_setup")

rules_torch_setup()
