"""Keeps one copy in a process of a static library that holds state, such as the CUDA runtime.

The first shared library that links it exports its functions under private names. All that depend on
that library link forwarders to those names in place of the archives.
"""

load("//bazel/base/python:program.bzl", "run_python")
load("//toolchains/gcc:toolchain.bzl", "gcc_of")

visibility(["//bazel/...", "//tests/..."])

_EXPORTS = "one_copy_exports.o"
_FORWARDERS = "one_copy_forwarders.a"

def declare_one_copy(ctx):
    """Declares the exports and forwarders of a `prebuilt_library`.

    Args:
        ctx: The rule context.

    Returns:
        The files to put among its LinkerInput's `additional_inputs`.
    """
    if not ctx.attr.one_copy:
        return []
    gcc = gcc_of(ctx)
    outputs = [ctx.actions.declare_file("_objs/%s/%s" % (ctx.label.name, name)) for name in (_EXPORTS, _FORWARDERS)]
    arguments = ctx.actions.args().add(gcc.ar.path.removesuffix("ar")).add(ctx.attr.one_copy).add_all(outputs + ctx.files.archives)
    inputs = depset(ctx.files.archives + [gcc.installation.programs["as"]], transitive = [gcc.binutils_files])
    run_python(ctx, ctx.attr._one_copy, [arguments], inputs, outputs, "OneCopy")
    return outputs

def _named(linker_input, name):
    return [file for file in linker_input.additional_inputs if file.basename == name]

def one_copy_of(linker_inputs, own = []):
    """Sorts out the libraries with `one_copy` among those of a link.

    Args:
        linker_inputs: A list of LinkerInput.
        own: The labels of those of which this link takes a private copy.

    Returns:
        A struct. `forwarders` lead to the copies that shared libraries hold, and `replaced` has
        those copies' owners. `exports` and `offers` are for the others: the objects that export them from this
        link, and the files by which its LinkerInput tells that to dependents.
    """
    offered = [file for each in linker_inputs if not _named(each, _EXPORTS) for file in _named(each, _FORWARDERS) if file.owner not in own]
    result = struct(forwarders = offered, replaced = [], exports = [], offers = [])
    for each in [each for each in linker_inputs if _named(each, _EXPORTS) and each.owner not in own]:
        forwarders = _named(each, _FORWARDERS)[0]
        if forwarders in offered:
            result.replaced.append(each.owner)
        else:
            result.exports.extend(_named(each, _EXPORTS))
            result.offers.append(forwarders)
    return result
