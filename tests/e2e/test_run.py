"""`rules-torch run`."""

import os
import re
import signal
import subprocess
import sys
import uuid

import pytest

from rules_torch.formats import elf
from rules_torch.launcher import pip_environments
from rules_torch.pins import matrix, variants
from rules_torch.projects.machine import packages
from rules_torch.projects.needs import Needs
from support import ROOT, hosts, waiting
from support.projects import MODULE

RUN = [ROOT / "tools/command", "run"]
PROGRAM = '#include <stdio.h>\n#include "n.h"\nint main() { printf("%s %d", __FILE__, N); }\n'
KERNEL = "__global__ void fill(int* out) { *out = 1; }\nvoid launch() { fill<<<1, 1>>>(0); }\n"
LOAD_INLINE = '''
from torch.utils.cpp_extension import load_inline
kernel = """
__global__ void add(float* x) { x[threadIdx.x] += 1; }
int64_t add_one(at::Tensor x) {
  TORCH_CHECK(x.dim() == 1);
  if (x.is_cuda()) add<<<1, x.numel()>>>(x.data_ptr<float>());
  return x.numel();
}
"""
module = load_inline("added", "int64_t add_one(at::Tensor);", kernel, functions=["add_one"])
import torch
print(module.add_one(torch.ones(3)), module.__file__)
'''
# Empties the folders of this machine's compilers, headers and CUDA.
HIDE = """
for folder in /usr/include /usr/lib/gcc /usr/libexec/gcc /usr/local/cuda*; do
  if [ -d $folder ]; then mount -t tmpfs none $folder; fi
done
exec "$@"
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def attempt(folder, *arguments, before=(), **variables):
    env = os.environ | {name: str(value) for name, value in variables.items()}
    command = [*before, *RUN, *arguments]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


def shell(folder, script, cuda="cpu", **variables):
    """Returns the output, and how many files were compiled."""
    result = attempt(folder, f"--cuda={cuda}", "--", "sh", "-ec", script, **variables)
    assert result.returncode == 0, result.stderr
    return result.stdout, sum(map(int, re.findall(r"rules-torch: (\d+) compiled", result.stderr)))


def codes(path):
    with open(path, "rb") as file:
        return set(elf.read(file).gpu_codes)


def test_a_result_follows_the_files_and_not_their_folder(tmp_path):
    unseen = f'const char* word = "{uuid.uuid4()}";\n'
    files = {"src/a.c": unseen + PROGRAM, "late/n.h": "#define N 1"}
    script = "mkdir -p out; top=$PWD; cd out; cc -g -I$top/early -I$top/late $top/src/a.c; ./a.out"
    one, other = write(tmp_path / "one", files), write(tmp_path / "an/other", files)
    assert shell(one, script) == ("../src/a.c 1", 1)
    assert shell(other, script) == ("../src/a.c 1", 0)
    assert (one / "out/a.out").read_bytes() == (other / "out/a.out").read_bytes()
    # Neither a change that keeps a file's size and age, nor a new header that hides it.
    edits = "cp -p late/n.h old; echo -n '#define N 2' > late/n.h; touch -r old late/n.h"
    hides = "mkdir early; echo '#define N 3' > early/n.h"
    said, _ = shell(one, f"({script}); {edits}; ({script}); {hides}; {script}")
    assert said == "../src/a.c 1../src/a.c 2../src/a.c 3"


def test_cmake_goes_on_in_a_later_command_and_sees_a_changed_header(tmp_path):
    lists = "cmake_minimum_required(VERSION 3.20)\nproject(a C)\nadd_executable(a a.c)"
    write(tmp_path, {"CMakeLists.txt": lists, "a.c": PROGRAM, "n.h": "#define N 1"})
    shell(tmp_path, "cmake -G Ninja -B out; cmake --build out", CC="/no/such/cc")
    alone = subprocess.run(["sh", "-c", shell(tmp_path, "echo $CC")[0]], capture_output=True)
    assert alone.returncode == 1 and b"Start yours with `rules-torch run --`" in alone.stderr
    write(tmp_path, {"n.h": "#define N 2"})
    assert shell(tmp_path, "cmake --build out >&2; out/a")[0] == "../a.c 2"


def test_flags_for_this_machine_keep_their_meaning(tmp_path):
    parallel = "#include <omp.h>\nint n() { return omp_get_max_threads(); }"
    write(tmp_path, {"a.c": PROGRAM, "p.c": parallel, "module.c": MODULE})
    write(tmp_path, {"n.h": "#define N __SSE4_2__", "value.h": "#define VALUE 7"})
    script = f"""
        cc -march=native -I/usr/include -L/usr/lib/x86_64-linux-gnu a.c -lm; ./a.out
        cc -march=native --coverage -c a.c; rm a.gcno; cc -march=native --coverage -c a.c
        cc -fopenmp -fPIC -shared p.c -o p.so
        cc -I/usr/include/python3.12 -fPIC -shared module.c -o _C.so
        {sys.executable} -c 'import ctypes as c, _C; print("", _C.value, c.CDLL("./p.so").n())'
    """
    assert shell(tmp_path, script, OMP_NUM_THREADS=5)[0] == "a.c 1 7 5\n"
    assert (tmp_path / "a.gcno").is_file()


def test_nvcc_builds_what_it_is_asked_for_across_commands(tmp_path):
    calls = "__device__ int one();\n" + KERNEL.replace("= 1", "= one()")
    files = {"a/k.cu": calls + "int main() {}", "b/k.cu": "__device__ int one() { return 1; }"}
    smi = '#!/bin/sh\necho "Some GPU, 8.9, 580.1"'
    write(tmp_path, files | {"k.cu": KERNEL, "bin/nvidia-smi": smi})
    (tmp_path / "bin/nvidia-smi").chmod(0o755)
    script = """
        (cd a; nvcc -arch=sm_80 -dc k.cu) & (cd b; nvcc -arch=sm_80 -dc k.cu) &
        export NVCC_APPEND_FLAGS=-Xcompiler=-fPIC
        nvcc -arch=native -c k.cu -o native.o & nvcc -c k.cu -o usual.o; wait
    """
    shell(tmp_path, script, "12.1", PATH=f"{tmp_path}/bin:{os.environ['PATH']}")
    links = "for n in native usual; do c++ -shared $n.o -o $n.so; done"
    shell(tmp_path, f"nvcc -arch=sm_80 a/k.o b/k.o; ./a.out; {links}", "12.1")
    assert codes(tmp_path / "native.so") == {"sm_89"}
    assert codes(tmp_path / "usual.so") == {"compute_52", "sm_52"}
    assert "sm_80" in codes(tmp_path / "a.out")


def test_a_failed_call_ends_neither_the_command_nor_later_calls(tmp_path):
    write(tmp_path, {"a.c": PROGRAM, "k.cu": KERNEL})
    script = """
        cc a.c 2>&1 || nvcc -arch=native -c k.cu 2>&1 || echo '#define N 4' > n.h
        cc a.c; ./a.out
    """
    write(tmp_path, {"bin/nvidia-smi": "#!/bin/sh\nexit 9"})
    (tmp_path / "bin/nvidia-smi").chmod(0o755)
    said, _ = shell(tmp_path, script, "12.1", PATH=f"{tmp_path}/bin:{os.environ['PATH']}")
    assert re.search(r"(?s)n\.h: No such file.*finds no GPU.*a\.c 4$", said)


def test_the_command_has_the_users_variables_and_gives_its_status(tmp_path):
    script = 'echo "$PYTHONPATH,$BUILD_WORKING_DIRECTORY,$1"; exit 7'
    arguments = ["--cuda=cpu", "--", "sh", "-c", script, "sh", "--"]
    result = attempt(tmp_path, *arguments, PYTHONPATH="mine", BUILD_WORKING_DIRECTORY="too")
    assert (result.returncode, result.stdout) == (7, "mine,too,--\n")


def test_a_signal_is_the_commands_to_handle(tmp_path):
    script = "trap 'exit 5' TERM; touch ready; while :; do sleep 0.1; done"
    with subprocess.Popen([*RUN, "--cuda=cpu", "sh", "-c", script], cwd=tmp_path) as process:
        waiting.until((tmp_path / "ready").exists)
        process.send_signal(signal.SIGINT)
        process.terminate()
    assert process.returncode == 5


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--cuda=cpu", "--"], 2, "name a command"),
        (["--cuda=cpu", "--", "no-such"], 127, "cannot run no-such: No such file"),
        (["--cuda=9", "--", "true"], 1, "--cuda=9 is not pinned. The choices are: cpu, 12.1"),
        (["--torch=1.0", "--", "true"], 1, "--torch=1.0 is not pinned"),
        (["--", sys.executable, "-V"], 1, "has no torch. Name a CUDA: --cuda="),
    ],
)
def test_bad_arguments_are_refused(tmp_path, arguments, status, message):
    result = attempt(tmp_path, *arguments)
    assert result.returncode == status and message in result.stderr


@hosts.needs_namespaces
def test_load_inline_needs_no_compiler_and_compiles_once_for_all_folders(tmp_path):
    (variant,), _ = matrix.combinations(variants.load(), ["2.6"], [], ["3.12"])
    chosen = packages.choose(variant, Needs(real_torch=True))
    python = pip_environments.create(variant.interpreter, chosen)
    hidden = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-ec", HIDE, "sh"]
    for folder in tmp_path / "one", tmp_path / "an/other":
        write(folder, {"try.py": LOAD_INLINE})
        variables = {"TORCH_CUDA_ARCH_LIST": "9.0", "TORCH_EXTENSIONS_DIR": folder}
        result = attempt(folder, "--", python, "-B", "try.py", before=hidden, **variables)
        assert result.stdout == f"3 {folder}/added/added.so\n", result.stderr
        assert codes(folder / "added/added.so") == {"sm_90"}
    assert "rules-torch: 0 compiled, 2 from the cache" in result.stderr
