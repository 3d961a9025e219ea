"""An editable wheel: the modules go beside the project's Python files, as setuptools puts them."""

from __future__ import annotations

import filecmp
import os
import shutil
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from rules_torch.errors import Error
from rules_torch.projects.passes import Run


def _folder_of(top: str, names: Sequence[str], project: Path) -> Path:
    """The folder of the source that a top package of the wheel lies in."""
    own = [name for name in names if name.split("/")[0] == top and name.endswith(".py")]
    found = (
        path.parent for path in project.rglob(top) if "build" not in path.relative_to(project).parts
    )
    fitting = [folder for folder in found if any((folder / name).exists() for name in own)]
    if own and not fitting:
        raise Error(
            f"the project has no {own[0]} in its source, so Python would not find it there."
        )
    return min(fitting, key=lambda folder: (len(folder.parts), folder), default=project)


def place(files: Mapping[str, Path], run: Run, linked: Collection[str]) -> dict[str, Path]:
    """Put what the build has made into the source. Returns the files of a wheel for that."""
    copy = run.copy
    kept = {name: path for name, path in files.items() if name.split("/")[0].endswith(".data")}
    names = sorted(files.keys() - kept)
    tops = {top: _folder_of(top, names, copy.project) for top in {n.split("/")[0] for n in names}}
    for name in names:
        copied = tops[name.split("/")[0]] / name
        theirs = copy.origin / copied.relative_to(copy.top)
        # A file of the user's own that the wheel merely holds stays as it is.
        is_own = copy.is_original(copied) and name not in linked
        if not is_own and not (theirs.is_file() and filecmp.cmp(theirs, files[name], False)):
            theirs.parent.mkdir(parents=True, exist_ok=True)
            theirs.unlink(missing_ok=True)  # A running Python may have it mapped.
            shutil.copy(files[name], theirs)
    folders = sorted({str(copy.origin / folder.relative_to(copy.top)) for folder in tops.values()})
    pointer = run.package.with_name(f"_editable_{run.package.name.split('-')[0]}.pth")
    pointer.write_bytes(os.fsencode("\n".join(folders) + "\n"))
    return kept | {pointer.name: pointer}
