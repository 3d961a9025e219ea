"""Compares what GCC makes of a trimmed file with what it makes of the whole."""

from rules_torch.commands.check_batches import __main__ as command
from rules_torch.commands.check_batches import differences, objects

FLAGS = ["-O0", *(flag.removeprefix("--copt=") for flag in command.FLAGS if "--copt" in flag)]
FLAGS += ["-ffunction-sections", "-fdata-sections"]


def changed_symbols(whole_object, trimmed_object):
    """Those that have other code, or are lost although something outside or inside needs them."""
    whole, trimmed = objects.read(whole_object), objects.read(trimmed_object)
    used = {to for listed in trimmed.values() for _, each in listed for _, to in each.references}
    found = [name for name in whole.keys() - trimmed.keys() if name in used]
    # One symbol may stand for several private ones, of which trimming drops some.
    for each in differences.find(whole, {"": trimmed}):
        found += each.symbols
    needed = {
        name: listed
        for name, listed in whole.items()
        if listed[0][1].is_strong or "__static_initialization" in name
    }
    for each in differences.find(trimmed, {"": needed}):
        found += each.symbols
    return sorted(found)
