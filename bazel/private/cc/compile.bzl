"""Compiles C, C++ and assembly in two actions.

Only the first, which preprocesses, has the headers, include paths and macros in its key. So a
header or macro that a file does not use never compiles it again. Assembly, and files whose
warnings are errors, take one action.
"""

load("//bazel/base:paths.bzl", "prefix_maps")
load("//bazel/base/python:program.bzl", "run_python")
load("//bazel/private:resources.bzl", "memory")
load("//toolchains/gcc:toolchain.bzl", "gcc_of")
load(":batches.bzl", "BATCH_ATTRS", "compilation_units")
load(":context.bzl", "preprocessor_arguments", "without_preprocessor_flags")
load(":preprocess.bzl", "PREPROCESS_ATTRS", "describe", "preprocess")
load(":sources.bzl", "HEADER_EXTENSIONS", "LANGUAGES", "private_headers")
load(":trim.bzl", "TRIM_ATTRS", "trims_headers")

visibility(["//bazel/...", "//tests/..."])

COMPILE_ATTRS = BATCH_ATTRS | PREPROCESS_ATTRS | TRIM_ATTRS | {
    "memory_mb": attr.int(doc = "The peak memory of one compile. Bazel starts only as many as fit.", default = 1000),
    "_header_splitter": attr.label(default = "//tools/rules_torch/actions:split_headers", cfg = "exec"),
}

def language_flags(ctx, language, copts):
    """Returns the toolchain's flags for a language, then the command line's, then the target's.

    A quick build overrides their optimization level.

    Args:
        ctx: A rule context, with the `cpp` fragment.
        language: `assembly`, `c` or `c++`.
        copts: The target's flags.

    Returns:
        A list of flags.
    """
    gcc = gcc_of(ctx)
    cpp = ctx.fragments.cpp
    own = {"assembly": [], "c": gcc.c_flags + cpp.conlyopts, "c++": gcc.cxx_flags + cpp.cxxopts}
    level = ["-O0"] if gcc.quick else []
    return gcc.compile_flags + prefix_maps(ctx) + cpp.copts + own[language] + copts + level

def compile_preprocessed(ctx, source, output, flags, description, inputs = [], batch = None, whole = False):
    """Declares the action that turns a preprocessed file into an object.

    Args:
        ctx: The context of a rule with COMPILE_ATTRS.
        source: The preprocessed file.
        output: The object.
        flags: GCC's flags.
        description: What the progress message calls the file.
        inputs: Files that the source names.
        batch: A batch's response file. It names the source, and any files to join with it by `ld -r`.
        whole: Whether all of the headers are needed, even if the rule trims them.
    """
    gcc = gcc_of(ctx)
    arguments = ctx.actions.args().add_all(without_preprocessor_flags(flags))
    common = {
        "env": gcc.env,
        "mnemonic": "Compile",
        "outputs": [output],
        "progress_message": "Compiling " + description,
        "resource_set": memory(ctx.attr.memory_mb),
    }
    if source.extension == "ii" and not (batch or whole) and trims_headers(ctx, flags):
        files = ctx.actions.args().add_all([source, output, gcc.driver])
        run_python(ctx, ctx.attr._trim, [files, arguments], depset([source] + inputs, transitive = [gcc.compile_files]), **common)
        return
    if batch:
        arguments.add_all(gcc.join_flags).add(batch, format = "@%s")
        inputs = inputs + gcc.join_files
    else:
        arguments.add("-c", source)
    ctx.actions.run(
        executable = gcc.driver,
        arguments = [arguments.add("-o", output)],
        inputs = depset([source] + inputs, transitive = [gcc.compile_files]),
        toolchain = None,
        **common
    )

def _compile_edited(ctx, unit, preprocessed, output, flags, embedded):
    """Compiles a C++ file so that an edit below its includes does not parse them again."""
    headers, precompiled, rest = [ctx.actions.declare_file(unit.stem + ending) for ending in (".headers.ii", ".gch", ".rest.ii")]
    arguments = ctx.actions.args().add_all([preprocessed, headers, rest, precompiled])
    run_python(ctx, ctx.attr._header_splitter, [arguments], [preprocessed], [headers, rest], "SplitHeaders")
    compile_preprocessed(ctx, headers, precompiled, flags + ["-xc++-header", "-fpreprocessed"], "the headers of " + describe(unit), whole = True)
    compile_preprocessed(ctx, rest, output, flags, describe(unit), [precompiled] + embedded, whole = True)

def _warnings_are_errors(flags):
    return "-w" not in flags and any([flag.startswith(("-Werror", "-pedantic-errors")) for flag in flags])

def _compile_whole(ctx, unit, arguments, headers, output):
    gcc = gcc_of(ctx)
    language = ["-xassembler"] if unit.source.extension == "asm" else []
    ctx.actions.run(
        executable = gcc.driver,
        arguments = arguments + [ctx.actions.args().add_all(language).add("-c", unit.source).add("-o", output)],
        inputs = depset([unit.source], transitive = [headers, gcc.compile_files]),
        outputs = [output],
        env = gcc.env,
        mnemonic = "Compile",
        progress_message = "Compiling " + describe(unit),
        resource_set = memory(ctx.attr.memory_mb),
        toolchain = None,
    )

def embedded_files(ctx):
    """Returns the target's files that `.incbin` may name, which is read after preprocessing."""
    files = private_headers(ctx) + ctx.files.hdrs + ctx.files.additional_compiler_inputs
    return [file for file in files if file.extension not in HEADER_EXTENSIONS and not file.is_directory]

def compile_sources(ctx, context, copts):
    """Compiles the C, C++ and assembly in `srcs`.

    Args:
        ctx: The context of a rule with COMPILE_ATTRS.
        context: The CompilationContext.
        copts: The target's flags, by language.

    Returns:
        The objects.
    """
    gcc = gcc_of(ctx)
    search = preprocessor_arguments(ctx, context)
    headers = depset(transitive = [context.headers, gcc.preprocess_files])
    embedded = embedded_files(ctx)
    objects = []
    for name, language in LANGUAGES.items():
        files = [source for source in ctx.files.srcs if source.extension in language.extensions]
        if not files:
            continue
        common = language_flags(ctx, name, copts[name])

        # Comments and macros excuse some warnings, and a preprocessed file has neither.
        whole = not language.preprocessed or _warnings_are_errors(common)
        for unit in compilation_units(ctx, files, None if whole else language.batch):
            flags = common + gcc.debug_flags if unit.debug else common
            arguments = [ctx.actions.args().add_all(gcc.preprocess_flags).add_all(flags), search]
            objects.append(ctx.actions.declare_file(unit.stem + ".o"))

            # Where nothing reads its output, it still tells editors and the benchmark how a file is compiled.
            preprocessed = ctx.actions.declare_file(unit.stem + (language.preprocessed or ".s"))
            parts = preprocess(ctx, unit, arguments + ["-E"], headers, preprocessed, may_split = True)
            if whole:
                _compile_whole(ctx, unit, arguments, headers, objects[-1])
            elif unit.editing and name == "c++":
                _compile_edited(ctx, unit, preprocessed, objects[-1], flags, embedded)
            else:
                compile_preprocessed(ctx, preprocessed, objects[-1], flags, describe(unit), parts.files + embedded, parts.inputs)
    return objects
