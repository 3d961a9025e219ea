"""Show the toolchain and versions that a build would use, and check this machine.

Give it the flags of the build, such as --config=cu121. Exits with 1 if it finds a problem.
"""

import argparse
import json
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rules_torch import errors, redact
from rules_torch.commands.doctor import gpus, machine
from rules_torch.commands.doctor.findings import Finding
from rules_torch.launcher import invoke
from rules_torch.pins.fetch import store

Resolved = Mapping[str, Any]


def resolve(flags: Sequence[str]) -> Resolved:
    """Ask Bazel, which alone knows the workspace's rc files and locks."""
    query = ["cquery", "@rules_torch//bazel/flags:summary", "--output=starlark"]
    query.append("--starlark:expr=providers(target)['FeatureFlagInfo'].value")
    command = invoke.command(*query, *flags)
    result = subprocess.run(command, cwd=invoke.workspace(), capture_output=True, text=True)
    if result.returncode or not result.stdout.strip():
        lines = result.stderr.splitlines()
        causes = [line for line in lines if line.startswith("Error in ")] or lines[-5:]
        raise errors.Error("\n".join(dict.fromkeys(causes)).removeprefix("Error in fail: "))
    resolved: Resolved = json.loads(result.stdout)
    return resolved


def describe(resolved: Resolved) -> Iterator[Finding]:
    """The variant, and the versions that it selects."""
    variant, versions = resolved["variant"], resolved["versions"]
    yield Finding("platform", f"{variant['platform']}, manylinux_{variant['manylinux']}")
    yield Finding("C++ ABI", "C++11" if variant["cxx11_abi"] else "old")
    yield Finding(
        "build", "debug" if variant["debug"] else "quick" if variant["quick"] else "release"
    )
    yield Finding("distributed", "on" if variant["distributed"] else "off")
    if variant["archs"]:
        yield Finding("architectures", " ".join(variant["archs"]))
    for name, version in versions.items():
        linkage = variant["linkage"].get(name)
        text = version if linkage is None else f"{version}, {linkage}"
        yield Finding(name, "off" if linkage == "off" else text)


def examine(flags: Sequence[str]) -> Iterator[Finding]:
    """Everything that can be checked, even when the flags or a lock are broken."""
    try:
        resolved = resolve(flags)
    except errors.Error as error:
        yield Finding("build", "Bazel refuses these flags or locks", str(error))
    else:
        yield from describe(resolved)
        variant = resolved["variant"]
        yield from gpus.check(
            resolved["archs"], variant["cuda"], variant["cuda_version"], variant["arch_codes"]
        )
    yield machine.disk(store.home())
    yield machine.trees()
    yield machine.cache()
    yield machine.sandbox()


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="doctor", usage="%(prog)s [BAZEL_FLAG ...]", description=__doc__, allow_abbrev=False
    )
    healthy = True
    for finding in examine(invoke.user_flags(parser.parse_known_args()[1])):
        print(redact.text(str(finding)), flush=True)
        healthy &= not finding.fix
    return int(not healthy)


if __name__ == "__main__":
    errors.run(main)
