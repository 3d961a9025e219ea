"""`@rules_torch_pins`: the locks as Starlark data, and the way to each pinned repository."""

load("//bazel/base:repository_names.bzl", "repository_name")
load(":locks.bzl", "HEADERS", "has_headers_apart", "pin_of", "read_locks")
load(":static_cudnn.bzl", "STATIC_CUDNN")

visibility(["//bazel/...", "//tests/..."])

def _pins_hub_impl(ctx):
    locks = read_locks(ctx, ctx.workspace_root, ctx.attr.locks)
    apart = [name + HEADERS for name, lock in locks.items() if has_headers_apart(lock)]

    # Where Bazel looks for the machine's compiler, the `cc_*` and `py_*` rules are not ours to serve.
    is_hermetic = ctx.getenv("BAZEL_DO_NOT_DETECT_CPP_TOOLCHAIN") == "1"
    ctx.template("BUILD.bazel", Label(":BUILD.tpl"), {"%{is_hermetic}": repr(is_hermetic)}, executable = False)
    ctx.template(
        "pins.bzl",
        Label(":pins.bzl.tpl"),
        {
            "%{pins}": repr({name: pin_of(name, lock) for name, lock in locks.items()}),
            "%{repositories}": repr({name: repository_name(name) for name in locks.keys() + apart + [STATIC_CUDNN]}),
        },
        executable = False,
    )
    ctx.template("setup.bzl", Label(":setup.bzl.tpl"), {"%{locks}": repr(locks)}, executable = False)

pins_hub = repository_rule(
    doc = "Reads the lock files.",
    implementation = _pins_hub_impl,
    attrs = {"locks": attr.string(doc = "The main workspace's own lock folder.")},
)
