"""Stands for rules_cuda's `@cuda`, which would look for a toolkit on the machine."""

visibility(["//bazel/..."])

# rules_cuda's module registers these by name.
_REGISTERED = {
    "toolchain": "nvcc-local-toolchain",
    "toolchain/clang": "clang-local-toolchain",
    "toolchain/disabled": "disabled-local-toolchain",
}

def _cuda_repository_impl(ctx):
    ctx.symlink(Label("//third_party/nvidia:rules_cuda.BUILD"), "BUILD.bazel")
    for package, name in _REGISTERED.items():
        ctx.file(package + "/BUILD.bazel", 'alias(name = "%s", actual = "@rules_torch//toolchains/cuda:toolchain")\n' % name, executable = False)

pinned_cuda_repository = repository_rule(
    doc = "Offers the pinned CUDA under the names of rules_cuda's `@cuda`. In a WORKSPACE, name it `cuda`.",
    implementation = _cuda_repository_impl,
)
