"""Write docs/reference from the docstrings of the public rules."""

import argparse

from rules_torch import errors
from rules_torch.bootstrap import ROOT
from rules_torch.reference import pages


def main() -> None:
    argparse.ArgumentParser(prog="reference", description=__doc__).parse_args()
    folder = ROOT / "docs" / "reference"
    rendered = pages.render(ROOT)
    folder.mkdir(exist_ok=True)
    for stale in {path.name for path in folder.iterdir()} - rendered.keys():
        (folder / stale).unlink()
    for name, text in rendered.items():
        (folder / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    errors.run(main)
