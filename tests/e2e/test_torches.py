"""The example extensions for each pinned torch."""

import re
import zipfile

import pytest

from rules_torch.audit import report
from rules_torch.pins import variants
from support import ROOT, canary, torches
from support.consumers import built, run

SWISH, STABLE = "//examples/extension", "//examples/stable"
KNOWN = variants.load()


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.full)


@pytest.mark.parametrize("torch", ["2.6", "2.16"])
def test_the_wheel_lies_in_bazel_bin_under_the_name_that_is_asked_for(bazel, torch):
    template = "--local_version={cuda_major}torch{torch}cxx11abi{cxx11_abi}"
    (wheel,) = bazel.outputs(
        f"{SWISH}:wheel", f"--torch={torch}", template, "--package_version=1.7"
    )
    abi = "FALSE" if torch == "2.6" else "TRUE"
    name = f"swish-1.7+cputorch{torch}cxx11abi{abi}-cp312-cp312-manylinux_2_28_x86_64.whl"
    assert wheel.samefile(ROOT / "bazel-bin/examples/extension/wheel.dist" / name)
    assert canary.requirements(wheel) == [f"torch=={torch}.0"]


@pytest.mark.parametrize(
    ("torch", "python"),
    [("2.16", "3.12"), slow("2.6", "3.12"), slow("2.9", "3.12"), slow("2.13", "3.14t")],
)
def test_the_example_computes(bazel, torch, python):
    flags = [f"--torch={torch}", f"--python={python}", "--test_output=all"]
    assert "2 passed" in bazel("test", f"{SWISH}:test", *flags).stdout


@pytest.mark.full
@pytest.mark.parametrize(
    ("torch", "cuda"),
    [*((name, each.cuda) for name, each in KNOWN.torches.items()), ("2.6", "cu129")],
)
def test_the_example_builds_with_each_torch_and_cuda(bazel, torch, cuda):
    flags = [f"--torch={torch}", f"--config={cuda}", "--config=sm90"]
    (audit,) = report.audit(bazel.outputs(f"{SWISH}:wheel", *flags), report.Options())
    assert (audit.sound, audit.gpu_codes) == (True, ("sm_90",))


@pytest.mark.full
def test_a_cuda_version_chooses_the_build_that_is_pinned_for_it(
    bazel_in, checkout, tmp_path, monkeypatch
):
    libraries = ("c10_cuda", "torch", "torch_cpu", "torch_cuda")
    files = torches.FILES | {f"torch/lib/lib{name}.so": "" for name in libraries}
    files |= {"torch/include/a.h": "", "torch/version.py": "cuda = '12.1'"}
    torches.publish(tmp_path / "whl/cu121", ("2.13.0+cu121", "cp312", "x86_64", files))
    monkeypatch.setenv("RULES_TORCH_PYTORCH_INDEX", str(tmp_path / "whl"))
    bazel, flags = bazel_in(checkout), ["--torch=2.13", "--cuda=12.1", "--cuda_archs=9.0"]
    said = bazel.fails("build", "--nobuild", f"{SWISH}:wheel", *flags)
    run(checkout / "tools/command", *re.search("`rules-torch (.*)`", said)[1].split(), cwd=checkout)
    used = bazel("cquery", f"filter('rt_torch_.*:cuda$', deps({SWISH}:wheel))", *flags).stdout
    assert used.split()[::2] == ["@rt_torch_2_13_cu121//:cuda"]


@pytest.mark.full
def test_an_arm_wheel_is_built_against_the_arm_torch(bazel):
    (wheel,) = bazel.outputs(f"{SWISH}:wheel", "--torch=2.9", "--config=aarch64")
    assert wheel.name.endswith("_aarch64.whl")
    assert b"manylinux_2_28_aarch64" in zipfile.ZipFile(wheel).read(
        "swish-1.0+cpu.torch2.9.dist-info/WHEEL"
    )


@pytest.mark.parametrize(
    ("flags", "local"),
    [
        (["--torch=2.6"], "cpu.torch2.6"),
        (["--torch=2.6", "--cuda=12.1", "--local_version={default}.b"], "cu121.torch2.6.b"),
    ],
)
def test_the_default_name_tells_torches_apart(bazel, flags, local):
    named = bazel("cquery", "--output=files", f"{SWISH}:wheel", *flags).stdout
    assert f"/swish-1.0+{local}-cp312-" in named


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--torch=2.16", "--python=3.10"], "no wheel for Python 3.10, only 3.11,"),
        (["--torch=2.5"], "--torch=2.5 is not known"),
        (["--local_version={tourch}"], "unknown placeholder"),
        (["--local_version=a+b"], "cannot follow a version's +"),
    ],
)
def test_bad_flags_are_refused_at_analysis(bazel, flags, message):
    assert message in bazel.fails("build", "--nobuild", f"{SWISH}:wheel", *flags)


def test_the_stable_wheel_is_one_file_for_every_python(bazel, tmp_path):
    wheels = [
        built(bazel, tmp_path / python, f"{STABLE}:wheel", "--torch=2.16", f"--python={python}")
        for python in ("3.11", "3.13")
    ]
    assert wheels[0].name == "stable_clamp-1.0+cpu-cp310-abi3-manylinux_2_28_x86_64.whl"
    assert wheels[0].read_bytes() == wheels[1].read_bytes()
    assert canary.requirements(wheels[0]) == ["torch>=2.10"]


@pytest.mark.full
@pytest.mark.parametrize("python", ["3.12", "3.14"])
@pytest.mark.parametrize("torch", ["2.10", "2.13", "2.16"])
def test_the_stable_wheel_computes(bazel, torch, python):
    flags = ["--config=cu128", "--config=sm90", f"--python={python}", "--test_output=all"]
    assert "2 passed" in bazel("test", f"{STABLE}:test_{torch}", *flags).stdout


@pytest.mark.full
def test_one_manifest_releases_for_three_torches(tmp_path):
    run(
        ROOT / "tools/command",
        "release",
        "examples/extension/release.toml",
        tmp_path / "d",
        cwd=ROOT,
    )
    assert len(list(tmp_path.glob("d/wheels/*.whl"))) == 18
    page = (tmp_path / "d/simple-torch2.13/swish/index.html").read_text()
    assert page.count("</a>") == page.count(".torch2.13-cp") // 2 == 6
