"""Sorts the files of `srcs` by what is done with them."""

load(":linking_context.bzl", "library_to_link")

visibility(["//bazel/...", "//tests/..."])

LANGUAGES = {
    "assembly": struct(extensions = ["S", "asm", "s", "sx"], batch = None, preprocessed = None),
    "c": struct(extensions = ["c"], batch = "c", preprocessed = ".i"),
    "c++": struct(extensions = ["C", "CPP", "c++", "cc", "cp", "cpp", "cxx"], batch = "cpp", preprocessed = ".ii"),
}

SOURCE_EXTENSIONS = [extension for language in LANGUAGES.values() for extension in language.extensions]

HEADER_EXTENSIONS = ["H", "cuh", "h", "h++", "hh", "hpp", "hxx", "inl", "ipp", "tcc"]

_OTHER_LANGUAGES = ["CC", "CU", "CXX", "F", "F90", "cppm", "f", "f90", "hip", "m", "mm", "pyx"]

def _is_shared_library(file):
    return file.extension == "so" or ".so." in file.basename

def private_headers(ctx):
    """Returns the files of `srcs` that are only included.

    Args:
        ctx: A rule context.

    Returns:
        A list of files and folders.
    """
    for file in ctx.files.srcs:
        if file.extension in _OTHER_LANGUAGES:
            fail("%s lists %s, and no pinned compiler takes .%s files. If it is only included, move it to `hdrs`." % (ctx.label, file.short_path, file.extension))
    return [file for file in ctx.files.srcs if file.extension not in SOURCE_EXTENSIONS + ["a", "cu", "o"] and not _is_shared_library(file)]

def prebuilt(ctx):
    """Returns the `objects` of `srcs`, and its `libraries` as a list of LibraryToLink."""
    return struct(
        libraries = [library_to_link(ctx, pic_static_library = file) for file in ctx.files.srcs if file.extension == "a"] +
                    [library_to_link(ctx, dynamic_library = file) for file in ctx.files.srcs if _is_shared_library(file)],
        objects = [file for file in ctx.files.srcs if file.extension == "o"],
    )

def _refuse_source(file):
    if file.extension in SOURCE_EXTENSIONS + ["cu"]:
        fail("%s lies in a generated folder in `srcs`, and would not be compiled. Name each source in the generator's `outs`, or move the folder to `hdrs` if its files are only included." % file.short_path)
    return file.short_path

def check_folders(ctx):
    """Returns an OutputGroupInfo that fails the build if a generated folder in `srcs` holds sources.

    Args:
        ctx: A rule context.

    Returns:
        An OutputGroupInfo.
    """
    folders = [file for file in ctx.files.srcs if file.is_directory]
    if not folders:
        return OutputGroupInfo()
    listing = ctx.actions.declare_file("_objs/%s/folders.txt" % ctx.label.name)
    ctx.actions.write(listing, ctx.actions.args().add_all(folders, map_each = _refuse_source))
    return OutputGroupInfo(_validation = depset([listing]))
