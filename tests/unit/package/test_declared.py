"""A wheel's metadata from pyproject.toml."""

import zipfile

import pytest

from rules_torch.errors import Error
from support.packages import build, description


def packed(tmp_path, project):
    (tmp_path / "pyproject.toml").write_text(f"[project]\n{project}")
    declared = {"declared": {str(tmp_path / "pyproject.toml"): "pyproject.toml"}}
    metadata = declared | {"declared_version": "1.0", "requires": ("torch==2.9.1",)}
    return zipfile.ZipFile(build(tmp_path / "out", description(metadata=metadata)))


def test_it_joins_what_the_rule_knows(tmp_path):
    project = 'name = "demo"\ndynamic = ["version"]\ndependencies = ["numpy"]\n'
    with packed(tmp_path, project + 'scripts = { go = "demo:go" }') as wheel:
        lines = wheel.read("demo-1.0+cpu.dist-info/METADATA").decode().splitlines()
        assert b"go = demo:go" in wheel.read("demo-1.0+cpu.dist-info/entry_points.txt")
    assert {"Version: 1.0+cpu", "Requires-Dist: numpy", "Requires-Dist: torch==2.9.1"} <= {*lines}


@pytest.mark.parametrize(
    ("project", "message"),
    [
        ('name = "other"\nversion = "1.0"', "is of the project other"),
        ('name = "demo"\nversion = "2.0"', "has version 2.0, and `version` is 1.0"),
        ('name = "demo"\ndynamic = ["version", "readme"]', "leaves readme dynamic"),
        ('name = "demo"\nversion = "1.0"\nreadme = "A.md"', "List each file that it names"),
        ("name = ", "pyproject.toml: Invalid value"),
    ],
)
def test_what_cannot_be_followed_is_refused(tmp_path, project, message):
    with pytest.raises(Error, match=message):
        packed(tmp_path, project)
