"""A small setup.py project. It includes no header of torch's, so it compiles in seconds."""

import os
import subprocess

from support import ROOT

SETUP = """
import os, subprocess, torch
from setuptools import setup
from torch.utils import cpp_extension as ext

sources, macros = ["csrc/module.cpp"], [("GREETING", '"a $b c"')]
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


def wheel(*arguments, **variables):
    command = [ROOT / "tools/command", "wheel", *arguments]
    env = os.environ | {name: str(value) for name, value in variables.items()}
    return subprocess.run(command, env=env, capture_output=True, text=True)
