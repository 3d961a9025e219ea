"""Names that tell one variant's packages from another's."""

load("//bazel/flags:values.bzl", "DEFAULT_LINKAGE", "MANYLINUX")
load("//bazel/platforms:table.bzl", "PLATFORMS")

visibility(["//bazel/...", "//tests/..."])

def variant_words(variant, word = "", chose_abi = True):
    """Returns the CUDA config, then a word for each choice that differs from the default.

    Python, platform and glibc are left out, since a wheel's tags name them.

    Args:
        variant: A VariantInfo.
        word: One more, or an empty string.
        chose_abi: False where an official torch has decided the C++ ABI.

    Returns:
        A list such as `["cu121", "cudnnstatic", "nodist"]`.
    """
    has_cuda = variant.cuda != "cpu"
    in_use = {"cudart": has_cuda, "cudnn": has_cuda, "mkl": True, "nccl": has_cuda and variant.distributed}
    words = [variant.cuda]
    defaults = DEFAULT_LINKAGE | {"mkl": PLATFORMS[variant.platform].mkl[0][0]}
    for library, linkage in sorted(variant.linkage.items()):
        if in_use[library] and linkage != defaults[library]:
            words.append("no" + library if linkage == "off" else library + linkage)
    if not variant.distributed:
        words.append("nodist")
    if chose_abi and not variant.cxx11_abi and variant.manylinux != "2_17":
        words.append("oldabi")
    if variant.debug:
        words.append("debug")
    if variant.quick:
        words.append("quick")
    return words + ([word] if word else [])

def conda_build_string(variant, build_number, word):
    """Returns a build string such as `cu121_py312_0`. `word` is one more, or an empty string."""
    glibc = [] if variant.manylinux == MANYLINUX[0] else ["glibc" + variant.manylinux.replace("_", "")]
    return "_".join(variant_words(variant, word) + glibc + ["py" + variant.python.replace(".", ""), str(build_number)])

def wheel_name(distribution):
    """Returns a project's name as a wheel's file name spells it."""
    words = distribution.lower().replace("-", "_").replace(".", "_").split("_")
    return "_".join([word for word in words if word])
