"""The GPU code that the CUDA rules produce. tests/gpu runs it."""

import re
import subprocess

import pytest
from elftools.elf.elffile import ELFFile

from support.machine_code import cuobjdump, machine_code

FLAGS = ["--config=cu121", "--cuda_archs=8.0;9.0"]
SAMPLE = pytest.param("@rt_pytorch//:sample_kernels", marks=pytest.mark.full)


@pytest.mark.parametrize("target", ["//examples/canary:kernel", "//tests/gpu:rdc", SAMPLE])
def test_the_machine_code_equals_stock_nvccs(bazel, target):
    ours = machine_code(bazel.outputs(target, *FLAGS))
    stock = machine_code(bazel.outputs(target, *FLAGS, "--stock_nvcc=true"))
    assert {architecture for architecture, code in ours if code} == {"sm_80", "sm_90"}
    assert ours == stock


def test_a_device_link_keeps_a_kernel_that_only_other_code_names(bazel):
    (program,) = bazel.outputs("//tests/gpu:rdc", *FLAGS)
    assert "launched_elsewhere" in cuobjdump("--dump-elf-symbols", program)


@pytest.mark.full
def test_the_machine_code_of_attention_equals_stock_nvccs(bazel):
    build = ["//third_party/pytorch:sample_attention", "--config=cu121", "--config=sm90"]
    ours = machine_code(bazel.outputs(*build))
    assert len([code for architecture, code in ours if code and architecture == "sm_90"]) > 10
    assert ours == machine_code(bazel.outputs(*build, "--stock_nvcc=true"))


def test_suffixes_and_ptx_reach_the_fatbin(bazel):
    (program,) = bazel.outputs("//tests/gpu:kernels", "--config=cu121", "--cuda_archs=9.0+PTX")
    dump = cuobjdump("--dump-elf-symbols", "--dump-ptx", "--all-fatbin", program)
    assert set(re.findall(r"Fatbin (\w+) code:\n=+\narch = (\w+)", dump)) == {
        ("elf", "sm_90"),
        ("elf", "sm_90a"),
        ("ptx", "sm_90"),
    }


def test_a_library_that_a_cuda_version_lacks_names_those_that_have_it(bazel):
    said = bazel.fails("build", "--nobuild", "//third_party/nvidia:cufile", *FLAGS)
    assert "cufile, which is not pinned for this CUDA version. Use one of --config=cu126" in said


@pytest.mark.full
@pytest.mark.parametrize("configs", ["cu126", "cu128", "cu129", "cu130", "cu132", "cu132,aarch64"])
def test_cufile_nvshmem_nvml_and_nvtx_link(bazel, configs):
    flags = [f"--config={config}" for config in configs.split(",")]
    (program,) = bazel.outputs("//tests/gpu:libraries", *flags, "--config=sm90")
    with program.open("rb") as file:
        tags = ELFFile(file).get_section_by_name(".dynamic").iter_tags("DT_NEEDED")
        needed = {tag.needed for tag in tags}
    assert needed >= {"libcufile.so.0", "libnvidia-ml.so.1", "libnvshmem_host.so.3"}


@pytest.mark.full
def test_gpu_code_over_2_gib_still_links_and_runs(bazel_in, checkout):
    folder = checkout / "huge"
    folder.mkdir()
    (folder / "fatbin.S").write_text(
        '.section .nv_fatbin,"a"\n.fill 550000000,4,1\n.section .note.GNU-stack,"",@progbits\n'
    )
    (folder / "main.c").write_text(
        'static volatile int zero, set = 7;\nint main() { return zero + set - "\\7"[zero]; }\n'
    )
    (folder / "BUILD.bazel").write_text(
        'load("//bazel:defs.bzl", "cpp_binary")\n'
        'cpp_binary(name = "huge", srcs = ["fatbin.S", "main.c"])\n'
    )
    (program,) = bazel_in(checkout).outputs("//huge", "--disk_cache=")
    assert program.stat().st_size > 2**31
    assert subprocess.call([program]) == 0
