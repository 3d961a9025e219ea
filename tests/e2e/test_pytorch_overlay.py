"""PyTorch's overlay, by analysis and by a sample. test_pytorch_wheel.py builds all of it."""

import json
import re
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

from rules_torch.formats import fatbin

EM_AARCH64 = 183
CUDA = ("--config=cu121", "--config=sm90")
LEAN = (
    "--cpu_capability=default",
    *(f"--{feature}=false" for feature in ["distributed", "itt", "kineto", "onednn"]),
    *(f"--{feature}=false" for feature in ["qnnpack", "xnnpack"]),
    "--mkl=off",
)


def commands(bazel, *flags):
    """Return the preprocessor's and linker's command lines for the wheel, by their output."""
    query = 'mnemonic("Preprocess|Link", deps(//:wheel))'
    graph = bazel("aquery", query, "--output=jsonproto", "--include_artifacts=false", *flags)
    lines = [action["arguments"] for action in json.loads(graph.stdout)["actions"]]
    return {line[line.index("-o") + 1].partition("rt_pytorch/")[2]: line for line in lines}


def objects_of(lines, prefixes):
    prefixes = tuple(f"_objs/{prefix}" for prefix in prefixes)
    return {output: line for output, line in lines.items() if output.startswith(prefixes)}


@pytest.fixture(scope="module")
def cpu(bazel):
    return commands(bazel)


@pytest.fixture(scope="module")
def cuda(bazel):
    return commands(bazel, *CUDA)


def test_vectorized_kernels_are_linked_after_all_other_code(cpu):
    folders = [
        word.split("/_objs/")[1].split("/")[0]
        for word in cpu["libtorch_cpu.so"]
        if "rt_pytorch/_objs/" in word
    ]
    ours = [folder for folder in dict.fromkeys(folders) if folder.startswith(("aten", "torch"))]
    assert "aten_kernels_default" in ours
    assert ours[-3:] == ["torch_cpu_caffe2_avx2", "aten_kernels_avx2", "aten_kernels_avx512"]


def test_cuda_changes_one_command_of_the_cpu_libraries(cpu, cuda):
    shared = objects_of(cpu, ["aten_", "c10_objects", "torch_cpu_"])
    assert len(shared) > 100
    changed = [output.split("/")[1] for output, line in shared.items() if cuda[output] != line]
    assert changed == ["torch_cpu_cuda_switch"]
    assert {"libtorch_cuda.so", "libc10_cuda.so", "libtorch_cuda_linalg.so"} <= cuda.keys()
    assert not [output for output in cpu if output.startswith("lib") and "cuda" in output]


def test_only_the_binding_sees_python(cpu):
    users = {
        output.split("/")[1]
        for output, line in objects_of(cpu, [""]).items()
        if any("rt_python_3" in word for word in line)
    }
    assert "torch_python_autograd" in users
    assert all(user.startswith(("torch_python_", "functorch_")) for user in users)


def test_a_part_that_is_off_is_not_linked(bazel, cpu):
    full, lean = (" ".join(lines["libtorch_cpu.so"]) for lines in (cpu, commands(bazel, *LEAN)))
    for part in [
        "rt_gloo",
        "rt_kineto",
        "rt_mkl",
        "rt_onednn",
        "rt_tensorpipe",
        "rt_xnnpack",
        "_objs/qnnpack",
        "aten_kernels_avx",
    ]:
        assert part in full
        assert part not in lean


def test_magma_is_linked_into_the_lazy_library_and_calls_lapack_in_the_cpu_one(bazel, cpu, cuda):
    def users(lines, part):
        return [output for output, line in lines.items() if output and part in " ".join(line)]

    assert users(cuda, "rt_magma/_objs/magma/") == ["libtorch_cuda_linalg.so"]
    assert users(cuda, "rt_magma/_objs/lapack/") == ["libtorch_cpu.so"]
    for lines in (cpu, commands(bazel, *CUDA, "--magma=false")):
        assert users(lines, "rt_magma") == []


def test_with_the_static_runtime_magmas_kernels_are_loaded_with_torch(bazel, cuda):
    static = commands(bazel, *CUDA, "--cudart=static")
    assert "libtorch_cuda_linalg.so" in " ".join(static["libtorch.so"])
    assert "libtorch_cuda_linalg.so" not in " ".join(cuda["libtorch.so"])
    assert "-Wl,--no-as-needed" in static["torch_C.so"]
    assert "-Wl,--no-as-needed" not in cuda["torch_C.so"]
    no_magma = commands(bazel, *CUDA, "--cudart=static", "--magma=false")
    assert "libtorch_cuda_linalg.so" not in " ".join(no_magma["libtorch.so"])


def test_an_extension_has_its_own_static_runtime_as_it_may_be_imported_late(bazel):
    query = 'mnemonic("Link", outputs(".*[.]module/_C[.]so", deps(//examples/extension:wheel)))'
    link = bazel("aquery", query, *CUDA, "--cudart=static", "--torch=source").stdout
    assert "libcudart_static.a" in link
    assert "one_copy_" not in link.partition("Command Line:")[2]


def test_the_less_optimized_objects_are_linked_after_all_but_the_vectorized_ones(cpu):
    levels = {
        Path(output).parts[1]: [word for word in line if word.startswith("-O")][-1]
        for output, line in objects_of(cpu, ["torch_cpu_generated"]).items()
    }
    assert levels == {"torch_cpu_generated": "-O2", "torch_cpu_generated_recorders": "-O1"}
    linked = list(dict.fromkeys(re.findall(r"_objs/(\w+)/", " ".join(cpu["libtorch_cpu.so"]))))
    after = linked[linked.index("torch_cpu_generated_recorders") + 1 :]
    assert [name for name in after if name.startswith(("aten_", "torch_"))] == [
        "torch_cpu_caffe2_avx2",
        "aten_kernels_avx2",
        "aten_kernels_avx512",
    ]


def test_a_quick_build_has_the_same_libraries_and_only_the_kernels_that_its_gpus_call(bazel, cuda):
    def compiled(lines, name):
        units = [output for output in lines if name in output and "/sm_" in output]
        return sorted(("/patched/" in unit, unit.rpartition("/")[2]) for unit in units)

    hopper = commands(bazel, *CUDA, "--config=quick")
    both = commands(bazel, *CUDA, "--config=sm86", "--config=quick")
    assert {each for each in hopper if ".so" in each} == {each for each in cuda if ".so" in each}
    assert compiled(cuda, "MixedDtypesLinear") == [(False, "sm_90.ii")]
    assert compiled(hopper, "MixedDtypesLinear") == [(True, "sm_90.ii")]
    assert compiled(both, "MixedDtypesLinear") == [(False, "sm_86.ii"), (False, "sm_90.ii")]
    assert compiled(cuda, "RowwiseScaledMM") == [(False, "sm_90.ii"), (False, "sm_90a.ii")]
    assert compiled(hopper, "RowwiseScaledMM") == [(False, "sm_90a.ii")]
    assert [len(compiled(lines, "_hdim")) for lines in (cuda, hopper)] == [48, 6]
    assert len(compiled(hopper, "_hdim128_")) == 6


def test_a_cuda_that_cannot_compile_pytorch_is_refused(bazel):
    message = bazel.fails(
        "build", "--nobuild", "@rt_pytorch//:cuda_config_headers", "--config=cu130"
    )
    assert "PyTorch 2.6.0 does not build with --config=cu130" in message
    assert "--config=cu121" in message


def test_a_misspelt_name_in_the_releases_unbatched_is_an_error(checkout, bazel_in):
    for listing in checkout.glob("third_party/pytorch/releases/*/unbatched.bzl"):
        listing.write_text(listing.read_text().replace("native/RNN.cpp", "native/RMN.cpp"))
    assert 'RMN.cpp", which is no file' in bazel_in(checkout).fails("query", "@rt_pytorch//:c10")


def test_windows_is_refused(bazel):
    assert "needs MSVC" in bazel.fails("build", "--nobuild", "//:wheel", "--config=windows")


def test_arm_takes_openblas_and_no_x86_code(bazel):
    lines = commands(bazel, "--config=aarch64")
    link = " ".join(lines["libtorch_cpu.so"])
    assert "openblas" in link
    assert "_objs/advsimd" in link
    assert "rt_mkl" not in link
    assert not [word for line in lines.values() for word in line if word.startswith("-mavx")]


@pytest.mark.full
def test_the_sample_compiles_for_arm(bazel):
    outputs = bazel.outputs("//third_party/pytorch:sample", "--config=aarch64")
    machines = {int.from_bytes(path.read_bytes()[18:20], "little") for path in outputs}
    assert machines == {EM_AARCH64}


@pytest.mark.full
def test_the_sample_compiles_for_all_seven_architectures(bazel):
    outputs = bazel.outputs("//third_party/pytorch:sample", "--config=cu121")
    (path,) = (path for path in outputs if path.name == "fatbin.o")
    with path.open("rb") as file:
        section = ELFFile(file).get_section_by_name(".nv_fatbin")
        codes = fatbin.codes(file, section["sh_offset"], section["sh_size"])
    assert set(codes) == {f"sm_{each}" for each in (50, 60, 70, 75, 80, 86, 90)}


@pytest.mark.parametrize(("flags", "batches"), [((), 0), (CUDA, 1)], ids=["cpu", "cu121"])
def test_the_sample_compiles(bazel, flags, batches):
    outputs = bazel.outputs("//third_party/pytorch:sample", *flags)
    assert all(path.read_bytes().startswith(b"\x7fELF") for path in outputs)
    names = {path.name for path in outputs}
    assert {"libc10.so", "batch.cpp.o", "RegisterZeroTensor.cpp.o", "Layout.cpp.o"} <= names
    assert [path.name for path in outputs].count("fatbin.o") == batches
