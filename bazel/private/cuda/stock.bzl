"""Compiles CUDA files with one run of nvcc each, to compare with. The result is not reproducible."""

load("//bazel/private:resources.bzl", "memory")
load("//bazel/private/cc:preprocess.bzl", "describe")
load(":nvcc.bzl", "nvcc_flags", "run_nvcc", "toolkit_of")
load(":phases.bzl", "checked_sources")

visibility(["//bazel/...", "//tests/..."])

def compile_with_stock_nvcc(ctx, job, units):
    """Compiles CUDA files.

    Args:
        ctx: The context of a CUDA rule.
        job: What `compile.bzl` gathers for all files of the target.
        units: The compilation units.

    Returns:
        The objects.
    """
    toolkit = toolkit_of(ctx)

    # nvcc splits -Xcompiler at commas and hands it to a shell. A response file passes untouched.
    responses = [ctx.actions.declare_file("_objs/%s/stock%s.%d.args" % (ctx.label.name, job.suffix, index)) for index in range(2)]
    ctx.actions.write(responses[0], job.preprocess_arguments)
    ctx.actions.write(responses[1], job.search)

    objects = []
    for unit, source in zip(units, checked_sources(ctx, job, units)):
        objects.append(ctx.actions.declare_file("%s%s.stock.o" % (unit.stem, job.suffix)))
        arguments = ctx.actions.args().add_all(responses, format_each = "-Xcompiler=@%s")
        arguments.add_all(nvcc_flags(ctx, job.codes)).add_all(job.nvcc_flags).add("-c", source).add("-o", objects[-1])
        run_nvcc(
            ctx,
            [arguments],
            depset([source] + unit.members + responses + toolkit.stock_files, transitive = [job.headers]),
            outputs = [objects[-1]],
            mnemonic = "StockNvcc",
            progress_message = "Compiling %s with nvcc" % describe(unit),
            resource_set = memory(ctx.attr.memory_mb),
        )
    return objects
