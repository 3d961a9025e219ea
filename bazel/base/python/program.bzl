"""Python programs that run on one fixed interpreter, whatever `--python` says."""

load("@rules_torch_pins//:pins.bzl", "pinned")
load("//bazel/base:paths.bzl", "join", "package_dirs", "runfiles_path")
load(":interpreter.bzl", "InterpreterInfo")

PythonSourcesInfo = provider(
    doc = "Python files, and where they are imported from.",
    fields = {
        "files": "A depset of files.",
        "roots": "A depset of import roots in an action.",
        "runfiles_roots": "A depset of import roots in a runfiles tree.",
    },
)

PythonProgramInfo = provider(
    doc = "A module that actions run.",
    fields = {"interpreter": "An InterpreterInfo.", "module": "The module's name."},
)

_SOURCE_ATTRS = {
    "deps": attr.label_list(doc = "Other programs, or the `packages` of a pinned bundle.", providers = [PythonSourcesInfo]),
    "imports": attr.string_list(doc = "Import roots, relative to the package.", default = ["."]),
    "srcs": attr.label_list(doc = "Modules and data. A change in any of them runs the program's actions again.", allow_files = True),
}

def _sources(ctx):
    deps = [dep[PythonSourcesInfo] for dep in ctx.attr.deps]
    package = join(ctx.label.workspace_name or ctx.workspace_name, ctx.label.package)
    return PythonSourcesInfo(
        files = depset(ctx.files.srcs, transitive = [dep.files for dep in deps]),
        roots = depset(package_dirs(ctx, ctx.attr.imports), transitive = [dep.roots for dep in deps]),
        runfiles_roots = depset(
            [join(package, root) for root in ctx.attr.imports],
            transitive = [dep.runfiles_roots for dep in deps],
        ),
    )

def _python_sources_impl(ctx):
    sources = _sources(ctx)
    return [DefaultInfo(files = sources.files), sources]

python_sources = rule(
    doc = "Python modules for a `python_program` to import.",
    implementation = _python_sources_impl,
    attrs = _SOURCE_ATTRS,
)

def _python_program_impl(ctx):
    sources = _sources(ctx)
    interpreter = ctx.attr._interpreter[InterpreterInfo]

    # A folder of sources may have the target's name.
    launcher = ctx.actions.declare_file(ctx.label.name + ".sh")
    ctx.actions.expand_template(
        template = ctx.file._launcher,
        output = launcher,
        substitutions = {
            "%{interpreter}": runfiles_path(ctx, interpreter.executable),
            "%{module}": ctx.attr.module,
            "%{roots}": json.encode(sources.runfiles_roots.to_list()),
        },
        is_executable = True,
    )
    runfiles = ctx.runfiles(ctx.files.data, transitive_files = depset(transitive = [sources.files, interpreter.files]))
    return [
        DefaultInfo(
            executable = launcher,
            runfiles = runfiles.merge_all([data[DefaultInfo].default_runfiles for data in ctx.attr.data]),
        ),
        PythonProgramInfo(interpreter = interpreter, module = ctx.attr.module),
        RunEnvironmentInfo(inherited_environment = getattr(ctx.attr, "env_inherit", [])),
        sources,
    ]

_PROGRAM_ATTRS = _SOURCE_ATTRS | {
    "data": attr.label_list(doc = "Files that `bazel run` and tests find in the runfiles.", allow_files = True),
    "module": attr.string(doc = "The module to run, as for `python -m`.", mandatory = True),
    "_interpreter": attr.label(default = pinned("python-tools", "interpreter")),
    "_launcher": attr.label(default = ":launcher.sh.tpl", allow_single_file = True),
}

python_program = rule(
    doc = "A Python program for `generate`, for rules, and for `bazel run`.",
    implementation = _python_program_impl,
    attrs = _PROGRAM_ATTRS,
    executable = True,
)

python_program_test = rule(
    doc = "A `python_program` that is a test.",
    implementation = _python_program_impl,
    attrs = _PROGRAM_ATTRS | {"env_inherit": attr.string_list(doc = "Variables that the test takes from the environment.")},
    test = True,
)

def run_python(ctx, program, arguments, inputs, outputs, mnemonic, env = {}, **kwargs):
    """Declares an action that runs a `python_program`.

    Args:
        ctx: A rule context.
        program: The `python_program` target.
        arguments: Strings and Args.
        inputs: A list or depset of files.
        outputs: A list of files.
        mnemonic: The action's kind.
        env: More environment variables.
        **kwargs: Passed to `ctx.actions.run`.
    """
    sources = program[PythonSourcesInfo]
    interpreter = program[PythonProgramInfo].interpreter
    ctx.actions.run(
        executable = interpreter.executable,
        arguments = ["-B", "-P", "-S", "-m", program[PythonProgramInfo].module] + arguments,
        inputs = depset(transitive = [
            inputs if type(inputs) == "depset" else depset(inputs),
            sources.files,
            interpreter.action_files,
        ]),
        outputs = outputs,
        mnemonic = mnemonic,
        env = {
            "PYTHONHASHSEED": "0",
            "PYTHONHOME": interpreter.home,
            "PYTHONPATH": ":".join(sources.roots.to_list() + [interpreter.stdlib.path]),
            "PYTHONUTF8": "1",
        } | env,
        toolchain = None,
        **kwargs
    )
