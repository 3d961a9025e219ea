"""The checks of wheels that claim to serve later Pythons, or later torches."""

import pytest

from rules_torch.audit import report
from rules_torch.audit.claims import Claims
from support.packages import library, wheel


def messages(check, package, **options):
    (audit,) = report.audit([package], report.Options(**options))
    return [finding.message for finding in audit.findings if finding.check == check]


@pytest.mark.parametrize(
    ("name", "call", "expected"),
    [
        ("_C.abi3.so", "PyModule_Create2", None),
        ("_C.abi3.so", "PyFrame_GetBack", "uses PyFrame_GetBack, outside the limited API"),
        ("_C.abi3.so", "PyType_GetName", "outside the limited API of Python 3.10"),
        ("_C.cpython-310-x86_64-linux-gnu.so", "PyModule_Create2", "only one Python imports"),
    ],
)
def test_abi3(tmp_path, name, call, expected):
    module = library(tmp_path / name, defines=["PyInit__C"], calls=[call])
    built = wheel(tmp_path, {f"demo/{name}": module}, python="cp310")
    renamed = built.rename(built.with_name(built.name.replace("cp310-cp310", "cp310-abi3")))
    found = messages("abi3", renamed)
    assert [expected in message for message in found] == [True] * bool(expected)


@pytest.mark.parametrize(
    ("call", "is_stable"),
    [("aoti_torch_empty_strided", True), ("_ZN3c106detail14torchCheckFailEPKc", False)],
)
def test_only_c_functions_are_torchs_stable_abi(tmp_path, call, is_stable):
    module = library(tmp_path / "_C.so", defines=["PyInit__C"], calls=[call])
    built = wheel(tmp_path, {"demo/_C.so": module})
    assert messages("stable-abi", built) == []
    found = messages("stable-abi", built, claims=Claims(stable_abi=("2.10",)))
    assert found == [f"uses {call}, outside torch's stable ABI"] * (not is_stable)


def test_a_stable_wheel_needs_no_library_of_one_cuda(tmp_path):
    needed = [library(tmp_path / name) for name in ("libcudart.so.12", "libcuda.so.1")]
    built = wheel(tmp_path, {"demo/_C.so": library(tmp_path / "_C.so", *needed)})
    (found,) = messages("stable-abi", built, claims=Claims(stable_abi=("2.10",)))
    assert found.startswith("needs libcudart.so.12")
