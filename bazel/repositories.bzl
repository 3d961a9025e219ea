"""WORKSPACE set-up."""

load("//bazel/private/repos:cuda_repository.bzl", _pinned_cuda_repository = "pinned_cuda_repository")
load("//bazel/private/repos:hub.bzl", "pins_hub")
load("//bazel/private/repos:locks.bzl", "RULE_SETS")
load("//bazel/private/repos:pinned_repository.bzl", "pinned_repository")

pinned_cuda_repository = _pinned_cuda_repository

def rules_torch_dependencies(locks = None):
    """Declares the rule sets that rules_torch loads, and `@rules_torch_pins`.

    A rule set that the workspace has already declared is left alone. `rules_torch_setup` then
    declares the pinned tools and libraries, and registers the toolchains. In a WORKSPACE file:

    ```starlark
    load("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")

    http_archive(name = "rules_torch", urls = ["..."], integrity = "sha256-...")

    load("@rules_torch//bazel:repositories.bzl", "rules_torch_dependencies")

    rules_torch_dependencies()

    load("@rules_torch_pins//:setup.bzl", "rules_torch_setup")

    rules_torch_setup()
    ```

    Put `common --noenable_bzlmod` in `.bazelrc`.

    Args:
        locks: A folder of the workspace's own lock files, relative to its root. Each replaces the
            lock of the same name, or adds a bundle.
    """
    for name in RULE_SETS:
        if not native.existing_rule(name):
            pinned_repository(
                name = name,
                bundle = name,
                lock_file = Label("//:third_party/locks/%s.json" % name),
            )
    pins_hub(name = "rules_torch_pins", locks = locks or "")
