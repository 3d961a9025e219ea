"""Install the canary with the libraries that it requires, taken from the store."""

import email
import re
import zipfile

from packaging.requirements import Requirement

from rules_torch.pins import lock
from support import ROOT, consumers
from support.packages import tree

WHEEL = "//examples/canary:wheel"


def requirements(wheel, exclusions=False):
    """Those that exclude builds of a torch, or else all others."""
    with zipfile.ZipFile(wheel) as files:
        (name,) = (name for name in files.namelist() if name.endswith(".dist-info/METADATA"))
        lines = email.message_from_bytes(files.read(name)).get_all("Requires-Dist", [])
    return [line for line in lines if line.startswith("torch!=") == exclusions]


def _bundle_of(requirement):
    for path in sorted(ROOT.glob("third_party/locks/*.json")):
        for package in lock.read(path).packages:
            same = package.name == requirement.name and package.version in requirement.specifier
            if same and not path.stem.endswith("-windows"):
                return path.stem
    raise AssertionError(f"no lock has {requirement}")


def install(wheel, folder, python="3.12"):
    """Return the interpreter of a new environment with the wheel and only what it requires."""
    interpreter = consumers.environment(folder, python)
    consumers.pip_install(interpreter, "--no-index", "--no-deps", wheel)
    for requirement in map(Requirement, requirements(wheel)):
        if requirement.marker.evaluate():
            source = tree(_bundle_of(requirement))
            target = (
                folder
                if requirement.name == "mkl"
                else folder / f"lib/python{python}/site-packages"
            )
            for library in source.glob("**/lib/*.so*"):
                link = target / library.relative_to(source)
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(library)
    return interpreter


def report(output):
    """From each library to its version and outcome, as `python -m canary` prints them."""
    rows = re.findall(r"^(\w+) +(\S+) +(.+?)\r?$", output, re.MULTILINE)
    return {name: (version, outcome) for name, version, outcome in rows}
