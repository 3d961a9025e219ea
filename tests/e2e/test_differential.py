"""Our rules take what `cc_binary` and nvcc take, and give the same program."""

import functools
import os
import re
import subprocess
import zipfile
from collections import namedtuple

import pytest

from support import consumers
from support.bazel import Bazel, copy_checkout
from support.cases import CUDA_CASES, CUDA_FILES, MODULE, PROGRAMS, REFUSED
from support.machine_code import machine_code
from support.packages import binutil, tree

CUDA = ["--config=cu121", "--config=sm90"]
LOADS = """\
load("//bazel:defs.bzl", "cpp_binary", "cpp_library", "cpp_shared_library", "cuda_binary")
load("//bazel:defs.bzl", "cuda_library", "cuda_objects", "generate", "package_tree")
load("//bazel:defs.bzl", "prebuilt_library", "python_program", "torch_extension", "wheel")
"""

Workspace = namedtuple("Workspace", ["bazel", "write", "output"])


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    root = copy_checkout(tmp_path_factory.mktemp("differential"))
    bazel = Bazel(root, [f"--output_base={tmp_path_factory.mktemp('output_base')}"])

    with (root / "WORKSPACE").open("a") as file:
        file.write('local_repository(name = "other", path = "ours/other")\n')

    def write(package, build, files):
        for name, text in {"BUILD.bazel": LOADS + build, **files}.items():
            (root / package / name).parent.mkdir(parents=True, exist_ok=True)
            (root / package / name).write_text(text + "\n")

    def output(program):
        return subprocess.check_output([root / "bazel-bin" / program], text=True)

    yield Workspace(bazel, write, output)
    bazel("clean", "--expunge", check=False)


def test_programs_print_what_cc_binarys_print(workspace):
    for name, (attributes, files, _) in PROGRAMS.items():
        made = 'genrule(name = "made", outs = ["made/n.h"], cmd = "echo \'#define N 4\' > $@")\n'
        rules = [f'{rule}(name = "{rule}", {attributes})\n' for rule in ("cc_binary", "cpp_binary")]
        workspace.write(f"programs/{name}", made + "".join(rules), files)
    workspace.bazel("build", "//programs/...")
    expected = {name: printed for name, (_, _, printed) in PROGRAMS.items()}
    for rule in ("cc_binary", "cpp_binary"):
        assert {name: workspace.output(f"programs/{name}/{rule}") for name in PROGRAMS} == expected


def test_what_cc_binary_has_no_equal_for(workspace):
    build = """
cpp_binary(
    name = "x",
    srcs = ["main.cpp", "a.cpp", "@other//ours:a.cpp"],
    copts = ["-fopenmp", '-DSAID="a b"'],
    linkopts = ["-fopenmp", "-Wl,-rpath,$ORIGIN"],
    local_defines = ['TEXT="c"', "LETTER='d'"],
    batch_size = 4,
)
"""
    files = {
        "main.cpp": "#include <cstdio>\nstatic int f(int) { return 0; }\nint one(), two();\n"
        'int main() { std::printf("%s%s%c %d", SAID, TEXT, LETTER, one() + two() + f(1)); }',
        "a.cpp": "static int f(double) { return 1; }\nint one() { int n = 0;\n"
        "#pragma omp parallel num_threads(3) reduction(+:n)\nn += f(1);\nreturn n; }",
        "other/WORKSPACE": "",
        "other/ours/BUILD.bazel": 'exports_files(["a.cpp"])',
        "other/ours/a.cpp": "int two() { return 20; }",
    }
    workspace.write("ours", build, files)
    workspace.bazel("build", "//ours:x")
    assert workspace.output("ours/x") == "a bcd 23"


@pytest.mark.parametrize(
    ("rule", "names"), [("cpp_binary", "unbatched"), ("cuda_binary", "link_first")]
)
def test_a_listed_name_that_is_no_source_is_an_error(workspace, rule, names):
    build = f'{rule}(name = "x", srcs = ["main.cpp"], {names} = ["main.cpp", "ain.cpp"])'
    workspace.write(names, build, {"main.cpp": ""})
    result = workspace.bazel.fails("build", "--nobuild", f"//{names}:x", *CUDA)
    assert f'//{names}:x names "ain.cpp"' in result


def test_the_age_of_a_header_changes_no_program(workspace):
    once = '#pragma once\n#include "part.h"'
    main = '#include <cstdio>\n#include "a/all.h"\n#include "b/all.h"\nint main() { puts(PART); }'
    files = {"a/all.h": once, "b/all.h": once, "main.cpp": main, "main.cu": main, "other.cpp": ""}
    files |= {f"{each}/part.h": f'#undef PART\n#define PART "{each}"' for each in "ab"}
    rules = {
        "native": 'cc_binary(srcs = ["main.cpp"]',
        "plain": 'cpp_binary(srcs = ["main.cpp"]',
        "batched": 'cpp_binary(batch_size = 4, srcs = ["main.cpp", "other.cpp"]',
        "whole": 'cpp_binary(copts = ["-Werror"], srcs = ["main.cpp"]',
        "cuda": 'cuda_binary(srcs = ["main.cu"]',
    }
    build = [f'{start} + glob(["*/*.h"]), name = "{name}")' for name, start in rules.items()]
    workspace.write("ages", "\n".join(build), files)
    os.utime(workspace.bazel.workspace / "ages/b/all.h", (1, 1))
    workspace.bazel("build", "//ages:all", *CUDA)
    assert {workspace.output(f"ages/{name}") for name in rules} == {"a\n"}


def test_a_file_under_edit_keeps_its_headers_pragmas(workspace):
    files = {
        "a.cpp": '#include <cstdio>\n#include "push.h"\nstruct A { char c; int i; };\n'
        '#pragma pack(pop)\nint main() { std::printf("%zu", sizeof(A)); }',
        "push.h": "#pragma pack(push, 1)",
    }
    workspace.write("edit", 'cpp_binary(name = "x", srcs = ["a.cpp", "push.h"])', files)
    workspace.bazel("build", "//edit:x", "--editing=edit/a.cpp")
    assert workspace.output("edit/x") == "5"


def test_cuda_programs_hold_stock_nvccs_kernels(workspace):
    build = "\n".join(targets for targets, _ in CUDA_CASES.values())
    workspace.write("cuda", build.replace("ARCHIVER", str(binutil("ar"))), CUDA_FILES)
    results = []
    for flag in ("--stock_nvcc=false", "--stock_nvcc=true"):
        workspace.bazel("build", *(f"//cuda:{name}" for name in CUDA_CASES), *CUDA, flag)
        folder = workspace.bazel.workspace / "bazel-bin/cuda"
        results.append({name: machine_code([folder / name]) for name in CUDA_CASES})
    assert {name: len(each) for name, each in results[0].items()} == {
        name: count for name, (_, count) in CUDA_CASES.items()
    }
    assert results[0] == results[1]


def test_input_that_cannot_work_is_refused_with_its_name(workspace):
    for name, (build, files, _) in REFUSED.items():
        workspace.write(f"refused/{name}", build, files)
    errors = workspace.bazel.fails("build", "-k", *(f"//refused/{n}:x" for n in REFUSED), *CUDA)
    assert [name for name, (*_, says) in REFUSED.items() if not re.search(says, errors)] == []
    assert "KeyError" not in errors


def test_a_wheel_has_one_static_cuda_runtime(workspace, tmp_path):
    build = """
cuda_library(name = "k", srcs = ["k.cu"])
cpp_shared_library(name = "core", deps = [":k"])
cpp_library(name = "m", srcs = ["m.cpp"], deps = ["//toolchains/python:headers", ":core"])
cpp_shared_library(name = "binding", allow_undefined = True, deps = [":m"])
cpp_library(name = "runtime", deps = ["//third_party/nvidia:cudart"])
cpp_shared_library(name = "late", allow_undefined = True, deps = [":m", ":runtime"],
                   own_copies = ["//third_party/nvidia:cudart"])
package_tree(name = "tree", distribution = "t", version = "1", root = "t",
             libraries = [":core"], extensions = {":binding": "t._C"})
wheel(name = "wheel", tree = ":tree")
"""
    # An error that one library causes is seen by the other only if they share the runtime.
    files = {
        "k.cu": "int fail() { return cudaSetDevice(-1); }",
        "m.cpp": "#include <cuda_runtime.h>\nint fail();\n"
        "int work() { int error = fail(); return error && error == cudaPeekAtLastError(); }\n"
        + MODULE,
    }
    workspace.write("static", build, files)
    (wheel,) = workspace.bazel.outputs("//static:wheel", *CUDA, "--cudart=static")
    zipfile.ZipFile(wheel).extractall(tmp_path)
    python = tree("python-3.12") / "bin/python3.12"
    assert consumers.run(python, "-Bc", "import t._C; print(t._C.call())", cwd=tmp_path) == "1\n"
    (module,) = tmp_path.glob("t/_C*.so")
    symbols = consumers.run(binutil("nm"), "-Du", module)
    assert re.search(r"one_copy_\w+_cudaPeekAtLastError", symbols)
    (late,) = workspace.bazel.outputs("//static:late", *CUDA, "--cudart=static")
    assert "one_copy_" not in consumers.run(binutil("nm"), "-D", late)
    assert " t cudaPeekAtLastError" in consumers.run(binutil("nm"), late)


@pytest.mark.full
def test_an_extension_takes_relocatable_and_generated_code_and_keeps_assert(workspace, tmp_path):
    build = """
genrule(name = "step", outs = ["made.cu"], cmd = "echo '__device__ int step() { return 1; }' > $@")
torch_extension(name = "x", modules = {"x._C": ["m.cpp", "k.cu", ":step"]}, version = "1",
                nvcc_copts = ["-rdc=true"])
torch_extension(name = "driver", modules = {"d._C": ["m.cpp", "driver.cu"]}, version = "1")
"""
    files = {
        "m.cpp": MODULE,
        "k.cu": "#include <cassert>\nextern __device__ int step();\n"
        "__global__ void k() { assert(step()); }\nint work() { return 1; }",
        "driver.cu": "#include <cuda.h>\nint work() { return cuInit(0); }",
    }
    workspace.write("extension", build, files)
    (wheel,) = workspace.bazel.outputs("//extension:x", *CUDA)
    zipfile.ZipFile(wheel).extractall(tmp_path)
    assert b"__assertfail" in next(tmp_path.glob("x/_C*.so")).read_bytes()
    assert "needs cuInit" in workspace.bazel.fails("build", "//extension:driver", *CUDA)


def test_check_batches_names_both_files_of_a_clash_that_no_text_shows(workspace):
    files = {
        "a.cpp": "namespace n { int f(int) { return 1; } } using namespace n;",
        "b.cpp": "int f(double) { return 2; } int b() { return f(1); }",
        "c.cpp": 'static const char* text = "c"; double c() { return 0.5 * *text; }',
    }
    build = """
cpp_library(name = "bad", srcs = ["a.cpp", "b.cpp", "c.cpp"], batch_size = 4)
cpp_library(name = "good", srcs = ["b.cpp", "c.cpp"], hdrs = ["noisy.h"], batch_size = 4)
genrule(name = "noisy", outs = ["noisy.h"], cmd = "echo noise; touch $@")
[cpp_library(
    name = name,
    srcs = ["a.cpp", "b.cpp"],
    batch_size = select({"//bazel/flags:quick_enabled": quick, "//conditions:default": 4 - quick}),
) for name, quick in [("only_quick", 4), ("never_quick", 0)]]
"""
    workspace.write("quiet", build, files)
    root = workspace.bazel.workspace
    (root / "user.bazelrc").write_text(f"startup {workspace.bazel.startup[0]}\n")
    command = [root / "tools/command", "check_batches", "//quiet:bad", "//quiet:good"]
    run = functools.partial(subprocess.run, cwd=root, capture_output=True, text=True)
    result = run([*command, "//quiet:only_quick"])
    assert result.returncode == 1, result.stderr
    assert result.stdout.startswith(
        "quiet/b.cpp has other code than alone in its batch with quiet/a.cpp."
    )
    assert re.search(r"2 batches, 3 files, \d+ symbols: 1 files differ", result.stdout)
    objects = root / "bazel-bin/quiet/_objs"
    assert objects.is_dir()
    assert not [file for file in objects.rglob("*") if file.suffix in (".o", ".ii")]

    result = run([*command, "//quiet:never_quick"])
    assert result.returncode
    assert "quiet/a.cpp in //quiet:never_quick cannot be checked" in result.stderr
