"""What PyTorch's own build asks of `wheel`, in projects of a few lines."""

import json
import shutil
import subprocess
import zipfile

import pytest

from support import ROOT, canary
from support.projects import CPU, MODULE, binaries, build, evaluate, plain, refusal, write

NO_TORCH = ["--torch=none", *CPU[1:]]
THREADS = """
#include <omp.h>
static int threads(void) {
  int count = 0;
#pragma omp parallel num_threads(3) reduction(+ : count)
  count += 1;
  return count;
}
#define VALUE threads()
"""

# As in PyTorch 2.14 and later: its backend, its oldest tools, and the way it finds its libraries.
PYPROJECT = """
[build-system]
requires = ["scikit-build-core>=1.0", "cmake>=3.27"]
build-backend = "scikit_build_core.build"

[project]
name = "torch"
dynamic = ["version"]

[tool.scikit-build]
experimental = true
wheel = { install-dir = "torch", packages = ["torch"] }
metadata.version = { provider = "version", provider-path = "tools" }
"""
VERSION = "def dynamic_metadata(*_):\n    return '9.0.0'\n"
CMAKE = """
cmake_minimum_required(VERSION 3.27)
project(torch LANGUAGES C CXX)
if(CMAKE_CXX_COMPILER_VERSION VERSION_LESS 11.3)
  message(FATAL_ERROR "GCC is too old")
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_LINK_WHAT_YOU_USE TRUE)
set(CMAKE_INSTALL_RPATH "$ORIGIN/lib")
find_package(OpenMP REQUIRED)
find_package(Python REQUIRED COMPONENTS Development.Module)

add_library(torch_cpu SHARED dot.cpp)
foreach(part intel_lp64 gnu_thread core)
  find_library(${part} libmkl_${part}.a REQUIRED)
  target_link_libraries(torch_cpu PRIVATE ${${part}} -Wl,--exclude-libs,libmkl_${part}.a)
endforeach()
target_link_libraries(torch_cpu PRIVATE OpenMP::OpenMP_CXX dl)
python_add_library(_C MODULE WITH_SOABI module.c)
target_link_libraries(_C PRIVATE torch_cpu)
install(TARGETS _C DESTINATION .)
install(TARGETS torch_cpu DESTINATION lib)

if("$ENV{USE_CUDA}")
  enable_language(CUDA)
  find_package(CUDAToolkit 12.6 REQUIRED)
  add_library(torch_cuda SHARED kernel.cu)
  set_target_properties(torch_cuda PROPERTIES CUDA_STANDARD 20 CUDA_RUNTIME_LIBRARY Shared)
  foreach(name cudnn cusparseLt nccl)
    find_library(${name} ${name} PATHS ${CUDAToolkit_LIBRARY_DIR} REQUIRED)
    target_link_libraries(torch_cuda PRIVATE ${${name}})
  endforeach()
  install(TARGETS torch_cuda DESTINATION lib)
endif()
"""
DOT = """
#include <mkl_cblas.h>
#include <span>
extern "C" int dot() {
  const float numbers[] = {3, 4};
  const std::span all(numbers);
  return cblas_sdot(all.size(), all.data(), 1, all.data(), 1);
}
"""
KERNEL = """
#include <cudnn.h>
#include <cusparseLt.h>
#include <nccl.h>
__global__ void fill(int* out) { *out = 1; }
int versions(int* out) { return cudnnGetVersion() + ncclGetVersion(out) + cusparseLtInit(0); }
"""


def test_only_a_wheel_with_no_torch_has_an_openmp_runtime(tmp_path):
    change = "module.extra_compile_args = module.extra_link_args = ['-fopenmp']"
    source = plain(tmp_path / "source", change, {"value.h": THREADS})
    built, _ = build(source, *NO_TORCH)
    assert "tiny/lib/libgomp.so.1" in binaries(built)
    loaded = "'tiny/lib/libgomp' in open('/proc/self/maps').read()"
    assert evaluate(built, f"tiny._C.value, {loaded}") == "3 True"
    (binary,) = binaries(build(source, *CPU)[0]).values()
    assert "libgomp.so.1" not in binary.needed


def test_pytorch_is_built_against_no_torch(tmp_path):
    source = plain(tmp_path / "source", "", {"torch/__init__.py": ""})
    assert "Write --torch=none" in refusal(source, *CPU)
    assert "no torch needs --cuda" in refusal(source, "--python=3.12")


def test_a_file_that_reads_nothing_of_python_is_preprocessed_once_for_all(tmp_path):
    change = """
    subprocess.check_call(["cc", "-fPIC", "-c", "free.c"])
    flags = subprocess.check_output(["python3-config", "--includes"], text=True).split()
    subprocess.check_call(["cc", "-fPIC", "-c", "bound.c", *flags])
    module.extra_objects = ["free.o", "bound.o"]
    """
    files = {
        "bound.c": "#include <patchlevel.h>\nint minor = PY_MINOR_VERSION;",
        "free.c": "int one = 1;",
        "value.h": "extern int minor, one;\n#define VALUE (minor + one)",
    }
    source, cache = plain(tmp_path / "source", change, files), tmp_path / "cache"
    counts = []
    for python in "3.12", "3.11":
        built, _ = build(source, *NO_TORCH[:2], f"--python={python}", "--", f"--disk_cache={cache}")
        counts.append(len(list(cache.glob("calls/*/*"))))
    # A file has two notes and an object. Those of free.c serve both.
    assert counts == [9, 15]
    assert b"cpython-311" in built.read_bytes()


@pytest.mark.full
def test_the_example_manifest_builds_a_project_like_pytorch(tmp_path):
    files = {
        "CMakeLists.txt": CMAKE,
        "dot.cpp": DOT,
        "kernel.cu": KERNEL,
        "module.c": MODULE,
        "pyproject.toml": PYPROJECT,
        "setup.py": None,
        "tools/version.py": VERSION,
        "torch/__init__.py": "",
        "value.h": "int dot(void);\n#define VALUE dot()",
    }
    write(tmp_path / "pytorch", **files)
    shutil.copy(ROOT / "examples/pytorch/release.toml", tmp_path)
    command = [ROOT / "tools/command", "release", "release.toml", "dist"]
    subprocess.run(command, cwd=tmp_path, check=True)
    cpu, cuda = sorted(tmp_path.glob("dist/**/*.whl"), key=lambda path: path.name)
    assert [each.name.split("-")[1] for each in (cpu, cuda)] == ["9.0.0+cpu", "9.0.0+cu126"]
    assert evaluate(cpu, "torch._C.value", "torch._C") == "25"
    assert canary.requirements(cpu) == []
    with zipfile.ZipFile(cpu) as archive:
        (sbom,) = (name for name in archive.namelist() if name.endswith(".cdx.json"))
        listed = {each["name"] for each in json.loads(archive.read(sbom))["components"]}
        assert {"libgomp", "mkl-static"} <= listed
        assert any("licenses/third_party/mkl-static/" in name for name in archive.namelist())
    required = {line.partition("==")[0] for line in canary.requirements(cuda)}
    wanted = {f"nvidia-{name}-cu12" for name in ("cuda-runtime", "cudnn", "cusparselt", "nccl")}
    assert wanted <= required
    library = binaries(cuda)["torch/lib/libtorch_cuda.so"]
    assert "$ORIGIN/../../nvidia/cudnn/lib" in library.rpath and "sm_90" in library.gpu_codes
