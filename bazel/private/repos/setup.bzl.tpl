"""The second step of the WORKSPACE set-up."""

load("@rules_torch//bazel/private/repos:pinned_repository.bzl", "pinned_repositories")

_LOCKS = %{locks}

def rules_torch_setup():
    """Declares the pinned repositories, and registers the toolchains."""
    pinned_repositories(_LOCKS)
    native.register_toolchains(
        "@rules_torch//toolchains/cuda:all",
        "@rules_torch//toolchains/gcc:all",
        "@rules_torch_pins//:all",
    )
