"""Runs pytest against a built wheel."""

load("@rules_torch_pins//:pins.bzl", "PINS")
load("//bazel/base:providers.bzl", "VariantInfo")
load("//bazel/base/python:program.bzl", "python_program_test")
load("//bazel/flags:values.bzl", "TORCHES")
load(":official.bzl", "choose")
load(":torch_extension.bzl", "ExtensionInfo")

visibility(["//bazel/...", "//tests/..."])

# What reaching the package index and the store takes.
_INHERITED = [
    "CUDA_VISIBLE_DEVICES",
    "HOME",
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "LD_LIBRARY_PATH",
    "NETRC",
    "NO_PROXY",
    "PIP_CERT",
    "PIP_CONFIG_FILE",
    "PIP_EXTRA_INDEX_URL",
    "PIP_FIND_LINKS",
    "PIP_INDEX_URL",
    "PIP_NO_INDEX",
    "PIP_TRUSTED_HOST",
    "REQUESTS_CA_BUNDLE",
    "RULES_TORCH_CONDA_CHANNEL",
    "RULES_TORCH_HOME",
    "RULES_TORCH_MIRROR",
    "RULES_TORCH_PYTORCH_INDEX",
    "SSL_CERT_FILE",
    "UV_CONFIG_FILE",
    "UV_DEFAULT_INDEX",
    "UV_EXTRA_INDEX_URL",
    "UV_FIND_LINKS",
    "UV_INDEX",
    "UV_INDEX_STRATEGY",
    "UV_INDEX_URL",
    "UV_INSECURE_HOST",
    "UV_NO_CONFIG",
    "XDG_CONFIG_HOME",
    "http_proxy",
    "https_proxy",
    "no_proxy",
]

def _torch(ctx, python):
    """Returns the lock's facts of the torch to test beside, or None if the wheel needs none of them."""
    built = ctx.attr.wheel[ExtensionInfo] if ExtensionInfo in ctx.attr.wheel else None
    if not built or built.torch == "source":
        return None
    pin = TORCHES[built.torch]
    if built.stable_abi and ctx.attr.torch:
        if ctx.attr.torch not in TORCHES:
            fail("`torch` of %s is %r. Use one of: %s." % (ctx.label, ctx.attr.torch, ", ".join(TORCHES)))
        pin = TORCHES[ctx.attr.torch]
    elif ctx.attr.torch:
        fail("%s sets `torch`, but its wheel has no `stable_abi`, and runs only beside the torch of --torch. Remove it." % ctx.label)
    chosen = choose(pin.name.removeprefix("torch-"), "linux_x86_64", struct(cuda = "cpu", oldest = built.stable_abi, python = python))
    if chosen.error:
        fail(chosen.error)
    return {"version": pin.version, "wheel": pin.facts.get("wheels", {}).get(python)}

def _plan_impl(ctx):
    variant = ctx.attr._variant[VariantInfo]
    if variant.platform != "linux_x86_64":
        fail("%s would run a wheel for %s on this machine. Test without that platform's config." % (ctx.label, variant.platform))
    wheels = ctx.files.wheel + ctx.files.beside
    plan = ctx.actions.declare_file(ctx.label.name + ".json")
    ctx.actions.write(plan, json.encode({
        "python": variant.python,
        "python_lock": PINS["python-" + variant.python],
        "requires": ctx.attr.requires,
        "srcs": [file.short_path for file in ctx.files.srcs],
        "torch": _torch(ctx, variant.python),
        "wheels": [file.short_path for file in wheels],
    }))
    return [DefaultInfo(files = depset([plan]), runfiles = ctx.runfiles(wheels + ctx.files.srcs))]

_plan = rule(
    implementation = _plan_impl,
    attrs = {
        "beside": attr.label_list(allow_files = [".whl"]),
        "requires": attr.string_list(),
        "srcs": attr.label_list(allow_files = [".py"], allow_empty = False),
        "torch": attr.string(),
        "wheel": attr.label(allow_single_file = [".whl"], mandatory = True),
        "_variant": attr.label(default = "//bazel/flags:variant"),
    },
)

def wheel_test(name, wheel, srcs, data = [], requires = [], torch = "", args = [], tags = [], **kwargs):
    """Installs a wheel beside the chosen Python and torch, and runs pytest on it.

    Python and torch are the pinned files. pip chooses the other requirements once for each machine,
    from the configured index. So the test runs on this machine, outside the sandbox.

    ```starlark
    wheel_test(name = "test", wheel = ":wheel", srcs = glob(["tests/*.py"]))
    ```

    Args:
        name: The test's name.
        wheel: A `torch_extension` or a `wheel`.
        srcs: The tests, and any `conftest.py`. They cannot import the project's source.
        data: Other files that they read.
        requires: More requirements, such as `numpy==2.2.6`.
        torch: For a wheel with `stable_abi`: another torch to run beside than it is built against.
        args: More arguments for pytest.
        tags: The test's tags.
        **kwargs: Common attributes of tests.
    """
    _plan(
        name = name + ".plan",
        srcs = srcs,
        beside = select({Label("//bazel/flags:torch_source"): [Label("//:wheel")], "//conditions:default": []}),
        requires = requires,
        tags = ["manual"],
        testonly = True,
        torch = torch,
        wheel = wheel,
    )
    python_program_test(
        name = name,
        args = ["$(rootpath :%s.plan)" % name] + args,
        data = [name + ".plan"] + data,
        env_inherit = _INHERITED,
        imports = [],
        module = "rules_torch.commands.wheel_test",
        tags = tags + ["local", "requires-network"],
        deps = [Label("//tools/rules_torch:everything")],
        **({"size": "large"} | kwargs)
    )
