# Written by `rules-torch wheel` from the project's own description of itself.
#
#     $command

load("@rules_torch//bazel:defs.bzl", "extension_module", "torch_extension")

$target
