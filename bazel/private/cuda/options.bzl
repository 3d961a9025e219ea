"""Takes out of a target's nvcc flags those that decide which actions there are."""

load("//bazel/private/cc:expand.bzl", "expand_flags")

visibility(["//bazel/...", "//tests/..."])

_ARCHITECTURE = ["--generate-code", "--gpu-architecture", "--gpu-code", "-arch", "-code", "-gencode"]
_RDC = ["--relocatable-device-code", "-rdc"]

# Bazel runs the architectures side by side already.
_THREADS = ["--threads", "-t"]

LTO_FLAGS = ["--dlink-time-opt", "--lto", "-dlto", "-lto"]

def nvcc_options(ctx):
    """Reads the `copts` of a CUDA rule.

    Args:
        ctx: The rule context.

    Returns:
        A struct: whether they ask for relocatable code (`rdc`) and link-time optimization (`lto`),
        and the other `flags`.
    """
    typed = expand_flags(ctx, "copts")
    flags, rdc, lto, is_value = [], False, False, False
    for flag, following in zip(typed, typed[1:] + [""]):
        name, equals, value = flag.partition("=")
        if is_value:
            is_value = False
        elif name in _ARCHITECTURE:
            fail("%s has %s in its nvcc flags, but the build chooses the architectures. Remove it, and use --cuda_archs, or the target's `archs` and `extra_archs`." % (ctx.label, flag))
        elif name in _RDC + _THREADS:
            is_value = not equals
            rdc = (value or following) == "true" if name in _RDC else rdc
        elif flag in ("--device-c", "-dc"):
            rdc = True
        elif flag in LTO_FLAGS:
            lto = True
        elif not (flag.startswith("-t") and flag[2:].isdigit()):
            flags.append(flag)
    return struct(flags = flags, lto = lto, rdc = rdc or lto)
