"""Use a package as its users do: with pip, micromamba or CMake, outside the repository."""

import os
import re
import shutil
import subprocess
import sys
import zipfile

import pytest

from rules_torch.commands.release import folder as release_folder
from support.packages import tree


def run(*command, cwd=None, **variables):
    """Run a program that must succeed, and return its output."""
    result = subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env={**os.environ, **{name: str(value) for name, value in variables.items()}},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, f"{command}:\n{result.stdout[-3000:]}{result.stderr[-3000:]}"
    return result.stdout


def built(bazel, folder, target, *flags):
    """Build a target's one file, and copy it where the next build leaves it alone."""
    (file,) = bazel.outputs(target, *flags)
    folder.mkdir(parents=True, exist_ok=True)
    return shutil.copyfile(file, folder / file.name)


def environment(folder, python="3.12"):
    """A new virtual environment of a pinned Python. Returns its interpreter."""
    run(tree(f"python-{python}") / "bin" / f"python{python}", "-m", "venv", "--without-pip", folder)
    return folder / "bin" / "python"


def pip_install(python, *arguments):
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", *arguments)


def conda_environment(folder, package, *specs):
    """Install a conda package from a local channel, and its dependencies from conda-forge."""
    release_folder.add(folder / "release", package)
    release_folder.finish(folder / "release")
    channels = ["--override-channels", "-c", folder / "release" / "conda", "-c", "conda-forge"]
    name = package.name.rsplit("-", 2)[0]
    micromamba = tree("micromamba") / "bin" / "micromamba"
    run(micromamba, "create", "-qy", "--no-pyc", "-p", folder / "env", *channels, name, *specs)
    return folder / "env"


def unpack_and_move(archive, folder):
    """Unpack a zip, then move it to a path with a space. Returns its top folder."""
    with zipfile.ZipFile(archive) as opened:
        opened.extractall(folder / "unpacked")
    (top,) = (folder / "unpacked").iterdir()
    return top.rename(folder / "moved here")


def configure(folder, lists, prefix, *flags, **variables):
    """Configure a CMake project with the machine's own compiler. Returns CMake's output."""
    if not (shutil.which("c++") and shutil.which("make")):
        pytest.skip("a user's CMake project needs the machine's c++ and make")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "CMakeLists.txt").write_text(f"cmake_minimum_required(VERSION 3.18)\n{lists}")
    arguments = ["-S", folder, "-B", folder / "build", f"-DCMAKE_PREFIX_PATH={prefix}", *flags]
    return run(_cmake(), *arguments, **variables)


def cmake_program(folder, source, package, prefix):
    """Build and run a program that links a package's main target. Returns its output."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "main.cc").write_text(source)
    lists = (
        f"project(user CXX)\nfind_package({package} REQUIRED)\nadd_executable(user main.cc)\n"
        f"target_link_libraries(user PRIVATE ${{{package.split()[0].upper()}_LIBRARIES}})\n"
    )
    configure(folder, lists, prefix)
    run(_cmake(), "--build", folder / "build")
    return run(folder / "build" / "user", cwd=folder)


def torchvision_tests_passed(python, folder):
    """Run the tests of torchvision's operators that need no GPU and no compiler. Count them."""
    tests = shutil.copytree(tree("torchvision") / "test", folder / "test")
    chosen = ["test_ops.py", "-q", "-k", "not cuda and not mps and not compile and not opcheck"]
    return int(re.search(r"(\d+) passed", run(python, "-m", "pytest", *chosen, cwd=tests))[1])


def _cmake():
    return tree("pypi-dev") / "cmake" / "data" / "bin" / "cmake"
