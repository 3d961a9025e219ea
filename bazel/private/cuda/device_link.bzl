"""Links relocatable GPU code."""

load("//bazel/private:resources.bzl", "memory")
load("//bazel/private/cc:context.bzl", "without_preprocessor_flags")
load("//bazel/private/cc:linking_context.bzl", "archive", "library_to_link")
load("//toolchains/gcc:toolchain.bzl", "gcc_of")
load(":nvcc.bzl", "nvcc_flags", "run_nvcc", "toolkit_of")

def device_link(ctx, objects, codes):
    """Declares the device link of a target.

    Args:
        ctx: The context of a CUDA rule.
        objects: A depset of all objects with relocatable GPU code that the target reaches.
        codes: The target's GPU code.

    Returns:
        A LibraryToLink. It is an archive, so the host linker takes only the first device link that
        covers an object: the dependent's, and not its dependency's too.
    """
    machine_codes = [code for code in codes if code.startswith("sm_")]
    if not machine_codes:
        fail("%s has rdc = True, which needs machine code, but only PTX is asked for (%s). Write 9.0+PTX rather than 90-virtual." % (ctx.label, " ".join(codes)))
    gcc = gcc_of(ctx)
    toolkit = toolkit_of(ctx)
    output = ctx.actions.declare_file("_objs/%s/device_link.o" % ctx.label.name)
    arguments = ctx.actions.args().add("-dlink").add_all(nvcc_flags(ctx, machine_codes))

    # nvlink would drop each kernel that only C++ files or other targets name, as it sees neither.
    arguments.add("-Xnvlink=--ignore-host-info")
    arguments.add_all(without_preprocessor_flags(gcc.preprocess_flags + gcc.compile_flags), format_each = "-Xcompiler=%s")
    arguments.add_all(ctx.attr.linkopts).add_all(objects).add("-o", output)
    run_nvcc(
        ctx,
        [arguments],
        depset(toolkit.link_files, transitive = [objects, toolkit.stub_headers]),
        outputs = [output],
        mnemonic = "CudaDeviceLink",
        progress_message = "Linking the GPU code of %{label}",
        resource_set = memory(ctx.attr.memory_mb),
    )
    library = ctx.actions.declare_file("_objs/%s/libdevice_link.a" % ctx.label.name)
    archive(ctx, library, [output])
    return library_to_link(ctx, pic_static_library = library)
