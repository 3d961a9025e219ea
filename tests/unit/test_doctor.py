"""What the doctor says of a machine's GPUs."""

import os

import pytest

from rules_torch.commands.doctor import gpus

ARCHS = {"cu121": ["7.0", "8.6", "9.0"], "cu128": ["7.0", "9.0", "10.0"]}


@pytest.fixture
def nvidia_smi(tmp_path, monkeypatch):
    def install(output, status=0, cuda="12.2"):
        program = tmp_path / "nvidia-smi"
        program.write_text(
            f"#!/bin/sh\n[ $1 = -q ] && exec echo 'CUDA Version    : {cuda}'\n"
            f"printf '{output}'\nexit {status}\n"
        )
        program.chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}/bin")

    return install


def test_the_flags_cover_every_gpu_with_a_cuda_that_can(nvidia_smi):
    nvidia_smi(r"B200, 10.0, 580.1\nH100, PCIe, 9.0, 580.1\nH100, 9.0, 580.1\n")
    findings = gpus.check(ARCHS, "cu121", "12.1", ["sm_90"])
    assert findings[-1].text == '--config=cu128 --cuda_archs="9.0;10.0"'
    assert findings[1].text == "H100, PCIe (9.0)"
    assert not any(finding.fix for finding in findings)


def test_an_old_driver_and_an_unknown_gpu_are_problems(nvidia_smi):
    nvidia_smi(r"K80, 3.7, 470.2\n")
    _, driver, _, flags = gpus.check(ARCHS, "cu121", "12.1", ["sm_90"])
    assert "needs driver 525" in driver.fix
    assert flags.fix
    assert "3.7" in flags.text


def test_a_broken_driver_is_not_taken_for_no_gpu(nvidia_smi):
    nvidia_smi("version mismatch", status=18)
    (finding,) = gpus.check(ARCHS, "cpu", None, [])
    assert finding.fix
    assert "version mismatch" in finding.text


@pytest.mark.parametrize(
    ("codes", "driver", "text", "is_problem"),
    [
        ("sm_70 compute_70", "12.2", "8.6 runs compute_70", True),
        ("sm_70 compute_70", "12.8", "8.6 runs compute_70", False),
        ("sm_70 compute_70", "12.10", "8.6 runs compute_70", False),
        ("sm_80 compute_86", "12.2", "8.6 runs sm_80", False),
        ("sm_70 sm_89 compute_90 compute_80a compute_75f", "12.2", "has none for 8.6", False),
        ("compute_80", "N/A", "if the driver knows CUDA 12.8", False),
    ],
)
def test_ptx_needs_a_driver_as_new_as_its_cuda(nvidia_smi, codes, driver, text, is_problem):
    nvidia_smi(r"A10, 8.6, 535.1\nA10, 8.6, 535.1\n", cuda=driver)
    *_, driver, code, _ = gpus.check(ARCHS, "cu128", "12.8", codes.split())
    assert driver.subject == "driver"
    assert not driver.fix
    assert code.text.endswith(text)
    assert bool(code.fix) == is_problem
