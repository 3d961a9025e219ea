"""`@rules_torch_pins`: the locks as Starlark data, and the way to each pinned repository."""

load(":locks.bzl", "pin_of", "read_locks", "repository_name")
load(":static_cudnn.bzl", "STATIC_CUDNN")

def _pins_hub_impl(ctx):
    locks = read_locks(ctx, ctx.workspace_root, ctx.attr.locks)
    ctx.file("BUILD.bazel", "", executable = False)
    ctx.template(
        "pins.bzl",
        Label(":pins.bzl.tpl"),
        {
            "%{pins}": repr({name: pin_of(name, lock) for name, lock in locks.items()}),
            "%{repositories}": repr({name: repository_name(name) for name in locks.keys() + [STATIC_CUDNN]}),
        },
        executable = False,
    )
    ctx.template("setup.bzl", Label(":setup.bzl.tpl"), {"%{locks}": repr(locks)}, executable = False)

pins_hub = repository_rule(
    doc = "Reads the lock files.",
    implementation = _pins_hub_impl,
    attrs = {"locks": attr.string(doc = "The main workspace's own lock folder.")},
)
