"""A wheel of PyTorch extension modules."""

load("//bazel/private/cc:batches.bzl", "BATCH_ATTRS", "warn_of_unknown_names")
load("//bazel/private/cc:cpp_library.bzl", "cpp_library")
load("//bazel/private/cc:cpp_shared_library.bzl", "cpp_shared_library")
load("//bazel/private/cc:sources.bzl", "SOURCE_EXTENSIONS")
load("//bazel/private/cuda:cuda_library.bzl", "cuda_library")
load("//bazel/private/package:package_files.bzl", "package_files")
load("//bazel/private/package:package_tree.bzl", "package_tree")
load("//bazel/private/package:wheel.bzl", "wheel")
load(":official.bzl", "for_torch")

# What torch.utils.cpp_extension passes: c10::Half has its own operators.
_NVCC_FLAGS = [
    "-D__CUDA_NO_BFLOAT16_CONVERSIONS__",
    "-D__CUDA_NO_HALF2_OPERATORS__",
    "-D__CUDA_NO_HALF_CONVERSIONS__",
    "-D__CUDA_NO_HALF_OPERATORS__",
    "--expt-relaxed-constexpr",
]

def _with_cuda(values):
    return select({Label("//bazel/flags:cuda_enabled"): values, "//conditions:default": []})

def _part_impl(ctx):
    is_kernel = ctx.attr.for_nvcc
    left_out = SOURCE_EXTENSIONS + ["a", "o", "so"] if is_kernel else ["cu"]
    return [DefaultInfo(files = depset([file for file in ctx.files.srcs if file.extension not in left_out]))]

_part = rule(
    doc = "The sources for one compiler, and all headers. Only a rule can see which files a label stands for.",
    implementation = _part_impl,
    attrs = {"for_nvcc": attr.bool(), "srcs": attr.label_list(allow_files = True)},
)

def _all_sources_impl(ctx):
    warn_of_unknown_names(ctx)

_all_sources = rule(
    doc = "Checks `unbatched`, which serves all modules.",
    implementation = _all_sources_impl,
    attrs = {name: BATCH_ATTRS[name] for name in ("link_first", "shared_lists", "unbatched")} | {"srcs": attr.label_list(allow_files = True)},
)

def _built_for_torch_impl(ctx):
    target = ctx.attr.target[0]
    return [DefaultInfo(files = target[DefaultInfo].files), target[OutputGroupInfo]]

_built_for_torch = rule(
    implementation = _built_for_torch_impl,
    attrs = {"sources": attr.label(cfg = for_torch), "target": attr.label(cfg = for_torch, mandatory = True)},
)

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
        **kwargs):
    """Builds a wheel of extension modules against the torch that `--torch` chooses.

    The C++ ABI, the pybind11 settings and the default architectures are that torch's, for `deps`
    too. The wheel requires that torch, and holds none of it. With CUDA, `WITH_CUDA` is defined.
    Without, the `.cu` files are left out.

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
        modules: From each module's name, such as `swish._C`, to its C++ and CUDA sources.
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
        **kwargs: Attributes of `package_tree`, such as `requires`, `license` and `python`.
            `distribution` defaults to the first module's top package.
    """
    if not modules or type(modules) != "dict":
        fail("`modules` of %s is %r. Write it like {\"package._C\": [\"ops.cpp\", \"kernels.cu\"]}." % (name, modules))
    manual = {"tags": ["manual"]}
    extensions = {}
    for module, srcs in modules.items():
        stem = "%s.%s" % (name, module)
        short = module.rpartition(".")[2]
        common = manual | {
            "batch_size": batch_size,
            "deps": deps + [Label("//third_party/torch")] + _with_cuda(cuda_deps + [Label("//third_party/nvidia:cudart")]),
            "hdrs": hdrs,
            "local_defines": ["TORCH_API_INCLUDE_EXTENSION_H", "TORCH_EXTENSION_NAME=" + short] + defines + _with_cuda(["WITH_CUDA"]),
            "local_includes": includes,
            "memory_mb": memory_mb,
            "shared_lists": True,
            "unbatched": unbatched,
        }
        _part(name = stem + ".cpp_sources", srcs = srcs, **manual)
        _part(name = stem + ".cuda_sources", srcs = srcs, for_nvcc = True, **manual)
        cpp_library(name = stem + ".cpp_objects", srcs = [stem + ".cpp_sources"], copts = copts, **common)
        cuda_library(
            name = stem + ".cuda_objects",
            srcs = [stem + ".cuda_sources"],
            copts = _NVCC_FLAGS + nvcc_copts,
            # As with torch.utils.cpp_extension, a kernel's assert() stays.
            host_copts = ["-UNDEBUG"] + copts,
            **common
        )
        cpp_shared_library(
            name = stem,
            out = "%s.modules/%s.so" % (name, module.replace(".", "/")),
            allow_undefined = True,
            deps = [stem + ".cpp_objects"] + _with_cuda([stem + ".cuda_objects"]),
            **manual
        )
        extensions[stem] = module

    _all_sources(name = name + ".sources", srcs = {source: None for srcs in modules.values() for source in srcs}.keys(), unbatched = unbatched, **manual)
    root = modules.keys()[0].partition(".")[0]
    package_files(name = name + ".python", srcs = python_srcs, strip_prefix = python_root, **manual)
    package_tree(**({"distribution": root} | kwargs | manual | {
        "extensions": extensions,
        "name": name + ".staged",
        "python": [name + ".python"] + kwargs.get("python", []),
        "root": root,
        "version": version,
    }))
    wheel(name = name + ".packed", tree = name + ".staged", **manual)
    _built_for_torch(name = name, sources = name + ".sources", target = name + ".packed", tags = tags, visibility = visibility)
