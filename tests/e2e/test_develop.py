"""Develop mode, on the canary in a checkout of its own."""

import json
import os
import random
import shutil
import sys

import pytest

from rules_torch.commands.develop import build
from rules_torch.formats import execution_log
from support import consumers
from support.bazel import copy_checkout
from support.consumers import run

SUM = "import canary; print(canary.parallel_sum([1, 2]))"


class Project:
    def __init__(self, folder):
        self.root = copy_checkout(folder / "checkout")
        self.canary = self.root / "examples/canary"
        self.python = consumers.environment(folder / "env")

    def develop(self, *flags):
        command = [self.root / "tools/command", "develop", "//examples/canary:wheel", "--mkl=off"]
        prefix = f"--prefix={self.python.parents[1]}"
        return run(*command, prefix, "--no-deps", *flags, cwd=self.root)

    def pip(self, *arguments):
        return run(sys.executable, "-m", "pip", "--python", self.python, *arguments)

    def edit(self, name, old, new):
        text = (self.canary / name).read_text()
        assert old in text
        (self.canary / name).write_text(text.replace(old, new))


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("develop"))
    yield project
    run(*build.command(project.root, "clean", "--expunge"), cwd=project.root)
    shutil.rmtree(build.state_folder(project.root))


def test_edit_rebuild_run_and_uninstall(project):
    before = set(project.root.rglob("*"))
    project.develop()
    assert run(project.python, "-c", SUM) == "3.0\n"
    assert str(project.root) in project.pip("list", "--editable")
    assert "0 files changed" in project.develop()
    assert {
        path for path in set(project.root.rglob("*")) - before if "tools" not in path.parts
    } == set()

    project.edit("python/canary/__init__.py", "__all__ = [", "EDITED = 1\n__all__ = [")
    assert run(project.python, "-c", "import canary; print(canary.EDITED)") == "1\n"

    project.edit("src/parallel_sum.cpp", "double sum = 0;", "double sum = 100")
    with pytest.raises(AssertionError, match="The installed package is as it was"):
        project.develop()
    assert run(project.python, "-c", SUM) == "3.0\n"

    project.edit("src/parallel_sum.cpp", "double sum = 100", "double sum = 100;")
    extra = project.canary / "python/canary/extra.py"
    extra.touch()
    assert "3 files changed" in project.develop()  # It, the library and the extension.
    assert run(project.python, "-c", f"import canary.extra; {SUM}") == "103.0\n"

    extra.unlink()
    project.develop()
    project.pip("uninstall", "-y", "canary")
    assert list(project.python.parents[1].glob("lib/*/site-packages/*")) == []
    assert (project.canary / "python/canary/__init__.py").exists()


def test_a_second_edit_parses_no_header_and_gives_the_plain_object(project, tmp_path):
    def compiles(*flags):
        log = tmp_path / "log"
        project.develop(f"--execution_log_compact_file={log}", *flags)
        spawns = [spawn for spawn in execution_log.read(log) if spawn.mnemonic == "Compile"]
        return {path: digest for spawn in spawns for path, digest in spawn.outputs.items()}

    def names(outputs):
        return {os.path.basename(path) for path in outputs}

    # Several libraries compile this file, in any order.
    project.develop()
    _append(project.canary / "src/left_out.cpp", "[[gnu::used]] static int first = 1;\n")
    assert names(compiles()) == {"left_out.cpp.gch", "left_out.cpp.o"}
    _append(project.canary / "src/left_out.cpp", "[[gnu::used]] static int second = 2;\n")
    second = compiles()
    assert names(second) == {"left_out.cpp.o"}
    assert second.items() <= compiles("--editing=").items()


def test_gdb_stops_in_a_file_chosen_for_debugging(project):
    gdb = shutil.which("gdb") or pytest.skip("gdb is not installed")
    script = project.develop("--debug_files=parallel_sum.cpp").split("gdb -x ")[1].split()[0]
    steps = ["set breakpoint pending on", "break parallel_sum.cpp:4", "run"]
    options = [word for step in steps for word in ("-ex", step)]
    output = run(gdb, "-batch", "-x", script, *options, "--args", project.python, "-c", SUM)
    assert "4\t  const long count" in output


@pytest.mark.full
def test_clangd_reads_cpp_and_cuda_files(project, tmp_path):
    commands = tmp_path / "compile_commands.json"
    project.develop("--config=cu121", "--config=sm90", f"--compile-commands={commands}")
    files = {
        os.path.basename(entry["file"]): entry["file"] for entry in json.loads(commands.read_text())
    }
    clangd = shutil.which("clangd") or pytest.skip("clangd is not installed")
    for name in ("convolution.cpp", "sum_of_squares.cu"):
        check = [f"--check={files[name]}", "--check-lines=1", f"--compile-commands-dir={tmp_path}"]
        run(clangd, *check)


def _append(path, text):
    path.write_text(path.read_text() + text)


def _backdated(path, number):
    status = path.stat()
    path.write_text(path.read_text().replace("sum = 0;", f"sum = {number % 9 + 1};"))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.full
def test_after_random_edits_the_incremental_result_is_a_clean_builds(checkout, bazel_in):
    canary, randomness = checkout / "examples/canary", random.Random(2026)
    source = canary / "src"
    (source / "extra.cpp").write_text("int extra() { return 1; }\n")
    targets = (canary / "BUILD.bazel").read_text()
    globbed = '["src/parallel_sum.cpp"] + glob(["src/extra*"]), batch_size = 4'
    (canary / "BUILD.bazel").write_text(targets.replace('["src/parallel_sum.cpp"]', globbed))
    flags = ["--config=cu121", "--config=sm90", "--mkl=off", "--cudnn=off", "--nccl=off"]
    edits = {
        "source": lambda n: _append(source / "device.cpp", f"int edit() {{ return {n}; }}\n"),
        "header": lambda n: _append(
            source / "device.h", f"[[gnu::used]] inline int in_header = {n};\n"
        ),
        "kernel": lambda n: _append(
            source / "sum_of_squares.cu", f"__global__ void k(int* p) {{ *p = {n}; }}\n"
        ),
        "flag": lambda n: flags.append("--copt=-O1"),
        "deleted file": lambda n: (source / "extra.cpp").unlink(),
        "old timestamp": lambda n: _backdated(source / "parallel_sum.cpp", n),
    }
    incremental, clean = bazel_in(checkout), bazel_in(checkout)

    def library(bazel, *more):
        (file,) = bazel.outputs("//examples/canary", *flags, *more)
        return file.read_bytes()

    previous = library(incremental)
    for name in randomness.sample(sorted(edits), len(edits)):
        edits[name](randomness.randrange(1000))
        current = library(incremental)
        clean("clean")
        assert current != previous, f"the {name} edit changed nothing"
        assert current == library(clean, "--disk_cache="), name
        previous = current
