"""nvcc's command line, and the plans of its phases."""

load("//bazel/base/python:program.bzl", "run_python")
load("//bazel/flags:archs.bzl", "architecture_of", "code_of")
load("//toolchains/gcc:toolchain.bzl", "gcc_of")

visibility(["//bazel/...", "//tests/..."])

CUDA_TOOLCHAIN = Label("//toolchains/cuda:toolchain_type")

def toolkit_of(ctx):
    """Returns the CudaToolkitInfo of a rule that asks for CUDA_TOOLCHAIN, or has LINK_ATTRS."""
    if CUDA_TOOLCHAIN not in ctx.toolchains:
        return ctx.attr._cuda_toolkit[platform_common.ToolchainInfo].cuda
    return ctx.toolchains[CUDA_TOOLCHAIN].cuda

def tool_runtime(ctx):
    """Returns the `files` and `env` that give NVIDIA's programs a C++ runtime other than the host's."""
    files = toolkit_of(ctx).runtime
    return struct(env = {"CUDA_TOOL_LIBRARIES": files[0].dirname}, files = files)

def _driver_env(ctx):
    # nvcc probes GCC without our sysroot, and GCC fails if it has no include folder at all.
    return gcc_of(ctx).env | tool_runtime(ctx).env | {"CPATH": "."}

def nvcc_flags(ctx, codes):
    """Returns the flags that name the host compiler and the code to generate."""
    return ["-ccbin", gcc_of(ctx).driver.path] + toolkit_of(ctx).flags + [
        "-gencode=arch=%s,code=%s" % (code_of("compute", architecture_of(code)), code)
        for code in codes
    ]

def run_nvcc(ctx, arguments, inputs, **kwargs):
    """Declares an action in which nvcc runs its phases itself.

    Args:
        ctx: A rule context.
        arguments: Strings and Args.
        inputs: A depset of files, besides the compilers.
        **kwargs: Passed to `run_python`.
    """
    gcc = gcc_of(ctx)
    toolkit = toolkit_of(ctx)
    run_python(
        ctx,
        ctx.attr._driver,
        [toolkit.programs["nvcc"].path] + arguments,
        depset(toolkit.driver_files + tool_runtime(ctx).files, transitive = [inputs, gcc.compile_files, gcc.preprocess_files]),
        env = _driver_env(ctx),
        **kwargs
    )

def plan(ctx, folder, codes, job, phases):
    """Declares the action that asks nvcc for some of its phases.

    Args:
        ctx: The context of a CUDA rule.
        folder: Where the plans go, in the package.
        codes: The GPU code to plan for.
        job: Gives `nvcc_flags`, and `arch_list`, the value of `__CUDA_ARCH_LIST__`.
        phases: Names of phases, as `rules_torch.actions.nvcc.plan` has them.

    Returns:
        A file for each phase.
    """
    gcc = gcc_of(ctx)
    toolkit = toolkit_of(ctx)
    files = [ctx.actions.declare_file("%s/%s.plan" % (folder, phase)) for phase in phases]
    arguments = ctx.actions.args().add("--toolkit", toolkit.root).add("--cuda", toolkit.version)
    arguments.add("--arch-list", job.arch_list)
    for phase, file in zip(phases, files):
        arguments.add_all("--write", [phase, file])
    arguments.add("--").add_all(nvcc_flags(ctx, codes)).add_all(job.nvcc_flags)
    run_python(
        ctx,
        ctx.attr._plan,
        [arguments],
        depset(toolkit.driver_files + tool_runtime(ctx).files, transitive = [gcc.compile_files]),
        files,
        "CudaPlan",
        env = _driver_env(ctx),
    )
    return files
