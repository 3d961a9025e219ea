"""Compiles C, C++ and assembly in two actions.

Only the first, which preprocesses, has the headers, include paths and macros in its key. So a
header or macro that a file does not use never compiles it again.
"""

load("//bazel/private:paths.bzl", "prefix_maps")
load("//bazel/private:resources.bzl", "memory")
load("//bazel/private/python:program.bzl", "run_python")
load("//toolchains/gcc:toolchain.bzl", "gcc_of")
load(":batches.bzl", "BATCH_ATTRS", "compilation_units")
load(":context.bzl", "preprocessor_arguments", "without_preprocessor_flags")
load(":preprocess.bzl", "PREPROCESS_ATTRS", "describe", "preprocess")

COMPILE_ATTRS = BATCH_ATTRS | PREPROCESS_ATTRS | {
    "memory_mb": attr.int(doc = "The peak memory of one compile. Bazel starts only as many as fit.", default = 1000),
    "_header_splitter": attr.label(default = "//tools/rules_torch/actions:split_headers", cfg = "exec"),
}

_LANGUAGES = {
    "assembly": struct(extensions = ["S"], batch = None, preprocessed = ".s"),
    "c": struct(extensions = ["c"], batch = "c", preprocessed = ".i"),
    "c++": struct(extensions = ["cc", "cpp", "cxx"], batch = "cpp", preprocessed = ".ii"),
}

SOURCE_EXTENSIONS = [extension for language in _LANGUAGES.values() for extension in language.extensions]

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

def compile_preprocessed(ctx, source, output, flags, description, inputs = [], batch = None):
    """Declares the action that turns a preprocessed file into an object.

    Args:
        ctx: The context of a rule with COMPILE_ATTRS.
        source: The preprocessed file.
        output: The object.
        flags: GCC's flags.
        description: What the progress message calls the file.
        inputs: Files that the source names.
        batch: A batch's response file. It names the source, and any files to join with it by `ld -r`.
    """
    gcc = gcc_of(ctx)
    arguments = ctx.actions.args().add_all(without_preprocessor_flags(flags))
    if batch:
        arguments.add(batch, format = "@%s")
        inputs = inputs + [gcc.installation.programs["ld"]]
    else:
        arguments.add("-c", source)
    ctx.actions.run(
        executable = gcc.driver,
        arguments = [arguments.add("-o", output)],
        inputs = depset([source] + inputs, transitive = [gcc.compile_files]),
        outputs = [output],
        env = gcc.env,
        mnemonic = "Compile",
        progress_message = "Compiling " + description,
        resource_set = memory(ctx.attr.memory_mb),
        toolchain = None,
    )

def _compile_edited(ctx, unit, preprocessed, output, flags):
    """Compiles a C++ file so that an edit below its includes does not parse them again."""
    headers, precompiled, rest = [ctx.actions.declare_file(unit.stem + ending) for ending in (".headers.ii", ".gch", ".rest.ii")]
    arguments = ctx.actions.args().add_all([preprocessed, headers, rest, precompiled])
    run_python(ctx, ctx.attr._header_splitter, [arguments], [preprocessed], [headers, rest], "SplitHeaders")
    compile_preprocessed(ctx, headers, precompiled, flags + ["-xc++-header", "-fpreprocessed"], "the headers of " + describe(unit))
    compile_preprocessed(ctx, rest, output, flags, describe(unit), [precompiled])

def compile_sources(ctx, sources, context, copts):
    """Compiles C, C++ and assembly.

    Args:
        ctx: The context of a rule with COMPILE_ATTRS.
        sources: Files with SOURCE_EXTENSIONS.
        context: The CompilationContext.
        copts: The target's flags, by language.

    Returns:
        The objects.
    """
    gcc = gcc_of(ctx)
    search = preprocessor_arguments(ctx, context)
    headers = depset(transitive = [context.headers, gcc.preprocess_files])
    objects = []
    for name, language in _LANGUAGES.items():
        files = [source for source in sources if source.extension in language.extensions]
        if not files:
            continue
        common = language_flags(ctx, name, copts[name])
        for unit in compilation_units(ctx, files, language.batch):
            flags = common + gcc.debug_flags if unit.debug else common
            preprocessed = ctx.actions.declare_file(unit.stem + language.preprocessed)
            arguments = [ctx.actions.args().add_all(gcc.preprocess_flags).add_all(flags), search, "-E"]
            parts = preprocess(ctx, unit, arguments, headers, preprocessed, may_split = True)
            objects.append(ctx.actions.declare_file(unit.stem + ".o"))
            if unit.editing and name == "c++":
                _compile_edited(ctx, unit, preprocessed, objects[-1], flags)
            else:
                compile_preprocessed(ctx, preprocessed, objects[-1], flags, describe(unit), parts.files, parts.inputs)
    return objects
