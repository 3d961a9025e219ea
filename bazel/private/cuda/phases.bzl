"""Compiles CUDA files with one action for each of nvcc's phases.

    host:      preprocess -> cudafe++ -> host compile, with the newest architecture's stub
    per arch:  preprocess -> cicc -> ptxas
    per list:  fatbinary -> a data object

With `reuse_kernels`, `reuse.bzl` runs cicc in stages. With `trim_headers`,
the three programs that parse C++ get only what the file reaches of its headers.
"""

load("//bazel/base/python:program.bzl", "run_python")
load("//bazel/flags:archs.bzl", "architecture_of", "architectures_of", "code_of")
load("//bazel/private:resources.bzl", "memory")
load("//bazel/private/cc:context.bzl", "without_preprocessor_flags")
load("//bazel/private/cc:preprocess.bzl", "describe", "preprocess")
load("//toolchains/gcc:toolchain.bzl", "gcc_of")
load(":nvcc.bzl", "plan", "tool_runtime", "toolkit_of")
load(":reuse.bzl", "REUSE_ATTRS", "compile_in_stages")

visibility(["//bazel/...", "//tests/..."])

PHASE_ATTRS = REUSE_ATTRS | {
    "_" + name: attr.label(default = "//tools/rules_torch/actions:" + name, cfg = "exec")
    for name in ("assemble", "device", "driver", "fatbin", "host", "plan", "trimmed")
}

def _folder(ctx, job):
    return "_objs/%s/_plans%s" % (ctx.label.name, job.suffix)

def _file(ctx, job, unit, name):
    return ctx.actions.declare_file("%s%s/%s" % (unit.stem, job.suffix, name))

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
    output = _file(ctx, job, unit, side + ".ii")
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
        _preprocess(ctx, job, unit, plan_file, _file(ctx, job, unit, "host.ii")).source
        for unit in units
    ]

def _run(ctx, program, mnemonic, message, words, outputs, tools = []):
    """Declares a phase, whose arguments are `words` and then `outputs`."""
    run_python(
        ctx,
        program,
        [ctx.actions.args().add_all(words + outputs)],
        [word for word in words if type(word) == "File"] + tools + tool_runtime(ctx).files,
        outputs,
        mnemonic,
        env = {"PWD": "/proc/self/cwd"} | tool_runtime(ctx).env,
        progress_message = message,
        resource_set = memory(ctx.attr.memory_mb),
    )

def _trim(ctx, job, unit, source):
    files = [_file(ctx, job, unit, name) for name in ("host.trimmed", "host.keys")]
    _run(ctx, ctx.attr._trimmed, "CudaTrim", "Trimming the headers of " + describe(unit), ["trim", source], files)
    return struct(text = files[0], keys = files[1])

def _devices(ctx, job, unit, name, trimmed, plans):
    """Returns each architecture's PTX (`compute`) and machine code (`sm`), and the newest one's stub."""
    toolkit = toolkit_of(ctx)
    program, first = (ctx.attr._trimmed, ["device", trimmed.keys]) if trimmed else (ctx.attr._device, [])

    def step(architecture):
        code = code_of("sm", architecture)
        return struct(
            file = lambda ending: _file(ctx, job, unit, code + ending),
            run = lambda program, mnemonic, verb, *arguments: _run(ctx, program, mnemonic, "%s %s for %s" % (verb, describe(unit), code), *arguments),
        )

    def cicc(each, source, output):
        stub = step(each).file(".stub")
        step(each).run(program, "CudaDevice", "Compiling", first + [plans[each][1], name, source], [output, stub], toolkit.cicc_files)
        return stub

    sources = {each: _preprocessed(ctx, job, unit, files[0], code_of("sm", each)) for each, files in plans.items()}
    if job.reuse_kernels:
        compiled = compile_in_stages(ctx, step, cicc, sources, {each: files[2] for each, files in plans.items()}, job.rdc)
    else:
        ptx = {each: step(each).file(".ptx") for each in plans}
        compiled = struct(ptx = ptx, stub = [cicc(each, sources[each], ptx[each]) for each in plans][-1])
    images = {}
    for each, files in plans.items():
        images[each] = struct(compute = compiled.ptx[each], sm = step(each).file(".cubin"))
        step(each).run(ctx.attr._assemble, "CudaAssemble", "Assembling", [files[-1], compiled.ptx[each]], [images[each].sm], [toolkit.programs["ptxas"]])
    return images, compiled.stub

def _host(ctx, job, unit, name, source, trimmed, device_stub, plans):
    gcc = gcc_of(ctx)
    toolkit = toolkit_of(ctx)
    stub, output = _file(ctx, job, unit, "stub.c"), _file(ctx, job, unit, "host.o")

    # Under a name with no architecture, an equal stub gives an equal key.
    ctx.actions.symlink(output = stub, target_file = device_stub)
    flags = ctx.actions.args().add_all(without_preprocessor_flags(gcc.preprocess_flags + job.gcc_flags))
    flags.add(plans[2], format = "@%s").add_all(gcc.debug_flags if unit.debug else [])
    gcc_files = depset([stub, plans[2]] + job.embedded, transitive = [gcc.compile_files, gcc.preprocess_files, toolkit.stub_headers])
    common = {
        "mnemonic": "CudaHost",
        "outputs": [output],
        "progress_message": "Compiling the host code of " + describe(unit),
        "resource_set": memory(ctx.attr.memory_mb),
    }
    if trimmed:
        # One action, which can start again from the whole file if GCC refuses the trimmed one.
        words = ctx.actions.args().add_all(["host", trimmed.text, plans[1], name, source, output, gcc.driver])
        inputs = depset([trimmed.text, plans[1], source, toolkit.programs["cudafe++"]] + tool_runtime(ctx).files, transitive = [gcc_files])
        run_python(ctx, ctx.attr._trimmed, [words, flags], inputs, env = gcc.env | tool_runtime(ctx).env, **common)
        return output
    code = _file(ctx, job, unit, "host.cpp")
    _run(ctx, ctx.attr._host, "CudaFrontEnd", "Separating the host code of " + describe(unit), [plans[1], name, source], [code], [toolkit.programs["cudafe++"]])
    ctx.actions.run(
        executable = gcc.driver,
        arguments = [flags.add(code).add("-o", output)],
        inputs = depset([code], transitive = [gcc_files]),
        env = gcc.env,
        toolchain = None,
        **common
    )
    return output

def _fatbin(ctx, job, unit, name, images, host, plan_file):
    installation = gcc_of(ctx).installation
    output = _file(ctx, job, unit, "merged.o" if job.rdc else "fatbin.o")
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
        source = _preprocessed(ctx, job, unit, plans.host[0], "host")
        trimmed = _trim(ctx, job, unit, source) if job.trim_headers else None
        devices, stub = _devices(ctx, job, unit, name, trimmed, plans.device)

        # As nvcc does, the host takes the stub of the newest architecture.
        host = _host(ctx, job, unit, name, source, trimmed, stub, plans.host)
        images = {code: getattr(devices[architecture_of(code)], code.partition("_")[0]) for code in job.codes}
        objects += _fatbin(ctx, job, unit, name, images, host, plans.fatbin)
    return objects
