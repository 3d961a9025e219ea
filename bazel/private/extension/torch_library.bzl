"""torch as an extension sees it: headers, libraries, and one requirement that brings all the rest."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//bazel/base:providers.bzl", "ComponentInfo", "VariantInfo")
load("//bazel/private/cc:link.bzl", "shared_file")
load("//bazel/private/package:names.bzl", "variant_words")

visibility(["//bazel/...", "//tests/...", "//third_party/torch"])

def _torch_library_impl(ctx):
    variant = ctx.attr._variant[VariantInfo]
    pin = struct(**json.decode(ctx.attr.pin))
    if pin.facts.get("cxx11_abi", variant.cxx11_abi) != variant.cxx11_abi:
        fail("torch %s has cxx11_abi = %s, but this target is built with --cxx11_abi=%s. Build it through torch_extension, which takes the ABI from torch." % (pin.version, pin.facts["cxx11_abi"], variant.cxx11_abi))

    # One of our own builds is required exactly, since another may have the other ABI.
    changes = ctx.attr.changes[BuildSettingInfo].value if ctx.attr.changes else ""
    version = pin.version if pin.kind == "pypi" else pin.version + "+" + ".".join(variant_words(variant, changes))
    merged = cc_common.merge_cc_infos(cc_infos = [library[CcInfo] for library in ctx.attr.libraries])
    shared = [shared_file(library) for each in merged.linking_context.linker_inputs.to_list() for library in each.libraries]
    return [merged, ComponentInfo(
        conda = "pytorch ==" + version.partition("+")[0],
        installs = pin.facts.get("installs", ctx.attr.installs),
        libraries = [file for file in shared if file and file.basename.startswith(("libc10", "libtorch"))],
        license = pin.license,
        licenses = [],
        linkage = "shared",
        markers = "",
        name = pin.name,
        packages = pin.packages,
        pin = pin,
        requirement = "torch==" + version,
        static_symbols = [],
        version = pin.version,
        wheel_dir = "torch/lib",
    )]

torch_library = rule(
    implementation = _torch_library_impl,
    attrs = {
        "changes": attr.label(doc = "For PyTorch's source: the word for how it differs from the pinned one."),
        "installs": attr.string_list(doc = "The NVIDIA libraries that installing this torch brings, unless its lock says."),
        # Not `deps`: the packaging rules must not look into it, or they would ship parts of torch.
        "libraries": attr.label_list(providers = [CcInfo]),
        "pin": attr.string(doc = "The bundle's PIN, as JSON."),
        "_variant": attr.label(default = "//bazel/flags:variant"),
    },
    provides = [CcInfo, ComponentInfo],
)
