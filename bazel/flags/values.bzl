"""The values that the flags take. Most follow from the locks."""

load("@rules_torch_pins//:pins.bzl", "PINS")

# The facts of each CUDA config, such as `cu121`.
CUDA = {name.removesuffix("-toolkit"): pin.facts for name, pin in PINS.items() if name.endswith("-toolkit")}

PYTHONS = [name.removeprefix("python-") for name in PINS if name.startswith("python-3.") and name.count("-") == 1]

MANYLINUX = ["2_28", "2_17"]

LINKAGES = ["shared", "static", "bundled", "off"]

# Each has a `--config=smNN`.
ARCH_CONFIGS = ["50", "60", "61", "70", "75", "80", "86", "87", "89", "90", "90a", "100", "120"]

def by_cuda(value_of, cpu):
    """Returns a `select` of `value_of(config)` for each CUDA config, and of `cpu` without CUDA."""
    return select({Label(":cuda_" + config): value_of(config) for config in CUDA} | {Label(":cuda_cpu"): cpu})

def by_python(value_of):
    """Returns a `select` of `value_of(version)` for each Python."""
    return select({Label(":python_" + version): value_of(version) for version in PYTHONS})
