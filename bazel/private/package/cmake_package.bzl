"""The files that CMake's `find_package` reads."""

load(":providers.bzl", "PackagePartInfo")

visibility(["//bazel/...", "//tests/..."])

def _cmake_package_impl(ctx):
    options = ["archs_variable", "cxx_standard", "defines", "include_dirs", "package"]
    return [PackagePartInfo(
        data = {option: getattr(ctx.attr, option) for option in options} | {
            "epilogue": ctx.file.epilogue.path if ctx.file.epilogue else None,
            "label": str(ctx.label),
            "target": ctx.attr.target or ctx.attr.package.lower(),
        },
        inputs = depset(ctx.files.epilogue),
        kind = "cmake",
    )]

cmake_package = rule(
    doc = """Adds `share/cmake/PACKAGE/PACKAGEConfig.cmake` and its version file. List it in a `package_tree`'s `native`.

Each of the tree's `libraries` becomes an imported target: `libc10.so` is `c10`. The files hold no
absolute path, look for no other package, and enable no language.

| Name, for the package `Torch` | Value |
|---|---|
| `torch`, `TORCH_LIBRARIES` | The target that links every library but those that need the GPU driver to load |
| `c10`, `torch_cpu`, ... | A target for each shared library |
| `TORCH_INCLUDE_DIRS`, `TORCH_INSTALL_PREFIX`, `TORCH_CXX_FLAGS` | Header folders, the tree, and the C++ ABI's define |
| `TORCH_CUDA_VERSION`, `TORCH_BUILT_CUDA_ARCHS` | What it was built with; empty without CUDA |
| `TORCH_CUDA_ARCH_LIST` | The built list, unless the user set this variable in CMake or in the environment |
| `TORCH_CUDA_ARCHITECTURES` | The built list, for a target's `CUDA_ARCHITECTURES` property |
""",
    implementation = _cmake_package_impl,
    attrs = {
        "archs_variable": attr.string(doc = "Gets the architecture list of the build, unless the user has set it. The default is `PACKAGE_CUDA_ARCH_LIST`, in capitals."),
        "cxx_standard": attr.int(doc = "The oldest C++ that the headers take.", default = 17),
        "defines": attr.string_list(doc = "Defines for users of the headers. The C++ ABI's is always added."),
        "epilogue": attr.label(doc = "More CMake code, filled in as `package_template` is.", allow_single_file = True),
        "include_dirs": attr.string_list(doc = "Header folders, relative to the tree's root.", default = ["include"]),
        "package": attr.string(doc = "The name that `find_package` takes.", mandatory = True),
        "target": attr.string(doc = "The target that links all libraries. The default is `package` in lower case."),
    },
    provides = [PackagePartInfo],
)
