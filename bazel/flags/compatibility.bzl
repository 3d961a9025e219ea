"""How a CUDA version is named, and which CUDA versions and Pythons go with a torch.

Python runs this file too (tools/rules_torch/pins/starlark.py), so it loads nothing.
"""

# These builds have another C++ ABI than PyPI's build of the same version.
_OTHER_ABI = ["2.6.0+cu126"]

def cuda_config(text):
    """Reads a CUDA version as people type it.

    Args:
        text: Such as `13.0`, `cu130` or `13`, which is what YAML makes of 13.0.

    Returns:
        Its config, such as `cu130`. Any other text, such as `cpu`, comes back in lower case.
    """
    text = text.strip().lower()
    number = text.removeprefix("cu")
    major, minor = number[:2], (number[2:] or "0").removeprefix(".")
    return "cu" + major + minor if len(major) == 2 and major.isdigit() and minor.isdigit() else text

def cuda_version(config):
    """Returns `13.0` for `cu130`."""
    return config[2:4] + "." + config[4:]

def same_major(config, other):
    """Whether two configs are of one major CUDA version, or both `cpu`."""
    return config[:4] == other[:4]

def has_cuda(config, suffix, bundles):
    """Whether `bundles`, the names of the locks, have a CUDA version for the platform with that suffix."""
    return config == "cpu" or not suffix or config + "-cudart" + suffix in bundles

def built_with(facts):
    """Returns the config of the CUDA version that a torch was built with, from its lock's facts."""
    return cuda_config(facts.get("cuda") or "cpu")

def other_build(torch, pin, cuda):
    """Says which build on PyTorch's own index a CUDA version needs in place of PyPI's.

    Args:
        torch: A value of `--torch`. One with a dash names a build itself.
        pin: Its lock.
        cuda: A config.

    Returns:
        A version such as `2.13.0+cu126`, or an empty string.
    """
    version = pin.version + "+" + cuda
    goes = same_major(cuda, built_with(pin.facts)) and version not in _OTHER_ABI
    return "" if goes or cuda == "cpu" or "-" in torch else version

def build_for(torch, pins, cuda):
    """Returns the name of the build of a torch that goes with a CUDA config, if `pins` has it by name, else `torch`."""
    version = other_build(torch, pins[torch], cuda) if torch in pins else ""
    return ([name for name, pin in pins.items() if pin.version == version] + [torch])[0]

def objection(torch, pin, cuda, python):
    """Says why no extension can be built for a torch.

    Args:
        torch: Its value of `--torch`.
        pin: Its lock.
        cuda: A config.
        python: A version, or an empty string for any.

    Returns:
        The reason, or None.
    """
    facts = pin.facts
    other = other_build(torch, pin, cuda)
    if other in _OTHER_ABI:
        return "torch %s has another C++ ABI than torch %s, which is not pinned" % (torch, other)
    if cuda != "cpu" and not same_major(cuda, built_with(facts)):
        return "torch %s is built for %s, which does not go with %s" % (torch, built_with(facts), cuda)
    if python and python not in facts.get("pythons", [python]):
        return "torch %s has no wheel for Python %s, only %s" % (torch, python, ", ".join(facts["pythons"]))
    return None
