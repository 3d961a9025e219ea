"""Python reads architecture lists as the rules do. //tests/analysis runs the same table."""

import runpy

import pytest

from rules_torch.errors import Error
from rules_torch.pins import archs, lock
from rules_torch.pins.archs import Arch
from support import ROOT

TABLE = runpy.run_path(ROOT / "tests/analysis/arch_lists.bzl")
CU121, CU130 = lock.named("cu121-toolkit"), lock.named("cu130-toolkit")


@pytest.mark.parametrize(("text", "codes"), TABLE["READINGS"].items())
def test_a_list_is_read(text, codes):
    assert sorted(map(str, archs.parse(text, CU121))) == sorted(codes.split())


@pytest.mark.parametrize(("text", "expected"), TABLE["ERRORS"].items())
def test_a_bad_list_is_refused(text, expected):
    with pytest.raises(Error) as raised:
        archs.parse(text, CU121)
    assert [words for words in expected if words not in str(raised.value)] == []


def test_architectures_sort_by_number_and_are_written_as_torch_writes_them():
    found = archs.parse("12;10.0f;9.0a;8.0+PTX", CU130)
    assert found == (
        Arch(8, 0, "", False),
        Arch(8, 0, "", True),
        Arch(9, 0, "a", False),
        Arch(10, 0, "f", False),
        Arch(12, 0, "", False),
    )
    assert archs.torch_list(found) == "8.0+PTX;9.0a;10.0f;12.0"


def test_a_workspaces_own_toolkit_decides_what_is_known():
    own = lock.Bundle("cu140-toolkit", "conda", "14.0", facts={"cuda": "14.0", "archs": ["13.0"]})
    assert archs.parse("13.0", own) == (Arch(13, 0, "", False),)
    with pytest.raises(Error, match=r"CUDA 14\.0 cannot compile for 9\.0\. Use --cuda=cu121"):
        archs.parse("9.0", own)
