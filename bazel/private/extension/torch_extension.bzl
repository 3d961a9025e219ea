"""A wheel of PyTorch extension modules."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("//bazel/flags:local_version.bzl", "FOR_EXTENSIONS", "FOR_PACKAGES")
load("//bazel/flags:values.bzl", "PYTHONS")
load("//bazel/platforms:table.bzl", "by_platform")
load("//bazel/private/package:package_files.bzl", "package_files")
load("//bazel/private/package:package_tree.bzl", "package_tree")
load("//bazel/private/package:wheel.bzl", "wheel")
load(":extension_module.bzl", "check_names", "declare_module", "extension_module", "with_cuda")
load(":official.bzl", "for_torch", "numbers")

visibility(["//bazel/...", "//tests/..."])

ExtensionInfo = provider(
    doc = "What a `torch_extension` was built against.",
    fields = {"stable_abi": "That argument.", "torch": "The value of `--torch`, other than `official`."},
)

def _built_for_torch_impl(ctx):
    target = ctx.attr.target[0]

    # The wheel lies in a folder that is named after a hash of the flags. This is in bazel-bin.
    built = target[DefaultInfo].files.to_list()[0]
    shown = ctx.actions.declare_file("%s.dist/%s" % (ctx.label.name, built.basename))
    ctx.actions.symlink(output = shown, target_file = built)
    return [
        DefaultInfo(files = depset([shown])),
        ExtensionInfo(stable_abi = ctx.attr.stable_abi, torch = ctx.attr._torch[0][BuildSettingInfo].value),
        target[OutputGroupInfo],
    ]

_built_for_torch = rule(
    implementation = _built_for_torch_impl,
    attrs = {
        "limited_api": attr.string(),
        "names": attr.label(cfg = for_torch),
        "platform": attr.string(),
        "stable_abi": attr.string(),
        "target": attr.label(cfg = for_torch, mandatory = True),
        "_torch": attr.label(cfg = for_torch, default = "//bazel/flags:torch"),
    },
)

def _hexadecimal(number):
    return ("0%x" % number)[-2:]

def _abi_defines(name, stable_abi, limited_api):
    defines = []
    if stable_abi:
        parts = stable_abi.split(".")
        if len(parts) != 2 or not all([part.isdigit() for part in parts]) or numbers(stable_abi) < [2, 10]:
            fail("`stable_abi` of %s is %r. Name the oldest torch to serve, \"2.10\" or later." % (name, stable_abi))
        defines.append("TORCH_TARGET_VERSION=0x%s000000000000" % "".join([_hexadecimal(each) for each in numbers(stable_abi)]))
    if limited_api:
        usable = [version for version in PYTHONS if not version.endswith("t")]
        if limited_api not in usable:
            fail("`limited_api` of %s is %r. Name the oldest Python to serve, one of: %s." % (name, limited_api, ", ".join(usable)))
        defines.append("Py_LIMITED_API=0x03%s0000" % _hexadecimal(numbers(limited_api)[1]))
    return defines

def torch_extension(
        name,
        version,
        modules,
        python_srcs = [],
        python_root = "",
        hdrs = [],
        includes = [],
        defines = [],
        copts = [],
        nvcc_copts = [],
        deps = [],
        cuda_deps = [],
        batch_size = 0,
        unbatched = [],
        memory_mb = 2000,
        tags = [],
        visibility = None,
        archs = {},
        linkopts = [],
        data_files = {},
        cuda_macro = "WITH_CUDA",
        stable_abi = "",
        limited_api = "",
        **kwargs):
    """Builds a wheel of extension modules against the torch that `--torch` chooses.

    The C++ standard and ABI, the pybind11 settings and the default architectures are that torch's, for `deps`
    too. The wheel requires that torch, and holds none of it. Without CUDA, the `.cu` files are left out.

    ```starlark
    torch_extension(
        name = "wheel",
        modules = {"swish._C": ["swish.cpp", "swish.cu"]},
        python_srcs = ["swish/__init__.py"],
        version = "1.0",
    )
    ```

    Args:
        name: The wheel's target.
        version: The wheel's version.
        modules: From each module's name, such as `swish._C`, to its C++ and CUDA sources: a list, a
            `select` or an `extension_module`.
        python_srcs: The wheel's other files.
        python_root: The folder that their paths in the wheel start from.
        hdrs: Headers of all modules.
        includes: Include folders, relative to the package.
        defines: Macros.
        copts: GCC flags.
        nvcc_copts: nvcc flags.
        deps: Libraries to link in.
        cuda_deps: Libraries for CUDA builds alone, such as `@rules_torch//third_party/nvidia:cublas`.
        batch_size: About how many files are compiled as one.
        unbatched: Files that are compiled alone.
        memory_mb: The peak memory of one compile.
        tags: The wheel's tags.
        visibility: The wheel's visibility.
        archs: From a CUDA file, by the end of its path, to its `archs` as `cuda_library` takes them.
        linkopts: Flags for each module's link.
        data_files: From a file of this package to its path in the wheel.
        cuda_macro: The macro that is defined in CUDA builds, or an empty string.
        stable_abi: The oldest torch, such as `2.10`, for sources that use only its stable ABI. The
            wheel then serves every later torch, and holds its own CUDA runtime.
        limited_api: The oldest Python, such as `3.10`, for sources that use only its limited API.
            The wheel then serves every later Python that is not free-threaded.
        **kwargs: Attributes of `package_tree`, such as `metadata`, `requires` and `torch_requirement`.
            `distribution` defaults to the first module's top package.
    """
    if not modules or type(modules) != "dict":
        fail("`modules` of %s is %r. Write it like {\"package._C\": [\"ops.cpp\", \"kernels.cu\"]}. A `select` goes in a value, or in `when` of extension_module." % (name, modules))
    manual = {"tags": ["manual"]}
    shared = struct(
        archs = archs,
        batch_size = batch_size,
        copts = copts,
        defines = _abi_defines(name, stable_abi, limited_api) + defines + with_cuda([cuda_macro] if cuda_macro else []),
        deps = deps + with_cuda(cuda_deps),
        hdrs = hdrs,
        includes = includes,
        linkopts = linkopts,
        memory_mb = memory_mb,
        nvcc_copts = nvcc_copts,
        unbatched = unbatched,
    )
    extensions = {}
    for module, value in modules.items():
        own = value if type(value) == "struct" else extension_module(value)
        target = "%s.%s" % (name, module)
        declare_module(target, module, own, shared)
        entry = {target: "./" + own.path if own.path else module}
        extensions = extensions | (select({own.when: entry, "//conditions:default": {}}) if own.when else entry)

    check_names(name + ".sources", ["%s.%s" % (name, module) for module in modules], archs, unbatched)
    root = modules.keys()[0].partition(".")[0]
    package_files(name = name + ".python", srcs = python_srcs, strip_prefix = python_root, **manual)
    package_files(name = name + ".data", srcs = data_files.keys(), renames = data_files, **manual)
    defaults = {"distribution": root, "local_version": FOR_PACKAGES if stable_abi else FOR_EXTENSIONS, "torch_requirement": "torch>=" + stable_abi if stable_abi else ""}
    abi = {"limited_api": limited_api, "stable_abi": stable_abi}
    package_tree(**(defaults | kwargs | manual | abi | {
        "extensions": extensions,
        "name": name + ".staged",
        "python": [name + ".python", name + ".data"] + kwargs.get("python", []),
        "root": root,
        "version": version,
    }))
    wheel(name = name + ".packed", tree = name + ".staged", **manual)
    _built_for_torch(name = name, names = name + ".sources", platform = by_platform(str), target = name + ".packed", tags = tags, visibility = visibility, **abi)
