"""`wheel --platform=aarch64`."""

import shutil
import zipfile
from pathlib import Path

import pytest

from rules_torch.audit import report
from support import arm, canary
from support.consumers import run
from support.packages import tree
from support.projects import MODULE, binaries, build, plain, refusal, wheel

ARM = ["--platform=aarch64", "--torch=2.13", "--python=3.12"]
CPU, CUDA = [*ARM, "--cuda=cpu"], [*ARM, "--archs=9.0"]
SUFFIX = ".cpython-312-aarch64-linux-gnu.so"
GENERATOR = '#include <stdio.h>\nint main() { printf("#define VALUE %d\\n", (char)-1); }\n'
KERNEL = "__global__ void fill(int* out) { *out = 0x12345600 + (char)-1; }\n"
CMAKE = """
cmake_minimum_required(VERSION 3.26)
project(tiny LANGUAGES C CXX CUDA)
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  message(FATAL_ERROR ${CMAKE_SYSTEM_PROCESSOR})
endif()
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(CUDAToolkit REQUIRED)
add_executable(generator generator.c)
add_custom_command(OUTPUT value.h COMMAND generator > value.h)
python_add_library(_C MODULE WITH_SOABI module.c kernel.cu value.h)
set_target_properties(_C PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
target_include_directories(_C PRIVATE ${CMAKE_BINARY_DIR})
target_link_libraries(_C PRIVATE CUDA::cuda_driver)
install(TARGETS _C DESTINATION tiny)
"""
PYPROJECT = """
build-system = {requires = ["scikit-build-core"], build-backend = "scikit_build_core.build"}
project = {name = "tiny", version = "1.0"}
"""
WITH_TORCH = """
cmake_minimum_required(VERSION 3.26)
project(tiny LANGUAGES CXX CUDA)
find_package(Torch REQUIRED)
add_library(operators SHARED operators.cpp kernel.cu)
target_link_libraries(operators PRIVATE ${TORCH_LIBRARIES})
install(TARGETS operators DESTINATION tiny)
"""
OPERATORS = """
#include <ATen/core/Tensor.h>
#include <torch/library.h>
TORCH_LIBRARY(tiny, m) { m.def("shift", [](const at::Tensor& x) { return x.add((char)-1); }); }
"""


def value(built, folder, version="3.12"):
    zipfile.ZipFile(built).extractall(folder)
    script = "import tiny._C; print(tiny._C.value)"
    return arm.python("-c", script, version=version, cwd=folder).strip()


def test_the_build_sees_an_arm_machine_and_runs_its_own_programs(tmp_path):
    change = """
        import importlib.machinery, platform, sysconfig
        assert platform.machine() == "aarch64" == subprocess.getoutput("uname -m")
        assert sysconfig.get_platform() == "linux-aarch64"
        assert "aarch64" in importlib.machinery.EXTENSION_SUFFIXES[0]
        subprocess.check_call(["c++", "-fopenmp", "generator.c", "-o", "generator"])
        made = subprocess.check_output(["./generator"])
        Path("Makefile").write_text("all:\\n\\t@./generator\\n")
        for way in "./generator", "env PATH=. generator", "make", "bash -c ./generator":
            assert subprocess.check_output(way, shell=True) == made, way
        Path("value.h").write_bytes(made)
    """
    built, _ = build(plain(tmp_path / "source", change, {"generator.c": GENERATOR}), *CPU)
    assert built.name == "tiny-1.0+cpu.torch2.13-cp312-cp312-manylinux_2_28_aarch64.whl"
    assert list(binaries(built)) == [f"tiny/_C{SUFFIX}"]
    assert value(built, tmp_path / "site") == "255"


def test_meson_runs_its_checks_and_builds_for_another_python(tmp_path):
    meson = """
        project('tiny', 'c')
        assert(host_machine.cpu_family() == 'aarch64')
        made = meson.get_compiler('c').run(files('generator.c')).stdout().split()[2]
        configure_file(output: 'value.h', configuration: {'VALUE': made})
        python = import('python').find_installation(pure: false)
        python.extension_module('_C', 'module.c', subdir: 'tiny', install: true)
    """
    pyproject = PYPROJECT.replace("scikit-build-core", "meson-python")
    files = {"pyproject.toml": pyproject.replace("scikit_build_core.build", "mesonpy")}
    files |= {"meson.build": meson, "generator.c": GENERATOR, "setup.py": None, "value.h": None}
    built, _ = build(
        plain(tmp_path / "source", files=files), *CPU, "--python=3.14t", "--torch=none"
    )
    assert built.name == "tiny-1.0+cpu-cp314-cp314t-manylinux_2_28_aarch64.whl"
    assert value(built, tmp_path / "site", "3.14t") == "255"


def test_a_binary_for_this_machine_is_refused(tmp_path):
    source = plain(tmp_path / "source", "more['package_data'] = {'tiny': ['*.so']}")
    shutil.copy(tree("gcc-11") / "runtime/libgcc_s.so.1", source / "tiny/libown.so")
    assert "tiny/libown.so" in refusal(source, *CPU)


def test_cmake_builds_kernels_whose_char_is_unsigned(tmp_path):
    files = {"CMakeLists.txt": CMAKE, "pyproject.toml": PYPROJECT, "kernel.cu": KERNEL}
    files |= {"generator.c": GENERATOR, "module.c": MODULE, "setup.py": None, "value.h": None}
    built, _ = build(plain(tmp_path / "source", files=files), *CUDA)
    (audit,) = report.audit([built], report.Options())
    assert (audit.sound, audit.gpu_codes) == (True, ("sm_90",))
    assert canary.requirements(built) == ["torch==2.13.0"]
    zipfile.ZipFile(built).extractall(tmp_path / "site")
    tools = tree("cu130-toolkit") / "bin"
    module = tmp_path / f"site/tiny/_C{SUFFIX}"
    assert "123456ff" in run(tools / "cuobjdump", "-sass", module, PATH=tools)


@pytest.mark.full
def test_a_build_that_computes_with_torch_links_against_arms(tmp_path):
    change = """
        import torch
        from torch.utils.cpp_extension import CppExtension
        Path("value.h").write_text(f"#define VALUE {torch.arange(5).sum()}")
        folder = Path(torch.__file__).resolve().parent / "include"
        modules = [CppExtension("tiny._C", ["module.c", "uses.cpp"], include_dirs=[str(folder)])]
    """
    uses = """
        #include <ATen/Config.h>
        #include <c10/core/DeviceType.h>
        static_assert(!AT_MKL_ENABLED());
        bool is_valid = c10::isValidDeviceType(c10::kCPU);
    """
    built, _ = build(plain(tmp_path / "source", change, {"uses.cpp": uses}), *CPU, "--torch=2.6")
    script = "import torch, tiny._C; print(tiny._C.value)"
    # pip would take this machine's word for it that torch needs NVIDIA's packages.
    wanted = ["--no-deps", built, "torch==2.6.0", "typing_extensions"]
    assert arm.beside_torch(script, tmp_path, *wanted).split()[-1] == "10"
    shutil.rmtree(tmp_path / "site")


@pytest.mark.full
def test_cuda_wheels_import_and_compute_on_the_cpu_beside_arms_torch(tmp_path):
    files = {"CMakeLists.txt": WITH_TORCH, "pyproject.toml": PYPROJECT, "setup.py": None}
    files |= {"kernel.cu": KERNEL, "operators.cpp": OPERATORS}
    own, _ = build(plain(tmp_path / "source", files=files), *CUDA)
    real = wheel("causal-conv1d==1.7.0", *CUDA, "-o", tmp_path / "dist")
    assert real.returncode == 0, real.stderr
    wheels = [own, Path(real.stdout.strip())]
    for audit in report.audit(wheels, report.Options()):
        assert (audit.sound, audit.gpu_codes) == (True, ("sm_90",))
    script = """if True:
        import torch, causal_conv1d, causal_conv1d_cuda
        torch.ops.load_library("tiny/liboperators.so")
        print(torch.ops.tiny.shift(torch.arange(2)).tolist())
        x = torch.ones(1, 2, 8)
        try:
            causal_conv1d.causal_conv1d_fn(x, torch.ones(2, 4))
        except RuntimeError as error:
            print(error)
    """
    said = arm.beside_torch(script, tmp_path, *wheels)
    assert "[255, 256]" in said and "Expected x.is_cuda()" in said
    shutil.rmtree(tmp_path / "site")
