"""What a package says about itself beyond its format's own metadata.

Our packages carry these claims in their SBOM. For any other, they come from the command line.
"""

from __future__ import annotations

import dataclasses
import json
from dataclasses import dataclass

_PREFIX = "rules_torch:"


@dataclass(frozen=True)
class Claims:
    # Platform tags, such as manylinux_2_28_x86_64.
    platforms: tuple[str, ...] = ()
    gpu_codes: tuple[str, ...] = ()
    # Members that are unchanged copies of another project's binaries.
    vendored: tuple[str, ...] = ()
    # Patterns of sonames that the user brings.
    provided: tuple[str, ...] = ()
    # "SONAME REQUIREMENT": a library, and the name of the requirement that brings it.
    required: tuple[str, ...] = ()
    # The oldest torch, if the package uses only the stable ABI.
    stable_abi: tuple[str, ...] = ()
    # Regular expressions of symbols that must not be exported.
    static_symbols: tuple[str, ...] = ()

    def __or__(self, other: Claims) -> Claims:
        """These claims, with each kind that `other` makes replaced."""
        return dataclasses.replace(self, **{k: v for k, v in vars(other).items() if v})

    def properties(self) -> list[dict[str, str]]:
        """The claims as CycloneDX properties."""
        return [
            {"name": _PREFIX + kind, "value": value}
            for kind, values in vars(self).items()
            for value in values
        ]

    @classmethod
    def from_sbom(cls, text: str) -> Claims:
        """Read an SBOM's claims. One from another tool makes none."""
        if _PREFIX not in text:
            return cls()
        properties = json.loads(text)["metadata"]["properties"]
        return cls(
            **{
                kind: tuple(p["value"] for p in properties if p["name"] == _PREFIX + kind)
                for kind in vars(cls())
            }
        )
