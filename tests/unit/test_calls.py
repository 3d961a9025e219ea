"""How a compiler's command line is read, and what the policies make of it."""

import shlex
from pathlib import Path

import pytest

from rules_torch.pins.archs import Arch
from rules_torch.projects.calls import archs, depfiles, options, steps
from rules_torch.projects.calls.policy import Policy
from rules_torch.projects.calls.steps import Call


def codes(text):
    return tuple(sorted(map(Arch.named, text.split())))


def call(text, cwd=Path("/project"), **variables):
    program, *words = shlex.split(text)
    return Call(program, tuple(words), cwd, variables)


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("-gencode arch=compute_80,code=sm_80", "sm_80"),
        ("--generate-code=arch=compute_90a,code=[sm_90a,compute_90]", "sm_90a compute_90"),
        ("-arch=sm_75", "sm_75 compute_75"),
        ("-arch compute_80 -code sm_80,sm_86", "sm_80 sm_86"),
        ("-arch=native", ""),
        ("-arch=all", "sm_75 sm_80 sm_86 sm_90 compute_90"),
        ("-arch all-major", "sm_75 sm_80 sm_90 compute_90"),
    ],
)
def test_architectures_are_read_in_every_spelling(typed, expected):
    offered = codes("sm_75 sm_80 sm_86 sm_90 sm_90a")
    assert archs.named(options.parse(typed.split(), True, Path()), offered) == codes(expected)


@pytest.mark.parametrize(
    ("own", "chosen", "expected"),
    [
        ("sm_80", "sm_90", "sm_90"),
        ("sm_80 sm_90a", "sm_80 sm_90", "sm_80 sm_90a"),
        ("sm_90a", "sm_90 sm_100", "sm_90a"),
        ("sm_89", "sm_80 sm_90", "sm_90"),
        ("sm_100f", "sm_103", "sm_100f"),
        ("sm_100a", "sm_90", "sm_100a"),
        ("", "sm_90", "sm_90"),
    ],
)
def test_the_user_chooses_among_what_a_file_can_build(own, chosen, expected):
    assert archs.choose(codes(own), codes(chosen)) == codes(expected)


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("g++ -DMODE=native -march=native -g -unknown a.cpp", "-DMODE=native -unknown a.cpp"),
        ("g++ -I/usr/include -I ours -flto=auto", "-I ours"),
        ("g++ -I/usr/local/cuda-12.4/include", "-I/ours/cuda/include"),
        ("g++ -std=gnu++1y -Iours/torch/include", "-std=gnu++17 -Iours/torch/include"),
        ("g++ -std=c++14", "-std=c++14"),
        ("g++ -std=c++14 ours/torch/library.cpp", "-std=c++14 ours/torch/library.cpp"),
        ("nvcc -Xcompiler=-march=native,-O3 -t4 -ccbin g++ -lineinfo", "-lineinfo -Xcompiler=-O3"),
        ("nvcc --compiler-options \"'-fPIC'\" -Iours,/usr", "-I ours -Xcompiler=-fPIC"),
    ],
)
def test_the_policies(typed, expected):
    policy = Policy(lambda note: None, lambda path: "ours" in path.parts, Path("/ours/cuda"))
    assert options.render(policy.read(call(typed))) == expected.split()


def test_response_files_are_expanded(tmp_path):
    (tmp_path / "inner").write_text("-DB='a b'\r\n")
    (tmp_path / "outer").write_text("-DA --options-file inner")
    assert options.render(options.parse(["@outer"], True, tmp_path)) == ["-DA", "-DB=a b"]


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("gcc --version", "Question"),
        ("gcc -E a.c", "Question"),
        ("gcc -c a.c -o /dev/null", "Question"),
        ("gcc -c a.c b.c", "Compile Compile"),
        ("g++ a.cpp b.o -o program", "Compile Link"),
        ("nvcc -dlink a.o", "DeviceLink"),
        ("nvcc -ptx a.cu", "Question"),
    ],
)
def test_a_call_is_read_as_steps(typed, expected):
    each = call(typed)
    typed = options.parse(each.arguments, each.program == "nvcc", each.cwd)
    assert [type(s).__name__ for s in steps.read(each, typed, Path("/tmp"))] == expected.split()


def test_a_list_of_files_keeps_their_names(tmp_path):
    each, names = call("gcc -MMD -c a.c", tmp_path), ["a b.h", "c#d.h", "$e.h"]
    (step,) = steps.read(each, options.parse(each.arguments, False, tmp_path), tmp_path)
    depfiles.write(step, names)
    assert depfiles.read(tmp_path / "a.d") == names
