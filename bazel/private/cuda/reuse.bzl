"""What comes between cicc's front end and ptxas, so that equal kernels are optimized once.

    prune -> share before -> optimizer -> share after

No key of an optimizer or of ptxas holds another architecture's files.
"""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("@rules_torch_pins//:pins.bzl", "pinned")
load("//bazel/base/python:program.bzl", "run_python")
load("//bazel/flags:archs.bzl", "code_of", "related_groups")
load(":nvcc.bzl", "toolkit_of")
load(":target_archs.bzl", "number_of")

visibility(["//bazel/...", "//tests/..."])

# From this architecture on, cicc has a newer LLVM.
_NEW = 100

def _old_llvm(reuse_kernels):
    return pinned("llvmlite", "llvmlite/binding/libllvmlite.so") if reuse_kernels else None

def _new_llvm(reuse_kernels):
    return Label("//toolchains/cuda:new_llvm") if reuse_kernels else None

REUSE_ATTRS = {
    "_" + name: attr.label(default = "//tools/rules_torch/actions:" + name, cfg = "exec")
    for name in ("optimize", "prune", "share")
} | {
    "_kernel_reuse": attr.label(default = "//bazel/flags:kernel_reuse"),
    "_new_llvm": attr.label(default = _new_llvm),
    "_old_llvm": attr.label(default = _old_llvm, allow_files = True),
}

def reuses_kernels(ctx):
    """Returns whether the target, the flag and the toolkit all allow it."""
    return ctx.attr.reuse_kernels and ctx.attr._kernel_reuse[BuildSettingInfo].value and toolkit_of(ctx).kernel_reuse

def _share(ctx, when, digests, sources, outputs):
    """The oldest of a group keeps its own file, and so waits for no other."""
    oldest = digests.keys()[0]
    ctx.actions.symlink(output = outputs[oldest], target_file = sources[oldest])
    if len(digests) > 1:
        words = ctx.actions.args().add(when)
        for each, digest in digests.items():
            words.add_all([code_of("sm", each), digest, sources[each], "" if each == oldest else outputs[each]])
        inputs = digests.values() + sources.values()[1 if when == "before" else 0:]
        run_python(ctx, ctx.attr._share, [words], inputs, outputs.values()[1:], "CudaShare")

def optimize(ctx, step, bitcodes, plans):
    """Declares the actions that turn the front end's output into PTX.

    Args:
        ctx: The context of a rule with REUSE_ATTRS.
        step: Gives for an architecture a struct that declares a `file` and can `run` a phase.
        bitcodes: The front end's output for each architecture, from old to new.
        plans: The optimizer's plan for each.

    Returns:
        The PTX for each.
    """
    results = {}
    for group in related_groups(bitcodes.keys()):
        pruned, digests, reached, optimized, ptx = [
            {each: step(each).file(ending) for each in group}
            for ending in (".pruned", ".digest", ".reached", ".optimized", ".ptx")
        ]
        for each in group:
            llvm = (ctx.files._old_llvm if number_of(each) < _NEW else ctx.files._new_llvm) or [""]
            step(each).run(ctx.attr._prune, "CudaPrune", "Pruning", [plans[each], llvm[0], bitcodes[each]], [pruned[each], digests[each]])
            step(each).run(ctx.attr._optimize, "CudaOptimize", "Optimizing", [plans[each], reached[each]], [optimized[each]], toolkit_of(ctx).cicc_files)
        _share(ctx, "before", digests, pruned, reached)
        _share(ctx, "after", digests, optimized, ptx)
        results |= ptx
    return results
