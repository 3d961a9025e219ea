"""Links relocatable GPU code.

Each library with `rdc` has a device link of all that it reaches, so that any rule can link it. Its
LinkerInput names what that covers. Where two of them overlap, our own links replace both by one.
"""

load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("//bazel/private:resources.bzl", "memory")
load("//bazel/private/cc:context.bzl", "without_preprocessor_flags")
load("//bazel/private/cc:linking_context.bzl", "archive", "library_to_link")
load("//toolchains/gcc:toolchain.bzl", "gcc_of")
load(":nvcc.bzl", "nvcc_flags", "run_nvcc", "toolkit_of")

visibility(["//bazel/...", "//tests/..."])

# The archive's folder names its GPU code, with `lto` where it was optimized as a whole.
_ARCHIVE = "libdevice_link.a"

def _archive_of(linker_input):
    archives = [library.pic_static_library for library in linker_input.libraries]
    return archives[0] if archives and archives[0] and archives[0].basename == _ARCHIVE else None

def _words_of(linker_input):
    return _archive_of(linker_input).dirname.rpartition("/")[2].split("-")

def _link(ctx, files, words, flags):
    gcc = gcc_of(ctx)
    toolkit = toolkit_of(ctx)
    folder = "_objs/%s/%s/" % (ctx.label.name, "-".join(words))
    output = ctx.actions.declare_file(folder + "device_link.o")
    arguments = ctx.actions.args().add("-dlink").add_all(nvcc_flags(ctx, [word for word in words if word != "lto"]))

    # nvlink would drop each kernel that only C++ files or other targets name, as it sees neither.
    arguments.add("-Xnvlink=--ignore-host-info").add_all(["-dlto"] if "lto" in words else [])
    arguments.add_all(without_preprocessor_flags(gcc.preprocess_flags + gcc.compile_flags), format_each = "-Xcompiler=%s")
    arguments.add_all(flags).add_all([file for file in files if file.path not in flags]).add("-o", output)
    run_nvcc(
        ctx,
        [arguments],
        depset(toolkit.link_files + files + ctx.files.additional_linker_inputs, transitive = [toolkit.stub_headers]),
        outputs = [output],
        mnemonic = "CudaDeviceLink",
        progress_message = "Linking the GPU code of %{label}",
        resource_set = memory(ctx.attr.memory_mb),
    )

    # As an archive, it is left out of a link that has taken a dependent's device link already.
    library = ctx.actions.declare_file(folder + _ARCHIVE)
    archive(ctx, library, [output])
    return library

def _vendor_archives(linker_input):
    # nvlink passes over the members that have no relocatable GPU code.
    return [
        library.pic_static_library or library.static_library
        for library in linker_input.libraries
        if (library.pic_static_library or library.static_library) and not (library.pic_objects or library.objects)
    ]

def device_link(ctx, objects, below, codes, flags):
    """Declares the device link of a library.

    Args:
        ctx: The context of a CUDA rule.
        objects: The target's own objects with relocatable GPU code.
        below: A list of the LinkerInput of its dependencies.
        codes: The target's GPU code, and `lto` for link-time optimization.
        flags: nvcc's flags.

    Returns:
        A list of at most one LinkerInput.
    """
    links = [each for each in below if _archive_of(each)]
    if not objects and not links:
        return []
    words = [code for code in codes if code.startswith("sm_")]
    if not words:
        fail("%s has rdc = True, which needs machine code, but only PTX is asked for (%s). Write 9.0+PTX rather than 90-virtual." % (ctx.label, " ".join(codes)))
    words += ["lto"] if any(["lto" in each for each in [codes] + [_words_of(link) for link in links]]) else []
    files = depset(objects + [file for each in links for file in each.additional_inputs] + [
        file
        for each in below
        if each not in links
        for file in _vendor_archives(each)
        if not file.basename.startswith(("libcudadevrt.", "libcudart_static."))
    ])
    return [cc_common.create_linker_input(
        owner = ctx.label,
        libraries = depset([library_to_link(ctx, pic_static_library = _link(ctx, files.to_list(), words, flags))]),
        additional_inputs = files,
    )]

def without_overlaps(ctx, linker_inputs):
    """Returns the inputs of a link, with device links that cover no object twice.

    Args:
        ctx: The context of a rule with LINK_ATTRS.
        linker_inputs: A list of LinkerInput.

    Returns:
        A list of LinkerInput.
    """
    links = [each for each in linker_inputs if _archive_of(each)]
    if len(links) < 2:
        return linker_inputs
    kept, covered, overlaps = [], {}, False
    for link in sorted(links, key = lambda link: -len(link.additional_inputs)):
        shared = [file for file in link.additional_inputs if file in covered]
        if len(shared) < len(link.additional_inputs):
            overlaps = overlaps or bool(shared)
            kept.append(link)
            covered.update({file: None for file in link.additional_inputs})
    if not overlaps:
        return [each for each in linker_inputs if each in kept or each not in links]

    codes = [[word for word in _words_of(link) if word != "lto"] for link in kept]
    if any([each != codes[0] for each in codes]):
        fail("%s links %s, which share relocatable GPU code but are built for different architectures. Give them the same `archs`." % (ctx.label, " and ".join([str(link.owner) for link in kept])))
    words = codes[0] + (["lto"] if any(["lto" in _words_of(link) for link in kept]) else [])
    joined = cc_common.create_linker_input(
        owner = ctx.label,
        libraries = depset([library_to_link(ctx, pic_static_library = _link(ctx, covered.keys(), words, []))]),
    )
    return [each for each in linker_inputs if each not in links] + [joined]
