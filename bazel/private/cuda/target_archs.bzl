"""The GPU code of one target: the build's list, extended and limited by its attributes."""

load("//bazel/flags:archs.bzl", "architecture_of", "code_of", "sorted_codes")

def number_of(architecture):
    """Returns 90 for `9.0` and `9.0a`."""
    return int(architecture.rstrip("af+").replace(".", ""))

def _is_wanted(architecture, limits):
    return not limits or any([
        number_of(architecture) >= number_of(limit) if limit.endswith("+") else architecture == limit
        for limit in limits
    ])

def _is_architecture(text):
    major, _, minor = text.rstrip("af").partition(".")
    return major.isdigit() and minor.isdigit()

def target_codes(codes, limits, extras, supported):
    """Returns the codes that a target is compiled to.

    Args:
        codes: The build's codes.
        limits: The target's `archs`.
        extras: The target's `extra_archs`.
        supported: The toolkit's architectures, from old to new.

    Returns:
        Sorted codes. A target whose limits leave none gets its oldest, so that it still links.
    """
    for text in [limit.removesuffix("+") for limit in limits] + extras.keys() + extras.values():
        if not _is_architecture(text):
            fail("%r in archs or extra_archs is not an architecture. Write \"9.0\" or \"9.0a\", or in archs \"8.0+\" for 8.0 and newer." % text)
    added = [code_of("sm", extra) for base, extra in extras.items() if code_of("sm", base) in codes and extra in supported]
    kept = [code for code in codes + added if _is_wanted(architecture_of(code), limits)]
    if kept:
        return sorted_codes(kept)
    possible = [architecture for architecture in supported if _is_wanted(architecture, limits)]
    if not possible:
        fail("archs = %r names nothing that this CUDA compiles for (%s). Choose another CUDA with --config." % (limits, " ".join(supported)))
    return [code_of("sm", possible[0])]
