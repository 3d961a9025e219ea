"""A source whose content is settled, and lies on this machine."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from rules_torch.errors import Error
from rules_torch.pins.fetch import archive
from rules_torch.sources import git
from rules_torch.sources.git import Commit
from rules_torch.sources.spec import Spec


@dataclass(frozen=True)
class Archive:
    """An sdist or another archive. `version` is known only for one from an index."""

    file: str
    sha256: str
    version: str = ""


Pin = Archive | Commit


@dataclass(frozen=True)
class Source:
    """`stored` is in the store. A folder of the user's has no `pin`, and is itself `stored`."""

    spec: Spec
    pin: Pin | None
    stored: Path

    def top(self, scratch: Path) -> Path:
        """The top folder of what `unpack` has written."""
        entries = list(scratch.iterdir()) if isinstance(self.pin, Archive) else []
        if len(entries) == 1 and entries[0].is_dir():
            return entries[0]
        return scratch if self.pin else self.stored

    def unpack(self, scratch: Path) -> Path:
        """The project's folder. It needs no network.

        What has a pin is written below `scratch`, which must not exist, and may then be changed. A
        folder of the user's is returned as it is.
        """
        if isinstance(self.pin, Archive):
            scratch.mkdir(parents=True)
            archive.extract(self.stored, scratch, keep_times=True)
        elif self.pin:
            git.unpack(self.pin, self.stored, scratch)
        top = self.top(scratch)
        project = (top / self.spec.subdirectory).resolve()
        if not project.is_relative_to(top.resolve()) or not project.is_dir():
            raise Error(
                f"{self.spec.text} has no folder {self.spec.subdirectory}. Correct `subdirectory`."
            )
        if not any((project / name).is_file() for name in ("setup.py", "pyproject.toml")):
            fix = "Name the folder that has one" + ", with #subdirectory=" * bool(self.spec.url)
            raise Error(f"{self.spec.text} has neither setup.py nor pyproject.toml. {fix}.")
        return project
