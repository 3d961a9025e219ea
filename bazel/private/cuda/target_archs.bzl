"""The GPU code of one target: the build's list, extended and limited by its attributes."""

load("//bazel/flags:archs.bzl", "architecture_of", "code_of", "sorted_codes")

visibility(["//bazel/...", "//tests/..."])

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

def _serves(limit, architecture):
    """Whether machine code for `limit` runs on the GPUs of an architecture."""
    if limit.endswith("a"):
        return number_of(limit) == number_of(architecture)
    return number_of(limit) // 10 == number_of(architecture) // 10 and number_of(limit) <= number_of(architecture)

def _stand_ins(codes, kept, limits, supported):
    """Returns the nearest limit for each GPU of the build that `kept` has no machine code for."""
    exact = [limit for limit in limits if limit in supported]
    found = []
    for architecture in [architecture_of(code) for code in codes if code.startswith("sm_")]:
        fitting = sorted([limit for limit in exact if _serves(limit, architecture)], key = number_of)
        if fitting and not any([number_of(architecture_of(code)) == number_of(architecture) for code in kept if code.startswith("sm_")]):
            found.append(code_of("sm", fitting[-1]))
    return found

def arch_list_macro(limits, extras, supported):
    """Returns a target's `__CUDA_ARCH_LIST__`: all that it could be built for, so that the build's list keys no compile.

    CUB and Thrust name their namespace after it. Targets whose code can differ must get different
    values, or the linker would merge their kernels.

    Args:
        limits: The target's `archs`.
        extras: The target's `extra_archs`.
        supported: The toolkit's architectures.

    Returns:
        Such as `800,900`. An extra architecture of another generation stands twice.
    """
    numbers = {number_of(each): None for each in supported if _is_wanted(each, limits)}
    added = {number_of(extra): None for base, extra in extras.items() if number_of(extra) != number_of(base)}
    return ",".join([str(number * 10) for number in sorted(list(numbers) + [each for each in added if each in numbers])])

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
    kept += _stand_ins(codes, kept, limits, supported)
    if kept:
        return sorted_codes(kept)
    possible = [architecture for architecture in supported if _is_wanted(architecture, limits)]
    if not possible:
        fail("archs = %r names nothing that this CUDA compiles for (%s). Choose another CUDA with --config." % (limits, " ".join(supported)))
    return [code_of("sm", possible[0])]
