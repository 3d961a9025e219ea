"""Write docs/reference from the docstrings of the rules, the commands' parsers and the locks."""

import argparse

from dev.reference import commands, pages, support
from rules_torch import errors
from rules_torch.launcher import ROOT, invoke

FOLDER = ROOT / "docs" / "reference"


def render() -> dict[str, str]:
    """Return the pages by file name."""
    rules = pages.render(invoke.build(["//docs:all"], cwd=ROOT))
    return rules | {"commands.md": commands.render(), "support.md": support.render()}


def main() -> None:
    argparse.ArgumentParser(prog="reference", description=__doc__).parse_args()
    rendered = render()
    for stale in {path.name for path in FOLDER.iterdir()} - rendered.keys():
        (FOLDER / stale).unlink()
    for name, text in rendered.items():
        (FOLDER / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    errors.run(main)
