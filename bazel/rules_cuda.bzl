"""The pinned CUDA and GCC as a toolchain of rules_cuda."""

load("@rules_torch_pins//:pins.bzl", "pinned")
load("//bazel/flags:values.bzl", "CUDA", "by_cuda", "pinned_for_cuda")

def rules_cuda_toolchain(name, cuda_toolkit_info, cuda_toolchain_config_nvcc, cuda_toolchain):
    """Declares a toolchain of rules_cuda that follows `--config=cu121` and the like.

    rules_torch does not depend on rules_cuda, so the workspace passes in the rules of its own copy.

    ```starlark
    load("@rules_cuda//cuda:defs.bzl", "cuda_toolchain", "cuda_toolchain_config_nvcc", "cuda_toolkit_info")
    load("@rules_torch//bazel:rules_cuda.bzl", "rules_cuda_toolchain")

    rules_cuda_toolchain("pinned_cuda", cuda_toolkit_info, cuda_toolchain_config_nvcc, cuda_toolchain)
    ```

    Register `//:pinned_cuda`. Then replace rules_cuda's `@cuda`, which would look for a toolkit on the machine. Ours has
    `:cublas`, `:thrust`, `:cuda_runtime` and the like, for the CUDA that `--config` chooses:

    ```starlark
    # WORKSPACE, in place of rules_cuda_toolchains()
    load("@rules_torch//bazel:repositories.bzl", "pinned_cuda_repository")

    pinned_cuda_repository(name = "cuda")

    # MODULE.bazel
    use_repo(pins, cuda = "pinned_cuda")

    override_repo(use_extension("@rules_cuda//cuda:extensions.bzl", "toolchain"), "cuda")
    ```

    Build with `--config=cu121 --@rules_cuda//cuda:archs=sm_90`.

    Args:
        name: The toolchain to register.
        cuda_toolkit_info: That symbol of `@rules_cuda//cuda:defs.bzl`.
        cuda_toolchain_config_nvcc: Likewise.
        cuda_toolchain: Likewise.
    """
    manual = {"tags": ["manual"]}
    cuda_toolkit_info(
        name = name + "_toolkit",
        link_stub = pinned_for_cuda("toolkit", "bin/crt/link.stub"),
        path = by_cuda(lambda config: pinned(config + "-toolkit", "toolkit").workspace_root, cpu = ""),
        version = by_cuda(lambda config: CUDA[config]["cuda"], cpu = "0.0"),
        **({tool: pinned_for_cuda("toolkit", "bin/" + tool) for tool in ("bin2c", "fatbinary", "nvlink", "ptxas")} | manual)
    )
    cuda_toolchain_config_nvcc(
        name = name + "_config",
        cuda_toolkit = name + "_toolkit",
        nvcc_version_major = by_cuda(lambda config: int(CUDA[config]["cuda"].split(".")[0]), cpu = 0),
        nvcc_version_minor = by_cuda(lambda config: int(CUDA[config]["cuda"].split(".")[1]), cpu = 0),
        toolchain_identifier = "nvcc",
        **manual
    )
    cuda_toolchain(
        name = name + "_nvcc",
        compiler_files = [Label("//toolchains/cuda:toolkit")],
        compiler_label = pinned_for_cuda("toolkit", "bin/nvcc"),
        toolchain_config = name + "_config",
        **manual
    )
    native.toolchain(
        name = name,
        target_settings = [Label("//bazel/flags:cuda_enabled")],
        toolchain = name + "_nvcc",
        toolchain_type = "@rules_cuda//cuda:toolchain_type",
    )
