"""A package's CycloneDX bill of materials and its provenance. Neither holds a time or a host."""

from __future__ import annotations

import dataclasses
import hashlib
import json
import uuid
from typing import Any

from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression

from rules_torch.actions.package import stage
from rules_torch.actions.package.description import Component, Description, Pin
from rules_torch.audit.claims import Claims
from rules_torch.audit.package import requirement_name

NAME = "sbom.cdx.json"


def claims(description: Description) -> Claims:
    """What the audit holds the package to."""
    conda = description.format == "conda"
    below = f"{description.platform.site_packages}/" if conda else ""
    return Claims(
        platforms=(description.platform.tag,),
        gpu_codes=description.gpu_codes,
        vendored=tuple(below + entry.path for entry in stage.copies(description)),
        provided=tuple(
            library.name for each in description.delivered("omitted") for library in each.libraries
        ),
        required=tuple(
            f"{library.name} {requirement_name(each.conda if conda else each.requirement)}"
            for each in description.delivered("required")
            for library in each.libraries
        ),
        stable_abi=tuple(filter(None, [description.metadata.stable_abi])),
        static_symbols=tuple(
            pattern for each in description.delivered("linked") for pattern in each.static_symbols
        ),
    )


def document(description: Description, sha256: str | None = None) -> bytes:
    """The SBOM. The copy inside a package cannot hold the package's hash."""
    metadata = description.metadata
    described = (_component(each, description.delivery(each)) for each in description.components)
    components = {component["bom-ref"]: component for component in described}
    subject = {
        "type": "library",
        "bom-ref": "package",
        "name": metadata.distribution,
        "version": metadata.version,
        **_licenses(metadata.license),
        **({"hashes": _hashes(sha256)} if sha256 else {}),
    }
    body = {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": {
            "component": subject,
            "tools": {"components": [_pin(pin, "application") for pin in description.toolchain]},
            "properties": claims(description).properties(),
        },
        "components": list(components.values()),
        "dependencies": [{"ref": "package", "dependsOn": list(components)}],
    }
    serial = uuid.UUID(bytes=hashlib.sha256(_encode(body)).digest()[:16], version=5)
    return _encode({**body, "serialNumber": serial.urn})


def provenance(description: Description, file_name: str, sha256: str) -> bytes:
    """An unsigned in-toto statement with a SLSA provenance."""
    pins = {*description.toolchain, *(pin for each in description.components for pin in each.pins)}
    return _encode(
        {
            "_type": "https://in-toto.io/Statement/v1",
            "subject": [{"name": file_name, "digest": {"sha256": sha256}}],
            "predicateType": "https://slsa.dev/provenance/v1",
            "predicate": {
                "buildDefinition": {
                    "buildType": "urn:rules-torch:package:v1",
                    "externalParameters": {
                        "target": description.label,
                        "version": description.metadata.version,
                        "commit": description.metadata.commit,
                        "platformTag": description.platform.tag,
                        "variant": dataclasses.asdict(description.variant),
                    },
                    "resolvedDependencies": [
                        {"name": pin.name, "uri": pin.purl, "digest": {"sha256": pin.sha256}}
                        for pin in sorted(pins, key=lambda pin: (pin.purl, pin.sha256))
                    ],
                },
                "runDetails": {"builder": {"id": "urn:rules-torch:bazel"}},
            },
        }
    )


def _component(component: Component, delivery: str) -> dict[str, Any]:
    return {
        "type": "library",
        "bom-ref": f"{delivery}:{component.name}",
        "name": component.name,
        "version": component.version,
        **_licenses(component.license),
        "components": [_pin(pin, "library") for pin in component.pins],
        "properties": [{"name": "rules_torch:delivery", "value": delivery}],
    }


def _pin(pin: Pin, kind: str) -> dict[str, Any]:
    return {
        "type": kind,
        "name": pin.name,
        "version": pin.version,
        "purl": pin.purl,
        "hashes": _hashes(pin.sha256),
    }


def _hashes(sha256: str) -> list[dict[str, str]]:
    return [{"alg": "SHA-256", "content": sha256}]


def _licenses(text: str) -> dict[str, Any]:
    try:
        return {"licenses": [{"expression": canonicalize_license_expression(text)}]} if text else {}
    except InvalidLicenseExpression:
        return {"licenses": [{"license": {"name": text}}]}


def _encode(document: dict[str, Any]) -> bytes:
    return json.dumps(document, indent=1, sort_keys=True).encode() + b"\n"
