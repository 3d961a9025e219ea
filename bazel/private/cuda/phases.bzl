"""Compiles CUDA files with one action for each of nvcc's phases.

    host:      preprocess -> cudafe++ -> host compile, with the newest architecture's stub
    per arch:  preprocess -> cicc -> ptxas
    per list:  fatbinary -> a data object

With `reuse_kernels`, cicc is three: front end -> prune -> optimizer.

Only the last action knows the list of architectures.
"""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("@rules_torch_pins//:pins.bzl", "pinned")
load("//bazel/base/python:program.bzl", "run_python")
load("//bazel/flags:archs.bzl", "architecture_of", "architectures_of", "code_of")
load("//bazel/private:resources.bzl", "memory")
load("//bazel/private/cc:context.bzl", "without_preprocessor_flags")
load("//bazel/private/cc:preprocess.bzl", "describe", "preprocess")
load("//toolchains/gcc:toolchain.bzl", "gcc_of")
load(":nvcc.bzl", "plan", "tool_runtime", "toolkit_of")

visibility(["//bazel/...", "//tests/..."])

def _llvm(reuse_kernels):
    return pinned("llvmlite", "llvmlite/binding/libllvmlite.so") if reuse_kernels else None

PHASE_ATTRS = {
    "_" + name: attr.label(default = "//tools/rules_torch/actions:" + name, cfg = "exec")
    for name in ("assemble", "device", "driver", "fatbin", "host", "optimize", "plan", "prune")
} | {
    "_kernel_reuse": attr.label(default = "//bazel/flags:kernel_reuse"),
    "_llvm": attr.label(default = _llvm, allow_single_file = True),
}

def reuses_kernels(ctx):
    """Returns whether the target, the flag and the toolkit all allow it."""
    return ctx.attr.reuse_kernels and ctx.attr._kernel_reuse[BuildSettingInfo].value and toolkit_of(ctx).kernel_reuse

def _folder(ctx, job):
    return "_objs/%s/_plans%s" % (ctx.label.name, job.suffix)

def _host_plans(ctx, job):
    # They are for a fixed architecture, so the chosen ones are not in their keys.
    fixed = [each for each in toolkit_of(ctx).archs if each[-1].isdigit()][-1]
    return plan(ctx, _folder(ctx, job), [code_of("sm", fixed)], job, ["host-preprocess", "host", "host-compile"])

def _plans(ctx, job):
    folder = _folder(ctx, job)
    phases = ["device-preprocess"] + (["device-front-end", "optimize"] if job.reuse_kernels else ["device"]) + ["assemble"]
    return struct(
        device = {
            each: plan(ctx, "%s/%s" % (folder, each), [code_of("sm", each)], job, phases)
            for each in architectures_of(job.codes)
        },
        fatbin = plan(ctx, folder, job.codes, job, ["fatbin"])[0],
        host = _host_plans(ctx, job),
    )

def _preprocess(ctx, job, unit, plan_file, output):
    arguments = [job.preprocess_arguments, job.search, ctx.actions.args().add(plan_file, format = "@%s")]
    return preprocess(ctx, unit, arguments, depset([plan_file], transitive = [job.headers]), output)

def _preprocessed(ctx, job, unit, plan_file, side):
    """Returns the preprocessed file for the host or an architecture. A unit may bring its own."""
    if hasattr(unit, "preprocessed"):
        return unit.preprocessed[side]
    output = ctx.actions.declare_file("%s%s/%s.ii" % (unit.stem, job.suffix, side))
    _preprocess(ctx, job, unit, plan_file, output)
    return output

def checked_sources(ctx, job, units):
    """Writes and checks batches as for the host's phases.

    Args:
        ctx: The context of a CUDA rule.
        job: What `compile.bzl` gathers for all files of the target.
        units: The compilation units.

    Returns:
        A source file for each unit.
    """
    if not any([unit.members for unit in units]):
        return [unit.source for unit in units]
    plan_file = _host_plans(ctx, job)[0]
    return [
        _preprocess(ctx, job, unit, plan_file, ctx.actions.declare_file("%s%s/host.ii" % (unit.stem, job.suffix))).source
        for unit in units
    ]

def _device(ctx, job, unit, name, architecture, plans):
    stem = "%s%s/%s" % (unit.stem, job.suffix, code_of("sm", architecture))
    source = _preprocessed(ctx, job, unit, plans[0], code_of("sm", architecture))
    ptx, cubin, stub = [ctx.actions.declare_file(stem + ending) for ending in (".ptx", ".cubin", ".stub")]
    toolkit = toolkit_of(ctx)

    def run(program, mnemonic, verb, plan_file, words, source, outputs, tools):
        run_python(
            ctx,
            program,
            [ctx.actions.args().add(plan_file).add_all(words).add(source).add_all(outputs)],
            [plan_file, source] + tools + tool_runtime(ctx).files,
            outputs,
            mnemonic,
            env = {"PWD": "/proc/self/cwd"} | tool_runtime(ctx).env,
            progress_message = "%s %s for %s" % (verb, describe(unit), code_of("sm", architecture)),
            resource_set = memory(ctx.attr.memory_mb),
        )

    code = ctx.actions.declare_file(stem + ".code") if job.reuse_kernels else ptx
    run(ctx.attr._device, "CudaDevice", "Compiling", plans[1], [name], source, [code, stub], toolkit.cicc_files)
    if job.reuse_kernels:
        reached = ctx.actions.declare_file(stem + ".reached")
        run(ctx.attr._prune, "CudaPrune", "Pruning", plans[2], [ctx.file._llvm], code, [reached], [ctx.file._llvm])
        run(ctx.attr._optimize, "CudaOptimize", "Optimizing", plans[2], [], reached, [ptx], toolkit.cicc_files)
    run(ctx.attr._assemble, "CudaAssemble", "Assembling", plans[-1], [], ptx, [cubin], [toolkit.programs["ptxas"]])
    return struct(compute = ptx, sm = cubin, stub = stub)

def _host(ctx, job, unit, name, device_stub, plans):
    gcc = gcc_of(ctx)
    toolkit = toolkit_of(ctx)
    source = _preprocessed(ctx, job, unit, plans[0], "host")
    code, stub, output = [
        ctx.actions.declare_file("%s%s/%s" % (unit.stem, job.suffix, file))
        for file in ("host.cpp", "stub.c", "host.o")
    ]
    run_python(
        ctx,
        ctx.attr._host,
        [ctx.actions.args().add_all([plans[1], name, source, code])],
        [plans[1], source, toolkit.programs["cudafe++"]] + tool_runtime(ctx).files,
        [code],
        "CudaFrontEnd",
        env = tool_runtime(ctx).env,
        progress_message = "Separating the host code of " + describe(unit),
        resource_set = memory(ctx.attr.memory_mb),
    )

    # Under a name with no architecture, an equal stub gives an equal key.
    ctx.actions.symlink(output = stub, target_file = device_stub)
    arguments = ctx.actions.args().add_all(without_preprocessor_flags(gcc.preprocess_flags + job.gcc_flags))
    arguments.add(plans[2], format = "@%s").add_all(gcc.debug_flags if unit.debug else []).add(code).add("-o", output)
    ctx.actions.run(
        executable = gcc.driver,
        arguments = [arguments],
        inputs = depset([code, stub, plans[2]] + job.embedded, transitive = [gcc.compile_files, gcc.preprocess_files, toolkit.stub_headers]),
        outputs = [output],
        env = gcc.env,
        mnemonic = "CudaHost",
        progress_message = "Compiling the host code of " + describe(unit),
        resource_set = memory(ctx.attr.memory_mb),
        toolchain = None,
    )
    return output

def _fatbin(ctx, job, unit, name, images, host, plan_file):
    installation = gcc_of(ctx).installation
    output = ctx.actions.declare_file("%s%s/%s" % (unit.stem, job.suffix, "merged.o" if job.rdc else "fatbin.o"))
    inputs = [plan_file, toolkit_of(ctx).programs["fatbinary"], installation.programs["as"]] + images.values()
    arguments = ctx.actions.args().add("--plan", plan_file).add("--name", name).add("--output", output)
    arguments.add("--tool-prefix", installation.programs["as"].path.removesuffix("as"))
    for code, image in images.items():
        arguments.add_all("--image", [code, image])
    if job.rdc:
        arguments.add("--rdc-host", host)
        inputs += [host, installation.programs["ld"]]
    run_python(
        ctx,
        ctx.attr._fatbin,
        [arguments],
        inputs + installation.host_libraries + tool_runtime(ctx).files,
        [output],
        "CudaFatbin",
        env = tool_runtime(ctx).env,
        progress_message = "Packing the GPU code of " + describe(unit),
    )
    return [output] if job.rdc else [host, output]

def compile_in_phases(ctx, job, units):
    """Compiles CUDA files.

    Args:
        ctx: The context of a CUDA rule.
        job: What `compile.bzl` gathers for all files of the target.
        units: The compilation units.

    Returns:
        The objects.
    """
    plans = _plans(ctx, job)
    objects = []
    for unit in units:
        name = "%s/%s" % (job.identity, unit.stem.removeprefix("_objs/"))
        devices = {each: _device(ctx, job, unit, name, each, files) for each, files in plans.device.items()}

        # As nvcc does, the host takes the stub of the newest architecture.
        host = _host(ctx, job, unit, name, devices.values()[-1].stub, plans.host)
        images = {code: getattr(devices[architecture_of(code)], code.partition("_")[0]) for code in job.codes}
        objects += _fatbin(ctx, job, unit, name, images, host, plans.fatbin)
    return objects
