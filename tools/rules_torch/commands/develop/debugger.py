"""Tells gdb where the sources are. Debug information names them as `pytorch/c10/...`."""

from pathlib import Path

from rules_torch.commands.develop import build

_PINNED = "rt_"


def write_gdbinit(workspace: Path, execroot: Path) -> Path:
    """Return a gdb script for the sources of the last build."""
    state = build.state_folder(workspace)
    links = state / "sources"
    links.mkdir(parents=True, exist_ok=True)
    generated = sorted(execroot.glob("bazel-out/*/bin"))
    for repository in (state / "output_base" / "external").glob(f"*{_PINNED}*/"):
        link = links / repository.name.partition(_PINNED)[2]
        if not link.is_symlink():
            link.symlink_to(repository)
    script = state / "gdbinit"
    script.write_text(
        "".join(f'directory "{folder}"\n' for folder in [*generated, links, workspace])
    )
    return script
