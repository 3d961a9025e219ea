"""Checks the flags against each other. Every compile depends on this, so none starts if it fails."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("//bazel/base:providers.bzl", "VariantInfo")
load("//bazel/platforms:table.bzl", "PLATFORMS")
load(":archs.bzl", "parse_archs", "torch_list")
load(":values.bzl", "ARCH_CONFIGS", "CUDA", "cuda_refusal", "pythons_of")

_LIBRARIES = ["cudart", "cudnn", "mkl", "nccl"]

_FLAGS = _LIBRARIES + ["cuda", "cuda_archs", "cxx11_abi", "cxx_standard", "distributed", "manylinux", "python", "quick", "refuse_quick", "version"] + [
    "sm" + arch
    for arch in ARCH_CONFIGS
]

def _arch_codes(flags):
    asked = ";".join([flags["cuda_archs"]] + ["sm_" + arch for arch in ARCH_CONFIGS if flags["sm" + arch]]).strip("; ")
    if flags["cuda"] == "cpu":
        if asked:
            fail("GPU architectures are given (%s), but the build is for the CPU. Add one of --config=%s, or leave them out." % (asked, ", --config=".join(CUDA)))
        return []
    parsed = parse_archs(asked or ";".join(CUDA[flags["cuda"]]["release_archs"]), flags["cuda"], CUDA)
    if parsed.error:
        fail("--cuda_archs: " + parsed.error)
    if not parsed.codes:
        fail("--cuda_archs=%s names no architecture. Write a list such as \"8.0;9.0\", or leave the flag out." % asked)
    return parsed.codes

def _check_platform(name, flags):
    platform = PLATFORMS[name]
    refusal = cuda_refusal(flags["cuda"], name)
    if refusal:
        fail(refusal)
    linkages, reason = platform.mkl
    if flags["mkl"] not in linkages:
        fail("--mkl=%s cannot work with --config=%s: %s. Use --mkl=%s." % (flags["mkl"], platform.config, reason, " or --mkl=".join(linkages)))
    if flags["manylinux"] not in platform.manylinux:
        fail("--config=manylinux2014 cannot work with --config=%s, which has no such sysroot. Leave it out." % platform.config)
    if flags["python"] not in pythons_of(name):
        fail("--python=%s cannot work with --config=%s: it has no lock named python-%s%s. Use --python=%s, or add that lock." % (flags["python"], platform.config, flags["python"], platform.suffix, " or --python=".join(pythons_of(name))))

def _variant_impl(ctx):
    flags = {name: getattr(ctx.attr, "_" + name)[BuildSettingInfo].value for name in _FLAGS}
    if flags["manylinux"] == "2_17" and flags["cxx11_abi"]:
        fail("--cxx11_abi=true cannot work with manylinux2014, whose libstdc++ has only the old ABI. Use --cxx11_abi=false, or leave out --config=manylinux2014.")
    if flags["quick"] and flags["refuse_quick"]:
        fail("An rc file or a config sets --config=quick, and the release's manifest does not ask for it. Remove it there, or add it to the manifest's `flags`.")
    if flags["quick"] and ctx.var["COMPILATION_MODE"] == "dbg":
        fail("--config=quick cannot work with --config=debug: each chooses how code is generated. Leave one out. --debug_files=a.cpp adds debug information to a quick build.")
    _check_platform(ctx.attr.platform, flags)
    codes = _arch_codes(flags)
    return [VariantInfo(
        arch_codes = codes,
        archs = torch_list(codes),
        cuda = flags["cuda"],
        cuda_version = CUDA.get(flags["cuda"], {}).get("cuda"),
        cxx11_abi = flags["cxx11_abi"],
        cxx_standard = flags["cxx_standard"],
        debug = ctx.var["COMPILATION_MODE"] == "dbg",
        distributed = flags["distributed"],
        linkage = {name: flags[name] for name in _LIBRARIES},
        manylinux = flags["manylinux"],
        platform = ctx.attr.platform,
        python = flags["python"],
        quick = flags["quick"],
        version = flags["version"],
    )]

variant = rule(
    doc = "Gives the `VariantInfo` of the build.",
    implementation = _variant_impl,
    attrs = {"platform": attr.string(mandatory = True)} | {"_" + name: attr.label(default = ":" + name) for name in _FLAGS},
)
