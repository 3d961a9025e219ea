"""Runs the checks on packages, and words the result."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rules_torch.audit import contents, loading, records, release, stable, symbols
from rules_torch.audit.claims import Claims
from rules_torch.audit.package import Finding, Package
from rules_torch.errors import Error
from rules_torch.formats import container

_CHECKS: dict[str, Callable[[Package], Iterator[Finding]]] = {
    "record": records.record,
    "tags": records.tags,
    "symbol-versions": loading.symbol_versions,
    "needed": loading.needed,
    "rpath": loading.rpath,
    "executable-stack": loading.executable_stack,
    "static-symbols": loading.static_symbols,
    "build-paths": contents.build_paths,
    "architectures": contents.architectures,
    "abi3": stable.abi3,
    "stable-abi": stable.torch_abi,
}
CHECKS = (*_CHECKS, "undefined", "size", "release")
_ROWS_PER_CHECK = 5


@dataclass(frozen=True)
class Options:
    claims: Claims = field(default_factory=Claims)
    outside: symbols.Outside = field(default_factory=symbols.Outside)
    max_size_mb: float = 0
    max_expansion: float = container.DEFAULT_EXPANSION
    # Checks whose errors count as warnings, each with the reason.
    waived: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Report:
    file: str
    format: str
    size: int
    unpacked_size: int
    files: int
    platforms: tuple[str, ...]
    gpu_codes: tuple[str, ...]
    findings: tuple[Finding, ...]

    @property
    def sound(self) -> bool:
        return all(finding.severity != "error" for finding in self.findings)

    def json(self) -> dict[str, Any]:
        return {**dataclasses.asdict(self), "sound": self.sound}

    def table(self, every_row: bool = False) -> str:
        facts = [
            f"{self.size / 1e6:,.1f} MB",
            f"{self.files:,} files of {self.unpacked_size / 1e6:,.1f} MB",
            *self.platforms,
            " ".join(self.gpu_codes) or "no GPU code",
        ]
        lines = [f"{self.file}: {'sound' if self.sound else 'UNSOUND'}", "  " + ", ".join(facts)]
        for check in CHECKS:
            found = sorted((f for f in self.findings if f.check == check), key=lambda f: f.severity)
            shown = found if every_row else found[:_ROWS_PER_CHECK]
            for finding in shown:
                text = f"{finding.path or 'the package'} {finding.message}"
                lines.append(f"  {finding.severity:8}{check:18}{text}")
            if len(found) > len(shown):
                lines.append(f"  {'':8}{check:18}and {len(found) - len(shown)} more")
        return "\n".join(lines)


def audit(paths: Sequence[Path], options: Options) -> list[Report]:
    """Audit each file, and the files as one release."""
    for check in options.waived:
        if check not in CHECKS:
            raise Error(f"there is no check {check!r} to waive. The checks: {', '.join(CHECKS)}")
    reports = []
    earlier: list[release.Identity] = []
    for path in paths:
        package = Package.read(path, options.claims, options.max_expansion)
        findings = [finding for check in _CHECKS.values() for finding in check(package)]
        findings += symbols.undefined(package, options.outside)
        size = path.stat().st_size
        if 0 < options.max_size_mb < size / 1e6:
            largest = max(package.members.values(), key=lambda member: member.size)
            message = f"is {size / 1e6:,.1f} MB, over the limit of {options.max_size_mb:g} MB"
            findings.append(Finding("size", "", f"{message}; its largest file is {largest.path}"))
        if identity := release.identify(package):
            findings += release.compare(identity, earlier)
            earlier.append(identity)
        reports.append(
            Report(
                file=path.name,
                format=package.format,
                size=size,
                unpacked_size=sum(member.size for member in package.members.values()),
                files=len(package.members),
                platforms=package.platforms,
                gpu_codes=tuple(contents.gpu_codes(package)),
                findings=tuple(_waive(finding, options.waived) for finding in findings),
            )
        )
    return reports


def _waive(finding: Finding, waived: Mapping[str, str]) -> Finding:
    if finding.check not in waived or finding.severity != "error":
        return finding
    message = f"{finding.message} (waived: {waived[finding.check]})"
    return dataclasses.replace(finding, severity="warning", message=message)
