"""A batch gives the program that its files give alone. These run the pinned GCC."""

import random
import subprocess
import sys

import pytest

from rules_torch.actions.cc.batch import names
from rules_torch.pins import fetch, lock
from support import ROOT
from support.programs import CLASHES, HARMLESS, random_program


class Folder:
    def __init__(self, path, files):
        self.path = path
        for name, text in files.items():
            (path / name).parent.mkdir(exist_ok=True)
            (path / name).write_text(text + "\n")
        self.members = [name for name in files if name.endswith((".c", ".cpp"))]
        self.ending = "c" if self.members[0].endswith(".c") else "cpp"
        driver = fetch.tree(lock.named("gcc-11")) / "bin/x86_64-conda-linux-gnu-gcc"
        sysroot = next(fetch.tree(lock.named("sysroot-2.28")).glob("**/usr/include")).parents[1]
        self.gcc = [driver, f"-B{str(driver).removesuffix('gcc')}", f"--sysroot={sysroot}", "-w"]
        self.gcc.append("-Iy")

    def run(self, *command, check=True):
        result = subprocess.run(
            command,
            cwd=self.path,
            env={"PYTHONPATH": ROOT / "tools"},
            capture_output=True,
            text=True,
        )
        assert not (check and result.returncode), result.stderr
        return result

    def preprocess(self, may_split=True):
        ending = ".i" if self.ending == "c" else ".ii"
        options = [f"--member={member}" for member in self.members]
        if may_split:
            options += ["--inputs=inputs", *(f"--alone={each}{ending}" for each in self.members)]
        command = [*self.gcc, "-E", f"batch.{self.ending}", "-o", f"batch{ending}"]
        module = "rules_torch.actions.cc.batch"
        return self.run(sys.executable, "-Sm", module, *options, "--", *command, check=may_split)

    def results(self, *inputs):
        """What a(), b() and so on return."""
        functions = [member.rpartition("/")[2][0] for member in self.members]
        (self.path / f"main.{self.ending}").write_text(
            "#include <stdio.h>\n"
            + "".join(f"int {name}(void);" for name in functions)
            + "int main() {"
            + "".join(f'printf("%d ", {name}());' for name in functions)
            + "}\n"
        )
        self.run(*self.gcc, "-fno-use-linker-plugin", f"main.{self.ending}", *inputs, "-o", "main")
        return [int(word) for word in self.run("./main").stdout.split()]

    def batched_results(self):
        self.preprocess()
        self.run(*self.gcc, "@inputs", "-o", "batch.o")
        return self.results("batch.o")

    def is_split(self):
        return "-r" in (self.path / "inputs").read_text().split()


@pytest.mark.parametrize("case", CLASHES)
def test_files_that_would_change_each_other_are_kept_apart(tmp_path, case):
    files, expected = CLASHES[case]
    folder = Folder(tmp_path, files)
    assert folder.batched_results() == expected
    assert folder.is_split()


@pytest.mark.parametrize("case", HARMLESS)
def test_other_files_stay_together(tmp_path, case):
    files, expected = HARMLESS[case]
    folder = Folder(tmp_path, files)
    assert folder.batched_results() == expected
    assert not folder.is_split()


@pytest.mark.parametrize(
    "case", ["overload", "pack", "macro_for_a_header", "equal_headers_with_other_neighbours"]
)
def test_a_batch_that_cannot_split_names_both_files_and_the_fix(tmp_path, case):
    result = Folder(tmp_path, CLASHES[case][0]).preprocess(may_split=False)
    assert result.returncode == 1
    assert all(word in result.stderr for word in ("a.cpp", "b.cpp", "`unbatched`"))


def test_a_batch_that_cannot_split_does_not_fail_for_the_order_of_headers(tmp_path):
    folder = Folder(tmp_path, CLASHES["macro_between_headers"][0])
    assert folder.preprocess(may_split=False).returncode == 0


def test_a_file_that_is_wrong_alone_gets_the_compilers_message(tmp_path):
    folder = Folder(tmp_path, {"a.cpp": "int a;", "b.cpp": '#include "missing.h"'})
    result = folder.preprocess(may_split=False)
    assert "missing.h: No such file" in result.stderr
    assert "unbatched" not in result.stderr


@pytest.mark.parametrize("seed", range(25))
def test_a_random_program_means_the_same_in_a_batch(tmp_path, seed):
    folder = Folder(tmp_path, random_program(random.Random(seed)))
    assert folder.batched_results() == folder.results(*folder.members)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("static int a = 1, *b, c[2] = {1, 2};", "a b c"),
        ("static int (*a)(int);", "a"),
        ("template <class T, int N = 1> static std::map<T, T> a(T b) { int c; } int d;", "a d"),
        ("struct A : B, public C { int x; } a; struct D;", "A a"),
        ("A::A() : x{1}, y(2) {} int A::b = 1; A::~A() {}", ""),
        ('extern "C" { __attribute__((x)) int a(); } [[y]] auto b = [] { return "}"; };', "a b"),
        ("using A = int; using namespace b; using c::d; typedef int E;", "A E"),
        ("const bool a = x < y; const int b = 1'000, c = '{';", "a b c"),
        ("const int a = x + y, b = f(z);", "a b"),
        ("struct A final { int x; }; class B final : C {};", "A B"),
        ("static bool operator==(A, A) {}", "operator=="),
    ],
)
def test_declared_names(code, expected):
    assert [name.text for name in names.declared_in(code)] == expected.split()
