"""Inputs for the rules that are easy to get wrong."""


def _printing(format, value, before=""):
    return f'#include <stdio.h>\n{before}\nint main() {{ printf("{format}", {value}); }}'


def _returning(name, number):
    return f'extern "C" int {name}() {{ return {number}; }}'


_NUMBER = {"main.c": _printing("%d", "N")}
_TEXT = {"main.c": _printing("%s", "TEXT")}
_ASSEMBLY = '.text\n.globl {0}\n{0}: mov ${1}, %eax\nret\n.section .note.GNU-stack,"",@progbits'

# The attributes, the files, and what the program prints. `:made` writes made/n.h.
PROGRAMS = {
    "two_flags": ('srcs = ["main.c"], copts = ["-DQUIET -DN=1"]', _NUMBER, "1"),
    "gendir": (
        'srcs = ["main.c", ":made"], copts = ["-include $(GENDIR)/programs/gendir/made/n.h"]',
        _NUMBER,
        "4",
    ),
    "location": (
        r"""srcs = ["main.c", ":made"], local_defines = ['TEXT=\\"$(rootpath :made)\\"']""",
        _TEXT,
        "programs/location/made/n.h",
    ),
    "escaped_quotes": (r"""srcs = ["main.c"], local_defines = ['TEXT=\\"1.0\\"']""", _TEXT, "1.0"),
    "single_quotes": (r"""srcs = ["main.c"], copts = ["-DTEXT='\"a b\"'"]""", _TEXT, "a b"),
    "variable": (
        r"""srcs = ["main.c"], defines = ['TEXT=\\"$(COMPILATION_MODE)$$\\"']""",
        _TEXT,
        "opt$",
    ),
    "two_link_flags": (
        'srcs = ["main.c"], linkopts = ["-Xlinker --wrap=n"]',
        {"main.c": _printing("%d", "n()", "int n(void); int __wrap_n(void) { return 3; }")},
        "3",
    ),
    "endings": (
        'srcs = ["main.c", "a.C", "b.c++", "c.s", "d.S"]',
        {
            "main.c": _printing("%d", "a() + b() + c() + d()", "int a(), b(), c(), d();"),
            "a.C": _returning("a", 1),
            "b.c++": _returning("b", 20),
            "c.s": _ASSEMBLY.format("c", 300),
            "d.S": _ASSEMBLY.format("d", 4000),
        },
        "4321",
    ),
    "incbin": (
        'srcs = ["main.c", "a.S", "data.inc"]',
        {
            "main.c": _printing(
                "%.2s%.1s",
                "first, second",
                'extern char first[], second[];\n__asm__(".data\\nsecond: '
                '.incbin \\"programs/incbin/data.inc\\"\\n.text");',
            ),
            "a.S": '.data\n.globl first\nfirst: .incbin "programs/incbin/data.inc"\n'
            '.section .note.GNU-stack,"",@progbits',
            "data.inc": "ab",
        },
        "aba",
    ),
    "warnings_as_errors": (
        'srcs = ["main.cpp"], copts = ["-Wall", "-Wextra", "-Werror"]',
        {
            "main.cpp": _printing(
                "%d",
                "count(2)",
                "#define EQUAL(a, b) ((a) == (b))\nint count(int n) { int total = 0;\n"
                "switch (n) { case 2: total += EQUAL(n, n);\n// fall through\n"
                "case 1: total += 1; }\nreturn total; }",
            )
        },
        "2",
    ),
}


def _kernel(name):
    return (
        f"extern __device__ int step(int);\n__global__ void {name}_k(int* x) {{ *x = step(*x); }}\n"
        f"void {name}() {{ {name}_k<<<1, 1>>>(nullptr); }}"
    )


CUDA_FILES = {
    "step.cu": "__device__ int step(int x) { return x + 1; }",
    "left.cu": _kernel("left"),
    "right.cu": _kernel("right"),
    "one.cpp": "void left(); int main(int count, char**) { if (count > 1) left(); }",
    "both.cpp": "void left(), right(); int main(int n, char**) { if (n > 1) left(), right(); }",
    "plain.cu": "__global__ void k(int* x) { *x = N; }\nvoid left() { k<<<1, 1>>>(nullptr); }",
    "on.h": "#pragma once\n#define ON 1",
    "default.cu": '#include "on.h"\n#ifndef ON\n#define ON 0\n#endif',
    "reads.cu": '#include "on.h"\nstatic_assert(ON);\n__global__ void k(int* x) { *x = ON; }\n'
    "void left() { k<<<1, 1>>>(nullptr); }",
}

# The targets, of which one has the key's name, and the number of functions in its machine code.
CUDA_CASES = {
    "threads": (
        'cuda_binary(name = "threads", srcs = ["plain.cu", "one.cpp"], '
        'copts = ["--threads 4", "-t2", "-DN=sizeof(\\\\\\"$(COMPILATION_MODE)\\\\\\")"])',
        1,
    ),
    "batch": (
        'cuda_binary(name = "batch", srcs = ["default.cu", "reads.cu", "on.h", "one.cpp"], '
        "batch_size = 4)",
        1,
    ),
    "rdc": (
        'cuda_binary(name = "rdc", srcs = ["left.cu", "step.cu", "one.cpp"], '
        'copts = ["-rdc=true"])',
        2,
    ),
    # The call is inlined across the two files.
    "lto": (
        'cuda_binary(name = "lto", srcs = ["left.cu", "step.cu", "one.cpp"], copts = ["-dlto"])',
        1,
    ),
    "diamond": (
        'cuda_library(name = "base", srcs = ["step.cu"], rdc = True)\n'
        '[cuda_library(name = n, srcs = [n + ".cu"], rdc = True, deps = [":base"]) '
        'for n in ("left", "right")]\n'
        'cpp_binary(name = "diamond", srcs = ["both.cpp"], deps = [":left", ":right"])',
        3,
    ),
    "vendor": (
        'cuda_objects(name = "objects", srcs = ["step.cu"])\n'
        'genrule(name = "pack", srcs = [":objects"], outs = ["libstep.a"], '
        'cmd = "ARCHIVER qcsD $@ $(SRCS)")\n'
        'prebuilt_library(name = "prebuilt", archives = ["libstep.a"])\n'
        'cuda_binary(name = "vendor", srcs = ["left.cu", "one.cpp"], rdc = True, '
        'deps = [":prebuilt"])',
        2,
    ),
}

MODULE = """
#include <Python.h>
int work();
static PyObject* call(PyObject*, PyObject*) { return PyLong_FromLong(work()); }
static PyMethodDef methods[] = {{"call", call, METH_NOARGS, nullptr}, {}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_C", nullptr, -1, methods};
PyMODINIT_FUNC PyInit__C() { return PyModule_Create(&module); }
"""

# The targets, the files, and a pattern for the error of `:x`.
REFUSED = {
    "architecture": (
        'cuda_library(name = "x", srcs = ["a.cu"], copts = ["-arch=sm_90"])',
        {"a.cu": ""},
        "has -arch=sm_90 .* use --cuda_archs",
    ),
    "language": ('cpp_library(name = "x", srcs = ["a.f90"])', {"a.f90": ""}, r"takes \.f90 files"),
    "folder": (
        'python_program(name = "write", srcs = ["write.py"], module = "write")\n'
        'generate(name = "g", args = ["$(RULEDIR)/made"], out_dirs = ["made"], tool = ":write")\n'
        'cuda_library(name = "x", srcs = [":g"])',
        {"write.py": "import sys\nopen(sys.argv[1] + '/one.cu', 'w')"},
        "made/one.cu lies in a generated folder",
    ),
    "batch": (
        'cuda_library(name = "x", srcs = ["a.cu", "b.cu"], batch_size = 4)',
        {"a.cu": "#pragma pack(1)", "b.cu": ""},
        "batch/a.cu cannot share a batch with refused/batch/b.cu",
    ),
    "undefined": (
        'cpp_library(name = "m", srcs = ["m.cpp"], deps = ["//toolchains/python:headers"])\n'
        'cpp_shared_library(name = "c", allow_undefined = True, deps = [":m"])\n'
        'package_tree(name = "t", distribution = "t", version = "1", root = "t", '
        'extensions = {":c": "t._C"})\n'
        'wheel(name = "x", tree = ":t")',
        {"m.cpp": MODULE},
        "undefined .* needs _Z4workv",
    ),
}
