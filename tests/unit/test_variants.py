"""What builds with what, and the expansion of a matrix."""

import pytest

from rules_torch.errors import Error
from rules_torch.pins import archs, matrix, variants

KNOWN = variants.load()


@pytest.mark.parametrize("text", ["13.0", "cu130", "CU130", "130", "cu13.0", "13", " 13.0\n"])
def test_a_cuda_version_has_one_config(text):
    assert variants.config_of(text) == "cu130"


@pytest.mark.parametrize("text", ["12.2", "cu122", "13.0.1", "13.", "cu", "1", "cuda"])
def test_a_cuda_version_that_is_not_pinned_is_refused_as_it_was_typed(text):
    with pytest.raises(Error, match=f"--cuda={text} is not pinned. The choices are: cpu, 12.1, "):
        matrix.combinations(KNOWN, ["2.11"], [text], ["3.12"])


def test_a_matrix_has_each_combination_that_exists_once():
    found, left_out = matrix.combinations(
        KNOWN, ["2.6", "2.11"], ["13.0", "cu130", "cpu"], ["3.12", "3.14"], "Hopper"
    )
    assert [(v.torch.name, v.cuda, v.python, archs.torch_list(v.archs)) for v in found] == [
        ("2.6", "cpu", "3.12", ""),
        ("2.11", "cu130", "3.12", "9.0+PTX"),
        ("2.11", "cu130", "3.14", "9.0+PTX"),
        ("2.11", "cpu", "3.12", ""),
        ("2.11", "cpu", "3.14", ""),
    ]
    assert [why.split(",")[0] for why in left_out] == [
        "torch 2.6 is built for cu124",
        "torch 2.6 has no wheel for Python 3.14",
    ]


def test_each_torch_takes_its_own_cuda_and_gives_the_wheel_another_name():
    found, _ = matrix.combinations(KNOWN, ["2.6", "2.16"], [], ["3.12"])
    names = [each.fill(variants.LOCAL_VERSION, "--local-version") for each in found]
    assert names == ["cu124.torch2.6", "cu132.torch2.16"]
    with pytest.raises(Error, match=r'--local-version is "\{tourch\}", which has an unknown'):
        found[0].fill("{tourch}", "--local-version")


def test_architectures_are_checked_against_every_cuda():
    with pytest.raises(Error, match=r"CUDA 12\.4 cannot compile for 12\.0"):
        matrix.combinations(KNOWN, ["2.16", "2.6"], [], ["3.12"], "12.0")


def test_an_arm_variant_takes_arms_torch_and_libraries():
    (found,), left_out = matrix.combinations(
        KNOWN, ["2.9", "2.13"], ["12.8", "13.0"], ["3.12"], platform="aarch64"
    )
    assert str(found) == "torch 2.13.0, cu130, Python 3.12, aarch64"
    assert left_out[0] == "for aarch64, torch 2.9 is built for cpu, which does not go with cu128"
    assert "--config=aarch64" in found.flags()
    names = {each.name for each in found.bundles()}
    assert {"torch-2.13-aarch64", "cu130-toolkit", "cu130-cudart-aarch64", "gcc-14-aarch64"} < names
    assert not names & {"torch-2.13", "cu130-cudart"}


@pytest.mark.parametrize(
    ("platform", "python", "says"),
    [
        ("arm", "3.12", "--platform=arm is not pinned. The choices are: x86_64, aarch64"),
        ("aarch64", "3.15", "--python=3.15 is not pinned for aarch64. The choices are: 3.10"),
    ],
)
def test_what_a_platform_lacks_is_refused(platform, python, says):
    with pytest.raises(Error, match=says):
        matrix.combinations(KNOWN, ["2.13"], [], [python], platform=platform)
