"""Chooses a torch wheel, and the flags that an extension of it must be built with."""

load("//bazel/flags:archs.bzl", "parse_archs")
load("//bazel/flags:compatibility.bzl", "build_for", "cuda_config", "objection", "other_build")
load("//bazel/flags:values.bzl", "ARCH_CONFIGS", "CUDA", "PYTHONS", "TORCHES", "cuda_refusal", "torches_of")
load("//bazel/platforms:table.bzl", "PLATFORMS")

visibility(["//bazel/...", "//tests/..."])

def numbers(version):
    """Returns `[2, 13]` for `2.13.0+cu126`."""
    return [int(number) for number in version.split(".")[:2]]

def _describe(pin):
    return "torch %s (%s)" % (pin.version, "CUDA " + pin.facts["cuda"] if pin.facts["cuda"] else "no CUDA")

def _objection(name, pin, wanted):
    """Returns why a torch does not go with what is wanted, and the flags that would, or None."""
    if not all([fact in pin.facts for fact in ("archs", "cuda", "cxx11_abi", "pybind11")]):
        return "The lock %s has no facts of its wheel." % pin.name, ["`bump --sync` to write it again"]
    why = objection(name, pin, wanted.cuda, "")
    if why:
        # `bump --add-torch` pins only x86-64 builds.
        other = other_build(name, pin, wanted.cuda) if name in TORCHES and pin == TORCHES[name] else ""
        advice = " If PyTorch publishes %s, pin it with `rules-torch bump --add-torch %s`." % (other, other) if other else ""
        return why + "." + advice, ["--config=" + each for each in CUDA.keys() + ["cpu"] if not objection(name, pin, each, "")]
    why = objection(name, pin, "cpu", wanted.python)
    if why:
        return why + ".", ["--python=" + each for each in PYTHONS if not objection(name, pin, "cpu", each)]
    if wanted.oldest and numbers(pin.version) < numbers(wanted.oldest):
        return "The extension uses the stable ABI of torch %s, which torch %s lacks." % (wanted.oldest, pin.version), []
    return None

def choose(torch, platform, wanted):
    """Returns the torch wheel that `--torch` means.

    Args:
        torch: The value of `--torch`, other than `source`.
        platform: A key of PLATFORMS.
        wanted: A struct of `cuda`, a config; and of `python` and `oldest`, a torch series, or None.

    Returns:
        A struct of its `name` and `pin`, and of `error`, a message or None.
    """
    torches = torches_of(platform)
    if not torches:
        return struct(error = "There is no torch to build an extension against for %s: its wheels need MSVC. Leave out --config=%s." % (platform, PLATFORMS[platform].config))
    fitting = [name for name, pin in torches.items() if not _objection(name, pin, wanted)]
    official = [name for name in fitting if name.replace(".", "").isdigit()]
    name = build_for((official + torches.keys())[0] if torch == "official" else torch, torches, wanted.cuda)
    if name in fitting:
        return struct(error = None, name = name, pin = torches[name])
    cause, fixes = _objection(name, torches[name], wanted) if name in torches else ("torch %s has no lock for %s." % (name, platform), [])
    return struct(error = "%s Use %s." % (cause, " or ".join(fixes + ["--torch=" + each for each in fitting + ["source"]])))

def flag(name):
    """Returns the label of one of our flags, as a transition names it."""
    return str(Label("//bazel/flags:" + name))

_ARCH_FLAGS = ["cuda_archs"] + ["sm" + arch for arch in ARCH_CONFIGS]

_SET = ["cuda_archs", "cudart", "cxx11_abi", "cxx_standard", "python", "torch"]

def settings_for_torch(flags, platform = "linux_x86_64", stable_abi = "", limited_api = ""):
    """Returns the flags with the torch's C++ ABI and standard, and its architectures if none are given.

    Args:
        flags: The values of our flags, by name.
        platform: A key of PLATFORMS.
        stable_abi: That argument of `torch_extension`.
        limited_api: Likewise.

    Returns:
        A struct of the new `flags`, and of `error`, a message or None.
    """
    flags = flags | {"cuda": cuda_config(flags["cuda"])}

    # The flags themselves report a value that they do not know.
    is_known = flags["torch"] in ["official"] + TORCHES.keys() and flags["cuda"] in ["cpu"] + CUDA.keys() and flags["python"] in PYTHONS
    refusal = cuda_refusal(flags["cuda"], platform)
    if refusal or not is_known:
        return struct(flags = flags, error = refusal)
    chosen = choose(flags["torch"], platform, struct(cuda = flags["cuda"], oldest = stable_abi, python = None if limited_api else flags["python"]))
    if chosen.error:
        return struct(flags = flags, error = chosen.error)
    facts = chosen.pin.facts
    if facts["cxx11_abi"] and not flags["cxx11_abi"]:
        return struct(flags = flags, error = "--cxx11_abi=false asks for the old C++ ABI, but %s has the C++11 ABI. Leave out that flag and --config=manylinux2014, or use --torch=source." % _describe(chosen.pin))
    changes = {"cxx11_abi": facts["cxx11_abi"], "cxx_standard": facts.get("cxx_standard", "17"), "torch": chosen.name}

    # One wheel serves every Python, so it must not depend on which is asked for.
    if limited_api and platform == "linux_x86_64":
        changes["python"] = limited_api

    # Later torches bring another CUDA runtime.
    if stable_abi and flags["cudart"] == "shared":
        changes["cudart"] = "static"
    if flags["cuda"] != "cpu" and not any([flags[name] for name in _ARCH_FLAGS]):
        error = parse_archs(facts["archs"], flags["cuda"], CUDA).error
        if error:
            return struct(flags = flags, error = "%s is built for %s. %s Or choose some with --cuda_archs." % (_describe(chosen.pin), facts["archs"], error))
        changes["cuda_archs"] = facts["archs"]
    return struct(flags = flags | changes, error = None)

_READ = ["cuda"] + _SET + _ARCH_FLAGS[1:]

def _for_torch_impl(settings, attributes):
    result = settings_for_torch({name: settings[flag(name)] for name in _READ}, attributes.platform, attributes.stable_abi, attributes.limited_api)
    if result.error:
        fail(result.error)
    return {flag(name): result.flags[name] for name in _SET}

# With `--torch=source` it changes nothing, so the extension shares PyTorch's own objects.
for_torch = transition(
    implementation = _for_torch_impl,
    inputs = [flag(name) for name in _READ],
    outputs = [flag(name) for name in _SET],
)
