"""Shows how two files differ, with the pinned diffoscope."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

from rules_torch.errors import Error
from rules_torch.launcher import scratch
from rules_torch.pins import fetch, lock

_BINUTILS = ("ar", "nm", "objcopy", "objdump", "readelf", "strings")
_LONGEST_REPORT = 6000


def report(first: Path, second: Path) -> str:
    prefix = fetch.tree(lock.named("diffoscope"))
    gcc = lock.named("gcc-11")
    with scratch.folder() as tools:
        for name in _BINUTILS:
            Path(tools, name).symlink_to(fetch.tree(gcc) / "bin" / f"{gcc.facts['triple']}-{name}")
        result = subprocess.run(
            [
                prefix / "bin" / "python3",
                *("-B", "-s", "-c", "from diffoscope.main import main; main()"),
                *("--no-progress", "--exclude-directory-metadata=recursive"),
                f"--max-text-report-size={_LONGEST_REPORT}",
                *(first.resolve(), second.resolve()),
            ],
            env={
                "LIBARCHIVE": str(prefix / "lib" / "libarchive.so"),
                "MAGIC": str(prefix / "share" / "misc" / "magic.mgc"),
                "PATH": os.pathsep.join([str(tools), os.environ.get("PATH", os.defpath)]),
                "PYTHONPATH": str(prefix / "site-packages"),
                "PYTHONUTF8": "1",
            },
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
    if result.returncode and not result.stdout:
        raise Error(f"diffoscope failed on {first} and {second}: {result.stderr[-2000:]}")
    return result.stdout
