"""Hands objects and libraries on as `CcInfo`, so that any C++ rule can link them."""

load("@rules_cc//cc:find_cc_toolchain.bzl", "find_cc_toolchain")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//toolchains/gcc:toolchain.bzl", "GCC_TOOLCHAIN", "gcc_of")

visibility(["//bazel/...", "//tests/..."])

TOOLCHAINS = [GCC_TOOLCHAIN, "@bazel_tools//tools/cpp:toolchain_type"]

def _openmp_for(flags):
    return Label("//third_party/libgomp") if any(["-fopenmp" in flag.split(" ") for flag in flags]) else None

def openmp_attrs(attribute):
    """Returns the attribute that holds the OpenMP runtime if `linkopts` or `host_linkopts` has `-fopenmp`."""
    default = {"host_linkopts": lambda host_linkopts: _openmp_for(host_linkopts), "linkopts": lambda linkopts: _openmp_for(linkopts)}
    return {"_openmp": attr.label(default = default[attribute])}

def openmp_deps(ctx):
    """Returns a list of the OpenMP runtime, if the link flags ask for it. GCC's own is not linked."""
    return [ctx.attr._openmp] if ctx.attr._openmp else []

def _toolchain_arguments(ctx):
    cc_toolchain = find_cc_toolchain(ctx)
    return {
        "actions": ctx.actions,
        "cc_toolchain": cc_toolchain,
        "feature_configuration": cc_common.configure_features(ctx = ctx, cc_toolchain = cc_toolchain),
    }

def library_to_link(ctx, **kwargs):
    """Calls `cc_common.create_library_to_link` with the rule's toolchain."""
    return cc_common.create_library_to_link(**(_toolchain_arguments(ctx) | kwargs))

def archive(ctx, output, objects):
    """Declares the action that writes a static library.

    Args:
        ctx: A rule context.
        output: The archive.
        objects: Its members.
    """
    gcc = gcc_of(ctx)
    ctx.actions.run(
        executable = gcc.ar,
        arguments = ["qcsD", output.path, ctx.actions.args().add_all(objects).use_param_file("@%s")],
        inputs = depset(objects, transitive = [gcc.binutils_files]),
        outputs = [output],
        mnemonic = "Archive",
        toolchain = None,
    )

def objects_to_link(ctx, objects, alwayslink):
    """Wraps objects as a library. Our rules link the objects, so only other rules build its archive.

    Args:
        ctx: A rule context.
        objects: A list of files.
        alwayslink: Whether objects that nothing refers to are linked too.

    Returns:
        A list of at most one LibraryToLink.
    """
    if not objects:
        return []
    _, outputs = cc_common.create_linking_context_from_compilation_outputs(
        name = "_objs/%s/objects" % ctx.label.name,
        compilation_outputs = cc_common.create_compilation_outputs(objects = depset(objects), pic_objects = depset(objects)),
        alwayslink = alwayslink,
        disallow_dynamic_library = True,
        **_toolchain_arguments(ctx)
    )
    return [outputs.library_to_link]

def linking_context(ctx, libraries, deps, linkopts = [], additional_inputs = [], more = []):
    """Returns the linking context of a target's own libraries, followed by those of its deps.

    Args:
        ctx: A rule context.
        libraries: A list of LibraryToLink.
        deps: Targets with CcInfo.
        linkopts: Flags for every link that takes the target.
        additional_inputs: Files that those flags name.
        more: A list of LinkerInput to follow the target's own.

    Returns:
        A LinkingContext.
    """
    own = cc_common.create_linker_input(
        owner = ctx.label,
        libraries = depset(libraries),
        user_link_flags = linkopts,
        additional_inputs = depset(additional_inputs),
    )
    return cc_common.create_linking_context(linker_inputs = depset(
        [own] + more,
        transitive = [dep[CcInfo].linking_context.linker_inputs for dep in deps],
        order = "topological",
    ))
