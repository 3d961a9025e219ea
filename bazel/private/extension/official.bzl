"""Chooses an official torch, and the flags that an extension of it must be built with."""

load("//bazel/flags:archs.bzl", "parse_archs")
load("//bazel/flags:values.bzl", "ARCH_CONFIGS", "CUDA", "TORCHES")

def _major(version):
    return version.partition(".")[0]

def _oldest_first(torches):
    return sorted(torches, key = lambda series: [int(number) for number in series.split(".")])

def _fits(series, cuda):
    return cuda == "cpu" or _major(TORCHES[series].facts["cuda"]) == _major(CUDA[cuda]["cuda"])

def _describe(series):
    return "torch %s (CUDA %s)" % (TORCHES[series].version, TORCHES[series].facts["cuda"])

def choose(torch, cuda):
    """Returns the series of the official torch that `--torch` and the CUDA config mean.

    Args:
        torch: The value of `--torch`, other than `source`.
        cuda: `cpu`, or a CUDA config.

    Returns:
        A struct of `series`, and of `error`, a message or None.
    """
    fitting = [series for series in _oldest_first(TORCHES) if _fits(series, cuda)]
    if torch == "official" and fitting:
        return struct(series = fitting[0], error = None)
    if torch in fitting:
        return struct(series = torch, error = None)
    fixes = ["--torch=" + series for series in fitting] + ["--torch=source"]
    fixes += ["--config=" + config for config in CUDA if torch in TORCHES and _fits(torch, config)]
    return struct(series = None, error = "--config=%s compiles with CUDA %s, which does not go with %s. Use %s." % (
        cuda,
        CUDA[cuda]["cuda"],
        " or ".join([_describe(series) for series in ([torch] if torch in TORCHES else TORCHES)]),
        " or ".join(fixes),
    ))

def _flag(name):
    return str(Label("//bazel/flags:" + name))

_ARCH_FLAGS = ["cuda_archs"] + ["sm" + arch for arch in ARCH_CONFIGS]

_SET = ["cuda_archs", "cxx11_abi", "torch"]

def settings_for_torch(flags):
    """Returns the flags with the torch's C++ ABI, and its architectures if none are given.

    Args:
        flags: The values of our flags, by name.

    Returns:
        A struct of the new `flags`, and of `error`, a message or None.
    """

    # The flags themselves report a value that they do not know.
    if flags["torch"] not in ["official"] + TORCHES.keys() or flags["cuda"] not in ["cpu"] + CUDA.keys():
        return struct(flags = flags, error = None)
    chosen = choose(flags["torch"], flags["cuda"])
    if chosen.error:
        return struct(flags = flags, error = chosen.error)
    facts = TORCHES[chosen.series].facts
    if facts["cxx11_abi"] and not flags["cxx11_abi"]:
        return struct(flags = flags, error = "--cxx11_abi=false asks for the old C++ ABI, but %s has the C++11 ABI. Leave out that flag and --config=manylinux2014, or use --torch=source." % _describe(chosen.series))
    changes = {"cxx11_abi": facts["cxx11_abi"], "torch": chosen.series}
    if flags["cuda"] != "cpu" and not any([flags[name] for name in _ARCH_FLAGS]):
        error = parse_archs(facts["archs"], flags["cuda"], CUDA).error
        if error:
            return struct(flags = flags, error = "%s is built for %s. %s Or choose some with --cuda_archs." % (_describe(chosen.series), facts["archs"], error))
        changes["cuda_archs"] = facts["archs"]
    return struct(flags = flags | changes, error = None)

_READ = ["cuda", "cxx11_abi", "torch"] + _ARCH_FLAGS

def _for_torch_impl(settings, _attributes):
    result = settings_for_torch({name: settings[_flag(name)] for name in _READ})
    if result.error:
        fail(result.error)
    return {_flag(name): result.flags[name] for name in _SET}

# With `--torch=source` it changes nothing, so the extension shares PyTorch's own objects.
for_torch = transition(
    implementation = _for_torch_impl,
    inputs = [_flag(name) for name in _READ],
    outputs = [_flag(name) for name in _SET],
)
