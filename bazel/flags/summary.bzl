"""The variant and its versions as JSON, for the commands to query. It downloads nothing."""

load("@rules_torch_pins//:pins.bzl", "PINS")
load("//bazel/base:providers.bzl", "VariantInfo")
load("//bazel/platforms:table.bzl", "PLATFORMS")
load(":values.bzl", "CUDA", "DEFAULT_GCC")

def _bundles(variant, gcc):
    suffix = PLATFORMS[variant.platform].suffix
    bundles = {
        "gcc": PLATFORMS[variant.platform].gcc or (gcc if gcc in PINS else CUDA.get(variant.cuda, {}).get("gcc", DEFAULT_GCC)),
        "mkl": "mkl-include" + suffix,
        "python": "python-" + variant.python + suffix,
    }
    if variant.cuda != "cpu":
        bundles.update({name: "%s-%s" % (variant.cuda, name) for name in ("toolkit", "cudart", "cublas", "cudnn", "nccl")})
        if variant.linkage["nccl"] == "static":
            bundles["nccl"] = "nccl-source"
    return bundles

def _summary_impl(ctx):
    variant = ctx.attr._variant[VariantInfo]
    gcc = "gcc-" + ctx.attr._gcc[config_common.FeatureFlagInfo].value
    return [config_common.FeatureFlagInfo(value = json.encode({
        "archs": {config: facts["archs"] for config, facts in CUDA.items()},
        "variant": variant,
        "versions": {name: PINS[bundle].version for name, bundle in _bundles(variant, gcc).items() if bundle in PINS},
    }))]

summary = rule(implementation = _summary_impl, attrs = {"_gcc": attr.label(default = ":gcc"), "_variant": attr.label(default = ":variant")})
