"""The files of one pinned CUDA toolkit, grouped by the phase that reads them."""

load("//toolchains/gcc:installation.bzl", "GccInstallationInfo")

CudaToolkitInfo = provider(
    doc = "A pinned CUDA toolkit.",
    fields = {
        "archs": "The architectures that it compiles for.",
        "cicc_files": "cicc and what it reads.",
        "driver_files": "What nvcc needs to plan.",
        "flags": "nvcc's flags for the target platform.",
        "headers": "A depset of its headers.",
        "kernel_reuse": "Whether its cicc has passed the test of kernel reuse.",
        "link_files": "What a device link needs besides.",
        "programs": "Its programs, by name.",
        "root": "Its folder.",
        "runtime": "The C++ runtime that its programs load.",
        "stock_files": "What nvcc needs to run all phases of a compile itself.",
        "stub_headers": "A depset of the headers that launch stubs include.",
        "version": "Such as `12.1`.",
    },
)

def _cuda_toolkit_impl(ctx):
    programs = {file.basename: file for file in ctx.files.programs}
    runtime = ctx.attr.gcc[GccInstallationInfo].runtime
    device_runtime = ctx.file.device_runtime

    # nvcc asks the host compiler for the target, and then makes `char` unsigned for Arm's device code too.
    # It would also look for a folder of that target's, but the headers are the same for all.
    is_cross = device_runtime.owner.workspace_name != ctx.label.workspace_name
    toolkit = CudaToolkitInfo(
        archs = ctx.attr.archs,
        cicc_files = [programs["cicc"]] + ctx.files.nvvm,
        # nvcc looks for the folder of its headers.
        driver_files = [programs["nvcc"], programs["nvcc.profile"], ctx.files.stub_headers[0]],
        flags = ["--target-directory=x86_64-linux", "-L" + device_runtime.dirname] if is_cross else [],
        headers = depset(ctx.files.headers),
        kernel_reuse = ctx.attr.kernel_reuse,
        link_files = [programs["nvlink"], programs["fatbinary"], device_runtime] + ctx.files.link_files,
        programs = programs,
        root = ctx.label.workspace_root,
        runtime = [runtime["libgcc_s.so.1"], runtime["libstdc++.so.6"]],
        stock_files = ctx.files.programs + ctx.files.nvvm + ctx.files.target_nvvm,
        stub_headers = depset(ctx.files.stub_headers),
        version = ctx.attr.version,
    )
    files = depset(toolkit.stock_files + ctx.files.link_files + [device_runtime], transitive = [toolkit.headers])
    return [DefaultInfo(files = files), toolkit, platform_common.ToolchainInfo(cuda = toolkit)]

cuda_toolkit = rule(
    implementation = _cuda_toolkit_impl,
    attrs = {
        "archs": attr.string_list(),
        "device_runtime": attr.label(doc = "The target platform's libcudadevrt.a.", allow_single_file = True),
        "gcc": attr.label(doc = "The installation of a GCC for the machine that builds.", providers = [GccInstallationInfo]),
        "kernel_reuse": attr.bool(),
        "version": attr.string(),
    } | {
        name: attr.label_list(allow_files = True)
        for name in ["headers", "link_files", "nvvm", "programs", "stub_headers", "target_nvvm"]
    },
)
