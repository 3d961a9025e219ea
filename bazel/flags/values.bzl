"""The values that the flags take. Most follow from the locks."""

load("@rules_torch_pins//:pins.bzl", "PINS", "pinned")
load("//bazel/platforms:table.bzl", "PLATFORMS")
load(":compatibility.bzl", "has_cuda")

# The facts of each CUDA config, such as `cu121`.
CUDA = {name.removesuffix("-toolkit"): pin.facts for name, pin in PINS.items() if name.endswith("-toolkit")}

# CPU builds share their objects with every CUDA version that takes this one too.
DEFAULT_GCC = "gcc-11"

# The values of `--gcc` that choose another, for x86-64 Linux.
GCCS = [name.removeprefix("gcc-") for name in PINS if name.startswith("gcc-") and name.count("-") == 1]

PYTHONS = [name.removeprefix("python-") for name in PINS if name.startswith("python-3.") and name.count("-") == 1]

def _oldest_first(name):
    return [int(number) for number in PINS[name].version.partition("+")[0].split(".")[:2]], name

def torches_of(platform):
    """Lists the torch wheels of a platform.

    Args:
        platform: A key of PLATFORMS.

    Returns:
        Their pins, oldest first, by their value of `--torch`.
    """
    suffixes = {name: [row.suffix for row in PLATFORMS.values() if name.endswith(row.suffix)] for name in PINS if name.startswith("torch-")}
    suffix = PLATFORMS[platform].suffix
    names = sorted([name for name, found in suffixes.items() if max(found) == suffix], key = _oldest_first)
    return {name.removeprefix("torch-").removesuffix(suffix): PINS[name] for name in names}

TORCHES = torches_of("linux_x86_64")

MANYLINUX = ["2_28", "2_17"]

LINKAGES = ["shared", "static", "bundled", "off"]

DEFAULT_LINKAGE = {"cudart": "shared", "cudnn": "shared", "mkl": "static", "nccl": "shared"}

# Each has a `--config=smNN`.
ARCH_CONFIGS = ["50", "60", "61", "70", "75", "80", "86", "87", "89", "90", "90a", "100", "120"]

def by_cuda(value_of, cpu):
    """Returns a `select` of `value_of(config)` for each CUDA config, and of `cpu` without CUDA."""
    return select({Label(":cuda_" + config): value_of(config) for config in CUDA} | {Label(":cuda_cpu"): cpu})

def cuda_refusal(config, platform):
    """Says why a CUDA version cannot work with a platform.

    Args:
        config: Such as `cu130`, or `cpu`.
        platform: A key of PLATFORMS.

    Returns:
        The message, or None.
    """
    row = PLATFORMS[platform]
    if has_cuda(config, row.suffix, PINS):
        return None
    usable = ["--config=" + each for each in CUDA.keys() + ["cpu"] if has_cuda(each, row.suffix, PINS)]
    return "--config=%s cannot work with --config=%s: %s. Use %s." % (config, row.config, row.no_cuda, " or ".join(usable))

def pinned_for_cuda(part, target):
    """Returns a `select` of a target in the chosen CUDA's bundle, such as `cu121-PART`."""
    return by_cuda(lambda config: pinned("%s-%s" % (config, part), target), cpu = Label(":needs_cuda"))

def cudas_with(part):
    """Returns the CUDA configs that have a lock of this part."""
    return [config for config in CUDA if "%s-%s" % (config, part) in PINS]

def pythons_of(platform):
    """Returns the Pythons that a platform has a lock for."""
    return [version for version in PYTHONS if "python-" + version + PLATFORMS[platform].suffix in PINS]

def pinned_for_python(target, platform = "linux_x86_64"):
    """Returns a `select` of a target in the chosen Python's bundle. The variant refuses one with no lock."""
    return select({
        Label(":python_" + version): pinned("python-" + version + PLATFORMS[platform].suffix, target) if version in pythons_of(platform) else Label(":variant")
        for version in PYTHONS
    })

def requires_cuda():
    """Returns a `target_compatible_with` value that makes `//...` skip a target without CUDA."""
    return by_cuda(lambda _: [], cpu = [Label("@platforms//:incompatible")])
