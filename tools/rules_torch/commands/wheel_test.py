"""What `wheel_test` runs. Usage: wheel_test PLAN [PYTEST_ARGUMENT ...]"""

from __future__ import annotations

import email
import json
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from rules_torch import errors
from rules_torch.launcher import environment, pip_environments
from rules_torch.pins import lock

_PYTEST = "import sys; del sys.path[0]; import pytest; sys.exit(pytest.console_main())"


def requirements_of(wheel: Path) -> list[str]:
    with zipfile.ZipFile(wheel) as files:
        metadata = files.read("-".join(wheel.name.split("-")[:2]) + ".dist-info/METADATA")
    return email.message_from_bytes(metadata).get_all("Requires-Dist", [])


def main() -> int:
    plan = json.loads(Path(sys.argv[1]).read_bytes())
    wheel, *beside = map(Path, plan["wheels"])
    python = lock.parse(
        f"python-{plan['python']}", {"format": 1, "prepare": "python", **plan["python_lock"]}
    )
    wanted = ["pytest", *plan["requires"], *requirements_of(wheel)]
    wanted += [str(pip_environments.stored(each)) for each in beside]
    if torch := plan["torch"]:
        wanted.append(pip_environments.torch_wheel(torch["version"], torch["wheel"]))
    program = pip_environments.create(python, pip_environments.resolve(python, wanted))
    with tempfile.TemporaryDirectory() as scratch:
        pip_environments.pip(
            program, "install", "--no-deps", "--no-index", f"--target={scratch}", wheel
        )
        # Its libraries look for those of its requirements beside their own folder.
        for entry in pip_environments.site_packages(program).iterdir():
            if not os.path.lexists(Path(scratch, entry.name)):
                Path(scratch, entry.name).symlink_to(entry)
        # The source may lie in a test's folder, which is searched last, or in the working one.
        command = [str(program), "-c", _PYTEST]
        command += ["--import-mode=append", "-p", "no:cacheprovider", "-ra"]
        if report := os.environ.get("XML_OUTPUT_FILE"):
            command.append(f"--junitxml={report}")
        if chosen := os.environ.get("TESTBRIDGE_TEST_ONLY"):
            command.append(f"-k={chosen}")
        variables = environment.variables() | {"PYTHONPATH": scratch}
        variables["PATH"] = f"{scratch}/bin:{program.parent}:{variables.get('PATH', os.defpath)}"
        return subprocess.call([*command, *sys.argv[2:], *plan["srcs"]], env=variables)


if __name__ == "__main__":
    errors.run(main)
