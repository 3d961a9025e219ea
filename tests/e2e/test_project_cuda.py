"""Which GPU code a project's files get, and NVIDIA's libraries."""

import pytest

from support import canary
from support.projects import CUDA, binaries, build, refusal, wheel, write

ANY = "__global__ void fill(int* out) { *out = 1; }\nvoid launch() { fill<<<1, 1>>>(nullptr); }\n"
HOPPER = '__global__ void fence() { asm volatile("wgmma.fence.sync.aligned;"); }\n'
FLAGS = "options['extra_compile_args']['nvcc'] = %s"


def project(folder, change, kernel=ANY, **files):
    return write(folder / "source", change, **{"csrc/kernel.cu": kernel}, **files)


def planned(source, *options):
    result = wheel(source, *CUDA, *options, f"--plan={source}/../plan.json")
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize(
    ("change", "options", "expected"),
    [
        (FLAGS % ["-arch=sm_90a"], ["--archs=9.0"], "9.0a"),
        (FLAGS % [], ["--archs=Hopper"], "9.0+PTX"),
        (FLAGS % [] + "; os.environ['TORCH_CUDA_ARCH_LIST'] = '8.6'", [], "8.6"),
        (FLAGS % [], ["--env=TORCH_CUDA_ARCH_LIST=7.5 8.0"], "7.5;8.0"),
        (FLAGS % "['-arch=sm_%d%d' % torch.cuda.get_device_capability()]", ["--archs=8.9"], "8.9"),
        (FLAGS % ["-arch=sm_80"], ["--archs=7.5"], "7.5"),
    ],
)
def test_the_architectures_are_those_that_the_project_and_the_user_mean(
    tmp_path, change, options, expected
):
    assert f"1 CUDA files for {expected}\n" in planned(project(tmp_path, change), *options)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ("torch.cuda.get_device_capability()", [], "asks which GPU is present. Name the arch"),
        (FLAGS % ["-arch=native"], [], "--archs=9.0"),
        (
            FLAGS % ["-arch=sm_90a"],
            ["--archs=8.0,9.0"],
            "has 8.0, and the project's code runs only",
        ),
    ],
)
def test_no_architecture_is_guessed(tmp_path, change, options, message):
    assert message in refusal(project(tmp_path, change), *CUDA, *options)


def test_each_module_keeps_its_own_architectures(tmp_path):
    change = """
import sys
hopper = ext.CUDAExtension("tiny._hopper", ["fast.cu"], extra_compile_args={"cxx": [], "nvcc": ["-arch=sm_90a"]})
setup = lambda setup=setup, **given: setup(**given | {"ext_modules": [*given["ext_modules"], hopper]})
"""  # noqa: E501
    built, _ = build(project(tmp_path, change, **{"fast.cu": HOPPER}), *CUDA, "--archs=8.0,9.0")
    codes = [set(binary.gpu_codes) for _, binary in sorted(binaries(built).items())]
    assert codes == [{"sm_80", "sm_90"}, {"sm_90a"}]


def test_the_projects_own_nvcc_and_a_device_link_give_the_same_bytes_twice(tmp_path):
    change = """
sources.remove("csrc/kernel.cu")
nvcc = [ext.CUDA_HOME + "/bin/nvcc", "-arch=sm_80", "-Xcompiler", "-fPIC,-march=native"]
subprocess.check_call([*nvcc, "-dc", "csrc/kernel.cu", "other.cu"])
subprocess.check_call([*nvcc, "-dlink", "kernel.o", "other.o", "-o", "linked.o"])
options["extra_objects"] = ["kernel.o", "other.o", "linked.o"]
"""
    kernel = "__device__ int one();\n__global__ void fill(int* out) { *out = one(); }\n"
    other = "#ifdef __AVX__\n#error\n#endif\n__device__ int one() { return 1; }\n"
    source = project(tmp_path, change, kernel, **{"other.cu": other})
    first = build(source, *CUDA)[0].read_bytes()
    built, _ = build(source, *CUDA, TMPDIR=tmp_path)
    assert built.read_bytes() == first
    assert all("sm_80" in binary.gpu_codes for binary in binaries(built).values())


def test_nvidias_libraries_are_fetched_when_they_are_used(tmp_path):
    change = "sources[1:] = ['uses.cpp']; options['libraries'] = open('names').read().split()"
    uses = """
        #include <cufft.h>
        #include <nvml.h>
        #include <nvtx3/nvToolsExt.h>
        int use(int* version) { return nvmlInit() + cufftGetVersion(version); }
    """
    source = project(tmp_path, change, **{"uses.cpp": uses, "names": "cufft nvidia-ml"})
    built, _ = build(source, *CUDA, "--archs=9.0")
    (binary,) = binaries(built).values()
    assert {"libcufft.so.11", "libnvidia-ml.so.1"} <= set(binary.needed) and not binary.gpu_codes
    assert "$ORIGIN/../nvidia/cufft/lib" in binary.rpath
    assert canary.requirements(built) == ["six", "torch==2.6.0"]


def test_a_compiler_that_the_project_downloads_is_not_used(tmp_path):
    change = "os.environ['PYTORCH_NVCC'] = '/bin/false'"
    assert "the pinned nvcc stands for" in build(project(tmp_path, change), *CUDA)[1]


def test_a_project_finds_nvidias_packages_by_their_metadata(tmp_path):
    change = """
import importlib.metadata
assert [each for each in importlib.metadata.distributions() if "nccl" in each.name]
"""
    assert "uses NVIDIA's packages" in build(project(tmp_path, change), *CUDA)[1]
