"""Reading an official torch's build settings from its files."""

import pytest

from rules_torch.actions import torch_facts
from rules_torch.errors import Error


def test_facts_come_from_the_files_and_a_wrong_lock_names_both_sides(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "version.py").write_text("debug = False\ncuda: Optional[str] = '12.8'\n")
    (tmp_path / "lib/libc10.so").write_bytes(b"_ZN3c106DeviceC1ERKNSt7__cxx1112basic_string")
    (tmp_path / "lib/libtorch_python.so").write_bytes(
        b"\0sm_75 sm_90a sm_120 compute_120\0__pybind11_internals_v5_gcc_libstdcpp_cxxabi1016__\0"
    )
    facts = torch_facts.facts_of(tmp_path)
    assert facts == {
        "archs": "7.5;9.0a;12.0+PTX",
        "cuda": "12.8",
        "cxx11_abi": True,
        "pybind11": {"COMPILER_TYPE": "_gcc", "STDLIB": "_libstdcpp", "BUILD_ABI": "_cxxabi1016"},
    }
    (tmp_path / "lib/libc10.so").write_bytes(b"_ZN3c106DeviceC1ERKSs\0_ZNSt7__cxx1112basic_string")
    assert not torch_facts.facts_of(tmp_path)["cxx11_abi"]
    with pytest.raises(Error, match="cxx11_abi is false in the lock, and true in the wheel"):
        torch_facts.check(facts | {"cxx11_abi": False}, facts)
