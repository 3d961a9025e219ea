"""The Python environment to install into."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from rules_torch.errors import Error

_DESCRIBE = """
import json, sys, sysconfig
print(json.dumps(["%d.%d" % sys.version_info[:2], sysconfig.get_path("platlib")]))
"""


@dataclass(frozen=True)
class Environment:
    interpreter: Path
    version: str
    site_packages: Path

    def pip(self, *arguments: str | Path) -> None:
        """Run the pinned pip on this environment, which then needs none of its own."""
        import pip

        command = [sys.executable, Path(pip.__file__).parent, "--python", self.interpreter]
        if subprocess.call([*map(str, command), *map(str, arguments)]):
            raise Error(f"pip {arguments[0]} failed in {self.site_packages}, and has said why.")


def find(prefix: Path | None) -> Environment:
    """Return the environment at `prefix`, or else the active one."""
    folder = prefix or os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX")
    if not folder:
        raise Error("no environment is active. Activate one, or name its folder with --prefix.")
    interpreter = Path(folder, "bin", "python")
    try:
        version, site_packages = json.loads(
            subprocess.check_output([interpreter, "-I", "-c", _DESCRIBE])
        )
    except (OSError, subprocess.CalledProcessError) as error:
        raise Error(
            f"{interpreter} does not run ({error}). Create the environment with `python3 -m venv`."
        ) from error
    return Environment(interpreter, version, Path(site_packages))
