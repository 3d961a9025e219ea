"""Runs cicc in stages, so that equal kernels are parsed and optimized once.

    the oldest of related architectures:  mark -> front end -> prune -> optimizer
    the others:  share sources -> front end -> prune -> share before -> optimizer -> share after

Where another has done the work, a stage gets an empty file. No key of an optimizer or of ptxas holds
another architecture's files.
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
    for name in ("mark", "optimize", "prune", "share")
} | {
    "_kernel_reuse": attr.label(default = "//bazel/flags:kernel_reuse"),
    "_new_llvm": attr.label(default = _new_llvm),
    "_old_llvm": attr.label(default = _old_llvm, allow_files = True),
}

def reuses_kernels(ctx):
    """Returns whether the target, the flag and the toolkit all allow it."""
    return ctx.attr.reuse_kernels and ctx.attr._kernel_reuse[BuildSettingInfo].value and toolkit_of(ctx).kernel_reuse

def _share(ctx, words, outputs):
    inputs = [word for word in words if type(word) == "File" and word not in outputs]
    run_python(ctx, ctx.attr._share, [ctx.actions.args().add_all(words)], inputs, outputs, "CudaShare")

def _around_optimizer(ctx, when, digests, sources, outputs):
    """The oldest of a group keeps its own file, and so waits for no other."""
    oldest = digests.keys()[0]
    ctx.actions.symlink(output = outputs[oldest], target_file = sources[oldest])
    if len(digests) > 1:
        rows = [[code_of("sm", each), digest, sources[each], "" if each == oldest else outputs[each]] for each, digest in digests.items()]
        _share(ctx, [when] + [word for row in rows for word in row], outputs.values()[1:])

def _inputs(ctx, step, group, sources, plans, unequal):
    """Returns what the front end gets for each of some related architectures."""
    oldest, others = group[0], group[1:]
    inputs = {each: step(each).file(".input.ii") for each in group}
    candidates = step(oldest).file(".candidates")
    pairs = [word for each in others for word in (code_of("sm", each), sources[each])]
    step(oldest).run(ctx.attr._mark, "CudaMark", "Comparing", [plans[oldest], sources[oldest]] + pairs, [inputs[oldest], candidates])
    rows = [word for each in others for word in (code_of("sm", each), sources[each], inputs[each])]
    _share(ctx, ["sources", candidates, unequal[oldest]] + rows, inputs.values()[1:])
    return inputs

def compile_in_stages(ctx, step, front_end, sources, plans, rdc):
    """Declares the actions that turn preprocessed files into PTX.

    Args:
        ctx: The context of a rule with REUSE_ATTRS.
        step: Gives for an architecture a struct that declares a `file` and can `run` a phase.
        front_end: Declares cicc's front end for an architecture, an input and an output, and returns its stub.
        sources: The preprocessed file for each architecture, from old to new.
        plans: The optimizer's plan for each.
        rdc: Whether the code is relocatable, and so is not pruned.

    Returns:
        A struct: the `ptx` for each, and the newest one's `stub`.
    """
    results, stub = {}, None

    # Older toolkits keep every variable.
    prunes_marks = not rdc and [int(part) for part in toolkit_of(ctx).version.split(".")] >= [12, 4]
    for group in related_groups(sources.keys()):
        code, pruned, digests, unequal, reached, optimized, ptx = [
            {each: step(each).file(ending) for each in group}
            for ending in (".code", ".pruned", ".digest", ".unequal", ".reached", ".optimized", ".ptx")
        ]
        llvm = ctx.files._old_llvm if number_of(group[0]) < _NEW else ctx.files._new_llvm
        shares_front_end = llvm and len(group) > 1 and prunes_marks
        inputs = _inputs(ctx, step, group, sources, plans, unequal) if shares_front_end else sources
        stubs = [front_end(each, inputs[each], code[each]) for each in group]
        for each in group:
            step(each).run(ctx.attr._prune, "CudaPrune", "Pruning", [plans[each], (llvm or [""])[0], code[each]], [pruned[each], digests[each], unequal[each]])
            step(each).run(ctx.attr._optimize, "CudaOptimize", "Optimizing", [plans[each], reached[each]], [optimized[each]], toolkit_of(ctx).cicc_files)
        _around_optimizer(ctx, "before", digests, pruned, reached)
        _around_optimizer(ctx, "after", digests, optimized, ptx)
        results |= ptx
        if group[-1] == sources.keys()[-1]:
            stub = step(group[-1]).file(".shared.stub") if shares_front_end else stubs[-1]
            if shares_front_end:
                _share(ctx, ["stub", stubs[0], stubs[-1], stub], [stub])
    return struct(ptx = results, stub = stub)
