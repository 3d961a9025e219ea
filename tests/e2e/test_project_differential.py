"""Each build system, run plainly beside a real torch and by `wheel`, gives the same package."""

import email
import json
import os
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from rules_torch.launcher import pip_environments
from rules_torch.pins import variants
from rules_torch.projects.machine import cuda, packages, python
from rules_torch.projects.needs import Needs
from support import projects
from support.packages import tree

KERNEL = (
    "__global__ void fill(int* out) { *out = ONE; }\nvoid launch() { fill<<<1, 1>>>(nullptr); }"
)
FILES = {
    "kernel.cu": KERNEL,
    "module.cpp": projects.MODULE + "void launch();\nvoid run() { launch(); }",
    "module.c": None,
    "tiny/helper": "#!/bin/sh\n",
}
CMAKE = """
cmake_minimum_required(VERSION 3.26)
set(CMAKE_CUDA_ARCHITECTURES 80-real)
project(tiny LANGUAGES CXX CUDA)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
add_library(kernels STATIC kernel.cu)
target_compile_definitions(kernels PRIVATE ONE=1)
set_target_properties(kernels PROPERTIES POSITION_INDEPENDENT_CODE ON)
python_add_library(_C MODULE WITH_SOABI module.cpp)
target_link_libraries(_C PRIVATE kernels)
install(TARGETS _C DESTINATION tiny)
"""
WITH_TORCH = """
execute_process(COMMAND ${Python_EXECUTABLE} -c "import torch; print(torch.utils.cmake_prefix_path, end='')" OUTPUT_VARIABLE PREFIX)
set(TORCH_CUDA_ARCH_LIST 8.0)
find_package(Torch REQUIRED PATHS ${PREFIX})
target_link_libraries(_C PRIVATE torch)
"""  # noqa: E501
MESON = """
project('tiny', 'cpp', version: '1.0')
python = import('python').find_installation(pure: false)
python.extension_module('_C', 'module.cpp', 'launch.cpp', install: true, subdir: 'tiny')
python.install_sources('tiny/__init__.py', subdir: 'tiny')
"""
PYPROJECT = """
build-system = {{ requires = ["{}"], build-backend = "{}" }}
project = {{ name = "tiny", version = "1.0", dependencies = ["six"] }}
"""
WITH_DATA = "more['package_data'] = {'tiny': ['helper']}\n"
SYSTEMS = {
    "cpp_extension": (
        WITH_DATA + "from torch.utils.cpp_extension import BuildExtension as Build, CUDAExtension\n"
        "flags = {'cxx': ['-O3'], 'nvcc': ['-DONE=1', '-gencode=arch=compute_80,code=sm_80']}\n"
        "files = ['module.cpp', 'kernel.cu']\n"
        "modules = [CUDAExtension('tiny._C', files, extra_compile_args=flags)]",
        {},
    ),
    "cmake_and_make": (
        WITH_DATA + "def cmake(self, each):\n"
        "    folder = Path(self.get_ext_fullpath(each.name)).parent.resolve()\n"
        "    more = [f'-DCMAKE_LIBRARY_OUTPUT_DIRECTORY={folder}', f'-DPython_EXECUTABLE={sys.executable}']\n"  # noqa: E501
        "    subprocess.check_call(['cmake', '-B', self.build_temp, *more])\n"
        "    subprocess.check_call(['cmake', '--build', self.build_temp])\n"
        "Build.build_extension, module.sources = cmake, []",
        {"CMakeLists.txt": CMAKE},
    ),
    "makefile": (
        WITH_DATA + "subprocess.check_call(['make'])\n"
        "module.sources, module.extra_objects = ['module.cpp'], ['libkernels.a']\n"
        "module.libraries, module.library_dirs = ['cudart'], [os.environ['CUDA_HOME'] + '/lib64']",
        {
            "Makefile": "libkernels.a: kernel.cu\n"
            "\tnvcc -DONE=1 -arch=sm_80 -Xcompiler -fPIC -c $<\n\t$(AR) rcs $@ kernel.o\n"
        },
    ),
    "scikit_build_core": (
        "",
        {
            "CMakeLists.txt": CMAKE + WITH_TORCH,
            "pyproject.toml": PYPROJECT.format("scikit-build-core", "scikit_build_core.build"),
            "setup.py": None,
        },
    ),
    "meson": (
        "",
        {
            "launch.cpp": "void launch() {}",
            "meson.build": MESON,
            "pyproject.toml": PYPROJECT.format("meson-python", "mesonpy"),
            "setup.py": None,
        },
    ),
}
LOGGER = """#!{python} -IS
import json, os, sys
with open({log!r}, "a") as log:
    print(json.dumps(sys.argv[1:]), file=log)
os.execv({program!r}, [{name!r}, *{flags!r}, *sys.argv[1:]])
"""


@pytest.fixture(scope="module")
def plainly(tmp_path_factory):
    """Builds with pip beside the real torch, on the pinned compilers. Gives the wheel and calls."""
    top, known = tmp_path_factory.mktemp("plain"), variants.load()
    variant = variants.Variant(known, known.torches["2.6"], "cu121", "3.12")
    needs = Needs(frozenset(["meson-python", "patchelf", "scikit-build-core"]), real_torch=True)
    interpreter = pip_environments.create(variant.interpreter, packages.choose(variant, needs))
    site, gcc, log = pip_environments.site_packages(interpreter), tree("gcc-11"), top / "calls"
    libraries = cuda.trees(variant, cuda.on_demand(variant))
    cuda.lay_out(top / "cuda", tree("cu121-toolkit"), libraries.values())
    (top / "bin").mkdir()
    sysroot = tree("sysroot-2.28") / "sysroot"
    flags = [f"--sysroot={sysroot}", f"-B{sysroot}/lib", f"-L{sysroot}/lib"]
    programs = {"cuda/bin/nvcc": (tree("cu121-toolkit") / "bin/nvcc", top / "cuda/bin/nvcc", [])}
    for name, real in {"c++": "g++", "cc": "gcc", "g++": "g++", "gcc": "gcc"}.items():
        programs[f"bin/{name}"] = (*[gcc / f"bin/x86_64-conda-linux-gnu-{real}"] * 2, flags)
    for place, (program, name, more) in programs.items():
        values = {"log": str(log), "name": str(name), "program": str(program), "flags": more}
        (top / place).write_text(LOGGER.format(python=interpreter, **values))
        (top / place).chmod(0o755)
    for name in ("ar", "ranlib", "strip"):
        (top / "bin" / name).symlink_to(gcc / f"bin/x86_64-conda-linux-gnu-{name}")
    (top / "bin/meson").write_text(f'#!/bin/sh\nexec {interpreter} -m mesonbuild.mesonmain "$@"')
    (top / "bin/meson").chmod(0o755)
    for name in ("cmake", "make"):
        (top / "bin" / name).symlink_to(tree(name) / "bin" / name)
    path = os.pathsep.join(map(str, [top / "bin", top / "cuda/bin", site / "scripts", os.defpath]))
    variables = {"CUDA_HOME": str(top / "cuda"), "PATH": path, "PYTHONPYCACHEPREFIX": str(top)}

    def build(source):
        log.write_text("")
        command = [
            sys.executable,
            "-m",
            "pip",
            "--python",
            interpreter,
            "wheel",
            "--no-build-isolation",
            "--no-deps",
            ".",
        ]
        result = subprocess.run(command, cwd=source, env=variables, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        (built,) = source.glob("*.whl")
        return built, [json.loads(line) for line in log.read_text().splitlines()]

    return build


def flags_of(commands):
    """For each source, its compile's flags. Policies leave out paths, and Python's own flags."""
    found = {}
    for words in commands:
        sources = [word for word in words if Path(word).name in ("kernel.cu", "module.cpp")]
        if "-c" in words and sources and "-E" not in words:
            lists = [w.removeprefix("-Xcompiler=") for w in words if w not in HOST_LISTS]
            own = [shlex.split(word)[0] if word[0] == "'" else word for word in lists]
            kept = {word for word in own if word.startswith("-") and not word.startswith(IGNORED)}
            found[Path(sources[0]).name] = kept - set(python.FLAGS.split())
    return found


HOST_LISTS = ("--compiler-options", "-Xcompiler")
# Paths and files, architectures in all spellings, and what conda-forge adds to Python's flags.
IGNORED = ("-B", "-I", "-L", "-M", "-c", "-isystem", "-o", "-x", "--options-file", "--dependency")
IGNORED += ("--generate-", "-arch", "-gencode", "-fdiagnostics-color", "-fno-merge-constants")
IGNORED += ("-fdebug-prefix-map",)


def package(built):
    with zipfile.ZipFile(built) as archive:
        members = [each for each in archive.infolist() if not each.is_dir()]
        (metadata,) = (archive.read(m) for m in members if m.filename.endswith("/METADATA"))
    fields = email.message_from_bytes(metadata).items()
    return {
        # CMake chooses a library's mode by the builder's Linux distribution.
        "files": {
            m.filename: m.filename.endswith(".so") or m.external_attr >> 16 & 0o100
            for m in members
            if "-info/" not in m.filename
        },
        "metadata": sorted(
            (name, value.partition("+")[0])
            for name, value in fields
            if not value.startswith(("torch==2.6.0", "torch!=2.6.0+", "third_party/"))
        ),
        "tags": built.name.split("-")[2:4],
        "binaries": {
            name: (
                {each for each in binary.exports if each[0] != "_" or each[1] == "Z"},
                set(binary.gpu_codes),
            )
            for name, binary in projects.binaries(built).items()
        },
    }


@pytest.mark.parametrize("system", SYSTEMS)
def test_wheel_does_what_a_plain_build_does(system, plainly, tmp_path):
    change, files = SYSTEMS[system]
    source = projects.plain(tmp_path / "source", change, FILES | files)
    (source / "tiny/helper").chmod(0o755)
    ours, _ = projects.build(source, *projects.CUDA)
    projects.wheel(source, *projects.CUDA, f"--plan={tmp_path}/plan.json")
    planned = [each["arguments"] for each in json.loads((tmp_path / "plan.json").read_text())]
    theirs, commands = plainly(source)
    assert package(ours) == package(theirs)
    abi = {"-D_GLIBCXX_USE_CXX11_ABI=0"}  # torch's, which we give to every file.
    assert flags_of(planned) == {name: flags | abi for name, flags in flags_of(commands).items()}
    assert "module.cpp" in flags_of(planned)
