"""The action behind the packaging rules: stage, pack, audit, and describe the result."""

from __future__ import annotations

import argparse
import json
import math
import tempfile
from pathlib import Path

from rules_torch import errors
from rules_torch.actions.package import archive, binaries, conda, metadata, sbom, stage, wheel
from rules_torch.actions.package.description import Description, load
from rules_torch.actions.package.entries import Entry
from rules_torch.audit import report, symbols

_WRITERS = {"wheel": wheel.write, "archive": archive.write, "conda": conda.write}


def build(description: Description, output: Path) -> None:
    """Write a package, with its audit, SBOM and provenance beside it, or nothing at all."""
    metadata.check(description)
    # Beside the output, since /tmp may be small, and so that the finished file is only renamed.
    with tempfile.TemporaryDirectory(dir=output.parent) as scratch:
        candidate = Path(scratch, output.name)
        tree = stage.stage(description, Path(scratch))
        with candidate.open("wb") as file:
            _WRITERS[description.format](description, tree, file)
        options = report.Options(
            outside=symbols.Outside(
                binaries.vendor_libraries(description), description.interpreter
            ),
            max_size_mb=description.max_size_mb,
            max_expansion=math.inf,
            waived=description.waive,
        )
        (result,) = report.audit([candidate], options)
        if not result.sound:
            raise errors.Error(
                f"{description.label} fails its audit, and was not written. "
                f"docs/audit.md gives the fix for each check.\n{result.table()}"
            )
        candidate.replace(output)
    sha256 = Entry(output.name, output).sha256()
    Path(f"{output}.audit.json").write_text(json.dumps(result.json(), indent=1) + "\n")
    Path(f"{output}.cdx.json").write_bytes(sbom.document(description, sha256))
    Path(f"{output}.provenance.json").write_bytes(sbom.provenance(description, output.name, sha256))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("description", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--debug-symbols", action="store_true", help="write these instead")
    arguments = parser.parse_args()
    description, output = load(arguments.description), arguments.output
    if arguments.debug_symbols:
        with tempfile.TemporaryDirectory(dir=output.parent) as scratch, output.open("wb") as file:
            archive.write_debug_symbols(description, Path(scratch), file)
    else:
        build(description, output)


if __name__ == "__main__":
    errors.run(main)
