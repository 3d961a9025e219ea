import pytest

from rules_torch.actions.pytorch.codegen import distribute
from rules_torch.errors import Error


@pytest.fixture
def written(tmp_path):
    for name in ["ATen/ops/add.h", "ATen/RegisterCPU.cpp", "torch/_VF.pyi"]:
        path = tmp_path / "written" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(name)
    return tmp_path / "written"


def test_headers_go_to_one_folder_and_other_files_beside_it(written, tmp_path):
    out = tmp_path / "out"
    distribute(written, out, ["ATen/RegisterCPU.cpp", "torch/_VF.pyi"])
    assert {p.relative_to(out).as_posix(): p.read_text() for p in out.rglob("*.*")} == {
        "include/ATen/ops/add.h": "ATen/ops/add.h",
        "ATen/RegisterCPU.cpp": "ATen/RegisterCPU.cpp",
        "torch/_VF.pyi": "torch/_VF.pyi",
    }


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        (["torch/_VF.pyi"], "ATen/RegisterCPU.cpp was written, but is not listed"),
        (["torch/_VF.pyi", "ATen/RegisterCPU.cpp", "gone.cpp"], "gone.cpp is listed, but was not"),
    ],
)
def test_another_set_of_files_is_refused(written, tmp_path, declared, message):
    with pytest.raises(Error, match=message):
        distribute(written, tmp_path / "out", declared)
    assert not (tmp_path / "out").exists()
