"""The providers that pass between rules."""

VariantInfo = provider(
    doc = "The checked values of all flags that tell one package of a release from another.",
    fields = {
        "arch_codes": "The GPU code to build, such as `sm_80` and `compute_90`.",
        "archs": "The same list as `TORCH_CUDA_ARCH_LIST` writes it, such as `8.0` and `9.0+PTX`.",
        "cuda": "`cpu`, or the CUDA config, such as `cu121`.",
        "cuda_version": "Such as `12.1`, or None.",
        "cxx11_abi": "Whether libstdc++'s C++11 ABI is used.",
        "cxx_standard": "Such as `17`.",
        "debug": "Whether this is a debug build.",
        "distributed": "Whether distributed support is built.",
        "linkage": "A dict from `cudnn`, `nccl`, `mkl` and `cudart` to the flag's value.",
        "manylinux": "`2_28` or `2_17`.",
        "platform": "A key of PLATFORMS, such as `linux_x86_64`.",
        "python": "Such as `3.12`, or `3.14t` for a free-threaded one.",
        "quick": "Whether code is generated cheaply, by `--config=quick`.",
        "version": "The value of `--package_version`, or an empty string.",
    },
)

# buildifier: disable=attr-licenses
ComponentInfo = provider(
    doc = "Someone else's code that a package contains or needs.",
    fields = {
        "conda": "The conda match spec that supplies its shared libraries, or an empty string.",
        "installs": "NVIDIA libraries that `requirement` installs at versions of its own choice, such as `cudart`.",
        "libraries": "Its shared libraries, named by soname.",
        "license": "An SPDX expression.",
        "licenses": "Its licence files.",
        "linkage": "`static` (compiled or linked in), `shared` (required) or `bundled` (copied in).",
        "markers": "The environment marker of `requirement`, or an empty string.",
        "name": "The bundle's name.",
        "packages": "The lock's packages.",
        "pin": "All that the lock says of it.",
        "requirement": "The PEP 508 requirement that supplies its shared libraries, or an empty string.",
        "static_symbols": "Regular expressions for symbols that must stay hidden when it is static.",
        "version": "Its version.",
        "wheel_dir": "Where `requirement` installs the libraries, relative to site-packages.",
    },
)

CudaCodeInfo = provider(
    doc = "The GPU code of one target.",
    fields = {"arch_codes": "Such as `sm_80` and `compute_90`."},
)
