"""One module of a `torch_extension`."""

load("//bazel/base:paths.bzl", "path_in_repository")
load("//bazel/flags:values.bzl", "TORCHES")
load("//bazel/private/cc:batches.bzl", "BATCH_ATTRS", "refuse_unknown_names")
load("//bazel/private/cc:cpp_library.bzl", "cpp_library")
load("//bazel/private/cc:cpp_shared_library.bzl", "cpp_shared_library")
load("//bazel/private/cc:sources.bzl", "SOURCE_EXTENSIONS")
load("//bazel/private/cuda:cuda_library.bzl", "cuda_library")
load(":cuda_python.bzl", "python_free", "python_headers")

visibility(["//bazel/...", "//tests/..."])

# For PyTorch's source, and for a lock that does not list what its torch passes.
_NVCC_FLAGS = [
    "--expt-relaxed-constexpr",
    "-D__CUDA_NO_BFLOAT16_CONVERSIONS__",
    "-D__CUDA_NO_HALF2_OPERATORS__",
    "-D__CUDA_NO_HALF_CONVERSIONS__",
    "-D__CUDA_NO_HALF_OPERATORS__",
]

def extension_module(srcs, includes = [], defines = [], cxx_copts = [], nvcc_copts = [], linkopts = [], deps = [], path = None, when = None, cuda_python = ""):
    """A value for `modules` of `torch_extension`, for a module with settings of its own.

    They add to the extension's. Each list may be a `select`.

    Args:
        srcs: Its C, C++ and CUDA sources.
        includes: Include folders, relative to the package.
        defines: Macros.
        cxx_copts: GCC flags for the files that nvcc does not compile.
        nvcc_copts: nvcc flags.
        linkopts: Flags for the link.
        deps: Libraries to link in.
        path: Its file in the wheel, if that is not the usual one: `pkg/_ops.so`.
        when: A `config_setting` without which the wheel lacks the module, such as
            `@rules_torch//bazel/flags:cuda_enabled`.
        cuda_python: For CUDA files that include `Python.h`, as through `torch/extension.h`, and use nothing
            of it: a version such as `3.12`. They get its headers whatever `--python` is, so another Python
            does not compile them again. The build fails if they hold a symbol of Python or pybind11.

    Returns:
        A struct.
    """
    return struct(cuda_python = cuda_python, cxx_copts = cxx_copts, defines = defines, deps = deps, includes = includes, linkopts = linkopts, nvcc_copts = nvcc_copts, path = path, srcs = srcs, when = when)

def with_cuda(values):
    """Returns a `select` of a list in CUDA builds, and of nothing otherwise."""
    return select({Label("//bazel/flags:cuda_enabled"): values, "//conditions:default": []})

def _is_named(file, names):
    return ("/" + path_in_repository(file)).endswith(tuple(["/" + name for name in names]))

def _part_impl(ctx):
    def belongs(file):
        if file.extension == "cu":
            return ctx.attr.for_nvcc and _is_named(file, ctx.attr.named) != ctx.attr.all_but
        return not ctx.attr.for_nvcc or file.extension not in SOURCE_EXTENSIONS + ["a", "o", "so"]

    compiled = SOURCE_EXTENSIONS + ["a", "o"] + (["cu"] if ctx.attr.has_cuda else [])
    if ctx.attr.module and not any([file.extension in compiled or file.is_directory for file in ctx.files.srcs]):
        fail("The module %s has no source in this build, so it could not be imported. Give it some, or leave it out by `when` of extension_module." % ctx.attr.module)
    return [DefaultInfo(files = depset([file for file in ctx.files.srcs if belongs(file)]))]

_part = rule(
    doc = "The sources for one compile, and all headers. Only a rule can see which files a label stands for.",
    implementation = _part_impl,
    attrs = {
        "all_but": attr.bool(doc = "Whether to take the CUDA files that are not `named`."),
        "for_nvcc": attr.bool(),
        "has_cuda": attr.bool(),
        "module": attr.string(doc = "If given, having no source is an error."),
        "named": attr.string_list(),
        "srcs": attr.label_list(allow_files = True),
    },
)

def _check_names_impl(ctx):
    files = [file for part in ctx.attr.parts for file in part.files.to_list()]
    for name in ctx.attr.archs if ctx.attr.has_cuda else []:
        if not any([file.extension == "cu" and _is_named(file, [name]) for file in files]):
            fail("`archs` of %s names %r, which is the end of no .cu file's path. Correct it." % (ctx.label, name))
    refuse_unknown_names(struct(attr = ctx.attr, files = struct(srcs = files), label = ctx.label))

_check_names = rule(
    implementation = _check_names_impl,
    attrs = {name: BATCH_ATTRS[name] for name in ("link_first", "shared_lists", "unbatched")} | {
        "archs": attr.string_list(),
        "has_cuda": attr.bool(),
        "parts": attr.label_list(),
    },
)

_HAS_CUDA = select({Label("//bazel/flags:cuda_enabled"): True, "//conditions:default": False})

def check_names(name, modules, archs, unbatched):
    """Declares the target that checks the lists which serve all modules, whose targets are `modules`."""
    _check_names(name = name, archs = archs.keys(), has_cuda = _HAS_CUDA, parts = [each + ".sources" for each in modules], tags = ["manual"], unbatched = unbatched)

def declare_module(name, module, own, shared):
    """Declares the `cpp_shared_library` of a module.

    Args:
        name: The target's name.
        module: The module's name.
        own: Its `extension_module`.
        shared: A struct of the arguments of `torch_extension` that serve all modules.
    """
    manual = {"tags": ["manual"]}
    common = manual | {
        "batch_size": shared.batch_size,
        "deps": shared.deps + own.deps + [Label("//third_party/torch")] + with_cuda([Label("//third_party/nvidia:cudart")]),
        "hdrs": shared.hdrs,
        "local_defines": ["TORCH_API_INCLUDE_EXTENSION_H", "TORCH_EXTENSION_NAME=" + module.rpartition(".")[2]] + shared.defines + own.defines,
        "local_includes": shared.includes + own.includes,
        "memory_mb": shared.memory_mb,
        "shared_lists": True,
        "trim_headers": True,
        "unbatched": shared.unbatched,
    }
    native.filegroup(name = name + ".sources", srcs = own.srcs, **manual)
    sources = manual | {"srcs": [name + ".sources"]}
    _part(name = name + ".cpp_sources", has_cuda = _HAS_CUDA, module = module, **sources)
    cpp_library(name = name + ".cpp_objects", srcs = [name + ".cpp_sources"], copts = shared.copts + own.cxx_copts, **common)

    from_torch = select(
        {Label("//bazel/flags:torch_" + torch): pin.facts.get("nvcc_flags", _NVCC_FLAGS) for torch, pin in TORCHES.items()} | {"//conditions:default": _NVCC_FLAGS},
    )
    groups = {"": ([], shared.archs.keys())}
    for file, archs in shared.archs.items():
        groups.setdefault("_" + "_".join(archs).replace("+", "up"), (archs, []))[1].append(file)
    for group, (archs, files) in groups.items():
        _part(name = name + ".cuda_sources" + group, all_but = not group, for_nvcc = True, named = files, **sources)
        cuda_library(
            name = name + ".cuda_objects" + group,
            srcs = [name + ".cuda_sources" + group],
            archs = archs,
            copts = from_torch + shared.nvcc_copts + own.nvcc_copts,
            # As with torch.utils.cpp_extension, a kernel's assert() stays.
            host_copts = ["-UNDEBUG"] + shared.copts,
            reuse_kernels = True,
            **(common | {"deps": python_headers(module, own.cuda_python) + common["deps"]})
        )
    kernels = [name + ".cuda_objects" + group for group in groups]
    if own.cuda_python:
        python_free(name = name + ".python_free", objects = kernels, **manual)
        kernels = kernels + [name + ".python_free"]
    cpp_shared_library(
        name = name,
        out = "%s.module/%s.so" % (name, module.rpartition(".")[2]),
        allow_undefined = True,
        linkopts = shared.linkopts + own.linkopts,
        # torch may have used its static runtime before the import, and that one then takes no more kernels.
        own_copies = select({Label("//bazel/flags:source_torch_with_cuda"): [Label("//third_party/nvidia:cudart")], "//conditions:default": []}),
        deps = [name + ".cpp_objects"] + with_cuda(kernels),
        **manual
    )
