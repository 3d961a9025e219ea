"""Reads lists of GPU architectures as people type them.

An *architecture* is written `9.0` or `9.0a`. A *code* is `sm_90` for its machine code, or
`compute_90` for its PTX.

Python runs this file too (tools/rules_torch/pins/starlark.py), so it loads nothing.
"""

_NAMES = {
    "ada": "8.9+ptx",
    "ampere": "8.0 8.6+ptx",
    "ampere+tegra": "8.7",
    "blackwell": "10.0 12.0+ptx",
    "blackwell+tegra": "11.0",
    "hopper": "9.0+ptx",
    "kepler": "3.5+ptx",
    "kepler+tesla": "3.7",
    "maxwell": "5.0 5.2+ptx",
    "maxwell+tegra": "5.3",
    "pascal": "6.0 6.1+ptx",
    "turing": "7.5+ptx",
    "volta": "7.0+ptx",
    "volta+tegra": "7.2",
}

# cicc's optimizer treats those of one list alike, as `bump --test-kernel-reuse` tests.
_RELATED = [["8.0", "8.6", "8.7", "8.8", "8.9", "9.0"], ["10.0", "12.0"]]

_DETECTED = ["auto", "native"]

# Below this, a number with no dot is a major version: YAML turns 12.0 into 12.
_SMALLEST_COMPACT = 20

def _number_and_suffix(text):
    return (text[:-1], text[-1]) if text.endswith(("a", "f")) else (text, "")

def _architecture(text):
    """Returns the architecture that `9.0`, `90`, `9` or `90a` means, or None."""
    number, suffix = _number_and_suffix(text)
    major, dot, minor = number.partition(".")
    if not major.isdigit() or (dot and not minor.isdigit()):
        return None
    if not dot:
        major, minor = (major, "0") if int(major) < _SMALLEST_COMPACT else (major[:-1], major[-1])
    return "%d.%s%s" % (int(major), minor, suffix)

def _entry(word):
    """Returns the architecture and kinds of code that one word means."""
    kinds = ["sm"]
    if word.endswith("+ptx"):
        word, kinds = word.removesuffix("+ptx"), ["sm", "compute"]
    elif word.endswith("-virtual") or word.startswith("compute"):
        word, kinds = word.removesuffix("-virtual").removeprefix("compute"), ["compute"]
    return _architecture(word.removesuffix("-real").removeprefix("sm").removeprefix("_")), kinds

def code_of(kind, architecture):
    """Returns `sm_90a` for `sm` and `9.0a`."""
    return "%s_%s" % (kind, architecture.replace(".", ""))

def architecture_of(code):
    """Returns `9.0a` for `sm_90a` or `compute_90a`."""
    return _architecture(code.partition("_")[2])

def _order(code):
    kind, _, rest = code.partition("_")
    number, suffix = _number_and_suffix(rest)
    return (kind != "sm", int(number), suffix)

def sorted_codes(codes):
    """Returns each code once: machine code before PTX, and old before new."""
    return sorted({code: None for code in codes}, key = _order)

def architectures_of(codes):
    """Returns the architectures that codes are compiled for, from old to new."""
    return [architecture_of(code) for code in sorted_codes([code_of("sm", architecture_of(code)) for code in codes])]

def related_groups(architectures):
    """Returns the architectures in groups that one run of the optimizer can serve."""
    oldest = {each: related[0] for related in _RELATED for each in related}
    groups = {oldest.get(each.rstrip("af"), each): None for each in architectures}
    return [[each for each in architectures if oldest.get(each.rstrip("af"), each) == group] for group in groups]

def torch_list(codes):
    """Returns codes as the entries of `TORCH_CUDA_ARCH_LIST`."""
    return [each + ("+PTX" if code_of("compute", each) in codes else "") for each in architectures_of(codes)]

def _decimal_comma(word):
    pieces = word.split(",")
    for major, minor in zip(pieces, pieces[1:]):
        if major.isdigit() and int(major) < _SMALLEST_COMPACT and minor[:1].isdigit() and minor[1:2] in ("", "a", "f", "+"):
            return "%s,%s could be one architecture or two. Write %s.%s for one, or separate two with a semicolon." % (major, minor, major, minor)
    return None

def _unsupported(typed, architecture, config, toolkits):
    others = [name for name, facts in toolkits.items() if architecture in facts["archs"]]
    return "CUDA %s cannot compile for %s. %s--cuda=%s takes: %s." % (
        toolkits[config]["cuda"],
        typed if typed == architecture else "%s (%s)" % (typed, architecture),
        "Use --cuda=%s, or leave it out. " % " or --cuda=".join(others) if others else "",
        config,
        " ".join(toolkits[config]["archs"]),
    )

def _failure(error):
    return struct(codes = [], error = error)

def parse_archs(text, config, toolkits):
    """Reads an architecture list, and checks it against a CUDA version.

    Args:
        text: The list, in the syntax of `TORCH_CUDA_ARCH_LIST` or of CMake.
        config: The CUDA config, such as `cu121`, or None to take any architecture.
        toolkits: The facts of every CUDA config.

    Returns:
        A struct of sorted `codes`, and of `error`, a message or None.
    """
    for separator in (";", "\"", "'", "\t", "\r", "\n", "\302\240"):
        text = text.replace(separator, " ")
    for word in text.split(" "):
        if _decimal_comma(word):
            return _failure(_decimal_comma(word))

    codes = []
    for typed in [word for word in text.replace(",", " ").replace(" +", "+").split(" ") if word]:
        if typed.lower() in _DETECTED:
            return _failure("%s would make the build depend on this machine's GPU. `rules-torch doctor` prints the flag for it." % typed)
        for word in _NAMES.get(typed.lower(), typed.lower()).split(" "):
            architecture, kinds = _entry(word)
            if not architecture:
                return _failure("%s is not a GPU architecture. Write a list such as \"8.0;9.0+PTX\", or one of: %s." % (typed, ", ".join(_NAMES)))
            if config and architecture not in toolkits[config]["archs"]:
                return _failure(_unsupported(typed, architecture, config, toolkits))
            codes += [code_of(kind, architecture) for kind in kinds]
    for code in codes:
        if code.startswith("sm_") and code + "f" in codes:
            return _failure("{0} and {0}f are the same machine code to nvcc, which refuses to build both. Keep one.".format(architecture_of(code)))
    return struct(codes = sorted_codes(codes), error = None)
