"""The files of one pinned CUDA toolkit, grouped by the phase that reads them."""

CudaToolkitInfo = provider(
    doc = "A pinned CUDA toolkit.",
    fields = {
        "archs": "The architectures that it compiles for.",
        "cicc_files": "cicc and what it reads.",
        "driver_files": "What nvcc needs to plan.",
        "headers": "A depset of its headers.",
        "kernel_reuse": "Whether its cicc has passed the test of kernel reuse.",
        "link_files": "What a device link needs besides.",
        "programs": "Its programs, by name.",
        "root": "Its folder.",
        "stub_headers": "A depset of the headers that launch stubs include.",
        "version": "Such as `12.1`.",
    },
)

def _cuda_toolkit_impl(ctx):
    programs = {file.basename: file for file in ctx.files.programs}
    toolkit = CudaToolkitInfo(
        archs = ctx.attr.archs,
        cicc_files = [programs["cicc"]] + ctx.files.nvvm,
        # nvcc looks for the folder of its headers.
        driver_files = [programs["nvcc"], programs["nvcc.profile"], ctx.files.stub_headers[0]],
        headers = depset(ctx.files.headers),
        kernel_reuse = ctx.attr.kernel_reuse,
        link_files = [programs["nvlink"], programs["fatbinary"]] + ctx.files.link_files,
        programs = programs,
        root = ctx.label.workspace_root,
        stub_headers = depset(ctx.files.stub_headers),
        version = ctx.attr.version,
    )
    files = depset(ctx.files.programs + ctx.files.nvvm + ctx.files.link_files, transitive = [toolkit.headers])
    return [DefaultInfo(files = files), toolkit, platform_common.ToolchainInfo(cuda = toolkit)]

cuda_toolkit = rule(
    implementation = _cuda_toolkit_impl,
    attrs = {"archs": attr.string_list(), "kernel_reuse": attr.bool(), "version": attr.string()} | {
        name: attr.label_list(allow_files = True)
        for name in ["headers", "link_files", "nvvm", "programs", "stub_headers"]
    },
)
