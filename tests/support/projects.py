"""Small projects. They include no header of torch's, so they compile in seconds."""

import io
import os
import subprocess
import tempfile
import textwrap
import zipfile
from pathlib import Path

from rules_torch.formats import elf
from support import ROOT
from support.consumers import run
from support.packages import tree

SETUP = """
import os, subprocess, torch
from setuptools import setup
from torch.utils import cpp_extension as ext

sources, macros = ["csrc/module.cpp"], [("GREETING", '"a b c"')]
if torch.cuda.is_available():
    assert "release 12.1" in subprocess.check_output([ext.CUDA_HOME + "/bin/nvcc", "-V"], text=True)
    sources.append("csrc/kernel.cu")
options = dict(
    define_macros=macros,
    extra_compile_args={"cxx": ["-std=c++14"], "nvcc": ["-gencode", "arch=compute_80,code=sm_80"]},
    include_dirs=[os.path.abspath("include")],
)
more = {}
# CHANGE
setup(
    name="tiny",
    version="1.0",
    packages=["tiny"],
    package_data={"tiny": ["*.txt"]},
    entry_points={"console_scripts": ["tiny = tiny:main"]},
    install_requires=["six"],
    ext_modules=[ext.CUDAExtension("tiny._C", sources, **options)],
    **{"cmdclass": {"build_ext": ext.BuildExtension}, **more},
)
"""

FILES = {
    "csrc/kernel.cu": """
        #include <Python.h>
        #include "answer.h"
        __global__ void fill(int* out) { *out = ANSWER; }
    """,
    "csrc/module.cpp": """
        #include <Python.h>
        #include "answer.h"
        #ifndef GREETING
        #define GREETING "none"
        #endif
        static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_C", GREETING};
        PyMODINIT_FUNC PyInit__C() {
          PyObject* module = PyModule_Create(&definition);
          PyModule_AddIntConstant(module, "answer", ANSWER);
          return module;
        }
    """,
    "include/answer.h": "#define ANSWER 42\n",
    "tiny/__init__.py": "",
    "tiny/my näme: data.txt": "data",
}


def write(folder, change="", **files):
    """`change` is a line for setup.py. A file's text of None leaves it out."""
    for name, text in (FILES | {"setup.py": SETUP.replace("# CHANGE", change)} | files).items():
        if text is not None:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
    return folder


MODULE = """
#include <Python.h>
#include "value.h"
static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_C", 0, -1, 0};
PyMODINIT_FUNC PyInit__C(void) {
  PyObject* module = PyModule_Create(&definition);
  PyModule_AddIntConstant(module, "value", VALUE);
  return module;
}
"""
PLAIN_SETUP = """
import glob, os, shutil, subprocess, sys
from pathlib import Path
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

class Build(build_ext):
    pass

modules, more = [Extension("tiny._C", ["module.c"])], {}
module = modules[0]
# CHANGE
usual = dict(name="tiny", version="1.0", packages=["tiny"], cmdclass={"build_ext": Build})
setup(ext_modules=modules, **(usual | more))
"""
CPU = ["--torch=2.6", "--cuda=cpu", "--python=3.12"]
CUDA = ["--torch=2.6", "--cuda=12.1", "--python=3.12"]


def plain(folder, change="", files={}):  # noqa: B006
    """One C module, whose `value` is the macro VALUE of value.h. It builds with no Bazel."""
    script = PLAIN_SETUP.replace("# CHANGE", textwrap.dedent(change))
    own = {"module.c": MODULE, "setup.py": script, "value.h": "#define VALUE 1\n"}
    return write(folder, **(dict.fromkeys(FILES) | {"tiny/__init__.py": ""} | own | files))


def build(source, *arguments, **variables):
    """Build one wheel, beside the source. Returns it and the messages."""
    result = wheel(source, "-o", Path(source).with_name("dist"), *arguments, **variables)
    assert result.returncode == 0, result.stderr
    return Path(result.stdout.strip()), result.stderr


def refusal(source, *arguments, **variables):
    output = Path(source).with_name("refused")
    result = wheel(source, "-o", output, *arguments, **variables)
    assert (result.returncode, output.exists()) == (1, False), result.stderr
    assert 'rules_torch/commands/wheel/__main__.py", line' not in result.stderr
    return result.stderr


def evaluate(built, expression="tiny._C.value", imports="tiny._C"):
    """What an expression gives in a Python that has only this wheel."""
    with tempfile.TemporaryDirectory() as folder:
        zipfile.ZipFile(built).extractall(folder)
        python = tree("python-3.12") / "bin/python3"
        return run(python, "-c", f"import {imports}; print({expression})", cwd=folder).strip()


def binaries(built):
    with zipfile.ZipFile(built) as archive:
        contents = {name: archive.read(name) for name in archive.namelist()}
    return {n: elf.read(io.BytesIO(data)) for n, data in contents.items() if data[:4] == elf.MAGIC}


def wheel(*arguments, **variables):
    command = [ROOT / "tools/command", "wheel", *arguments]
    env = os.environ | {name: str(value) for name, value in variables.items()}
    return subprocess.run(command, env=env, capture_output=True, text=True)
