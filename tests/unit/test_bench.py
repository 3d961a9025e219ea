"""The benchmark's bookkeeping. Nothing here compares times."""

import subprocess
import sys
from xml.etree import ElementTree

import pytest

from dev.bench import cmake_project, measure, results, scenarios, workload
from dev.bench.measure import Cost
from rules_torch.errors import Error
from support import ROOT

SOURCE, OBJECTS = workload.SOURCE, f"{workload.OUTPUTS}/_objs"


def graph(*actions):
    owners = sorted({owner for owner, _, _ in actions})
    return {
        "targets": [{"id": n, "label": f"@pytorch//:{owner}"} for n, owner in enumerate(owners)],
        "actions": [
            {"targetId": owners.index(owner), "mnemonic": mnemonic, "arguments": line.split()}
            for owner, mnemonic, line in actions
        ],
    }


def preprocess(owner, source):
    flags = f"--sysroot=s -O2 -std=gnu++17 -ffile-prefix-map=a= -DX=1 -iquote . -I{SOURCE} -Igone"
    return owner, "Preprocess", f"gcc {flags} -E {SOURCE}/{source} -o out"


@pytest.fixture
def described():
    kernels = [preprocess("slice_gpu", "k.cu")] * 2
    unbatched = graph(
        *(preprocess("slice_aten", name) for name in ("a.cpp", "b.cpp", "c.cpp")),
        *kernels,
        preprocess("sleef", "tool.c"),
        ("slice_gpu", "CudaPlan", "plan -- -ccbin gcc -gencode=arch=compute_90,code=sm_90 -w"),
        ("slice_cpu", "Link", f"gcc {OBJECTS}/slice_aten/a.o"),
        ("slice_cuda", "Link", f"gcc {OBJECTS}/slice_gpu/k.o"),
    )
    batched = graph(preprocess("slice_aten", "batch.cpp"), preprocess("slice_aten", "c.cpp"))
    return workload.read("slice", unbatched, batched)


def test_the_peers_get_each_file_once_with_our_flags(described):
    aten, gpu = described.targets
    assert (aten.library, gpu.library) == ("slice_cpu", "slice_cuda")
    assert aten.sources == [f"{SOURCE}/{name}.cpp" for name in "abc"]
    assert aten.alone == [f"{SOURCE}/c.cpp"]
    assert (aten.flags, aten.defines) == (["-O2", "-std=gnu++17"], ["X=1"])
    assert (gpu.sources, gpu.nvcc_flags) == ([f"{SOURCE}/k.cu"], ["-w"])


def test_the_cmake_project_hands_host_flags_through_nvcc(described):
    lines = cmake_project.targets(described, lambda path: None if path == "gone" else path)
    assert 'target_compile_options("slice_gpu" "PRIVATE" "-w" "-Xcompiler=-O2")' in lines
    assert f'target_include_directories("slice_aten" "PRIVATE" "{SOURCE}")' in lines
    assert 'add_library("slice_cuda" "SHARED" "$<TARGET_OBJECTS:slice_gpu>")' in lines


def test_every_kind_of_path_is_found_for_the_peers(tmp_path):
    for folder in ("source/aten", "others/rt_fmt", "workspace/third_party/nvtx"):
        (tmp_path / folder).mkdir(parents=True)
    names = {workload.GENERATED: "generated", SOURCE: "source", "external": "others"}
    roots = {root: tmp_path / name for root, name in names.items()}
    expected = {
        f"{workload.GENERATED}/later": f"{tmp_path}/generated/later",
        f"{SOURCE}/aten": f"{tmp_path}/source/aten",
        f"{SOURCE}/gone": None,
        "third_party/nvtx": f"{tmp_path}/workspace/third_party/nvtx",
        "external/rt_fmt": f"{tmp_path}/others/rt_fmt",
    }
    found = {path: workload.locate(path, roots, tmp_path / "workspace") for path in expected}
    assert found == expected


class Counter:
    """A contender whose n-th build takes n seconds."""

    name = "counter"

    def __init__(self, folder):
        self.folder, self.builds = folder, []

    def clone(self, name):
        self.builds.append(name)
        return self.folder

    def build(self, variant, edited=""):
        self.builds.append(variant)
        count = sum(not isinstance(each, str) for each in self.builds)
        return Cost(count, 2 * count, 10 * count)


def test_the_matrix_is_six_variants_from_cold_and_each_edit_is_new(tmp_path):
    contender = Counter(tmp_path)
    (tmp_path / "stored").touch()
    (tmp_path / "file.cpp").hardlink_to(tmp_path / "stored")
    costs = dict(scenarios.run(contender, "file.cpp", set(results.ROWS)))
    assert {(each.cuda, each.python) for each in contender.builds[1:7]} == {
        (cuda, python) for cuda in ("cpu", "cu121", "cu124") for python in ("3.11", "3.12")
    }
    assert costs["matrix"] == Cost(21, 42, 60)
    assert contender.builds[7:9] == ["second", scenarios.FIRST]
    assert costs.keys() == scenarios.GOALS.keys() | {"first-edit"}
    assert len(set((tmp_path / "file.cpp").read_text().splitlines())) == 4
    assert (tmp_path / "stored").read_text() == ""


@pytest.mark.parametrize(
    ("titles", "builds"),
    [
        (["cold"], []),
        (["add-arch"], [scenarios.MORE_ARCHS]),
        (["add-python"], [scenarios.SECOND_PYTHON]),
        (
            ["add-arch", "add-python"],
            [scenarios.SECOND_PYTHON, scenarios.FIRST, scenarios.MORE_ARCHS],
        ),
    ],
)
def test_chosen_scenarios_run_only_the_builds_that_they_need(tmp_path, titles, builds):
    contender = Counter(tmp_path)
    costs = dict(scenarios.run(contender, "file.cpp", results.needs(results.OURS, titles)))
    assert contender.builds == ["first", scenarios.FIRST, *builds]
    rows = results.rows(dict.fromkeys([results.OURS, *results.PEERS], costs), titles)
    assert [row.scenario for row in rows] == titles
    assert not results.needs(results.UNITY, titles)


def test_a_ratio_is_against_the_best_peer_and_a_miss_is_shown():
    walls = {results.OURS: 5, "ccache": 20, "sccache": 10, results.UNBATCHED: 11, results.UNITY: 4}
    names = [*scenarios.GOALS, "first-edit"]
    costs = {who: dict.fromkeys(names, Cost(s, s, 1)) for who, s in walls.items()}
    rows = results.rows(costs, list(results.ROWS))
    ratios = {row.scenario: row.ratio for row in rows}
    assert (ratios["cold"], ratios["cold-unbatched"], ratios["cold-unity"]) == (0.5, 1.1, 1.25)
    assert [row.scenario for row in rows if row.missed] == ["add-arch", "matrix"]
    assert "0.25 missed" in "\n".join(results.table(rows))
    bars = ElementTree.fromstring(results.chart(rows)).findall("{*}rect")
    assert [float(bar.get("width")) / 21.6 for bar in bars[:3]] == pytest.approx([5, 20, 10])


def test_a_server_that_a_command_leaves_is_counted(tmp_path):
    daemon = (
        "import os, time\n"
        "reader, writer = os.pipe()\n"
        "if os.fork(): os.read(reader, 1); os._exit(0)\n"
        "held = b'x' * 200_000_000\n"
        "while time.process_time() < 0.5: pass\n"
        "os.write(writer, b'.'); time.sleep(60)"
    )
    program = (
        "import sys, pathlib, psutil; from dev.bench import measure\n"
        "measure.adopt_servers(); here = pathlib.Path()\n"
        f"cost = measure.run([[sys.executable, '-c', {daemon!r}]], here, {{}}, here / 'log')\n"
        "for child in psutil.Process().children(): child.kill()\n"
        "print(cost.cpu_seconds >= 0.45, cost.peak_mb >= 200)"
    )
    command, env = [sys.executable, "-c", program], {"PYTHONPATH": str(ROOT / "tools")}
    assert subprocess.check_output(command, cwd=tmp_path, env=env) == b"True True\n"


def test_a_command_can_wait_for_its_server_to_be_gone(tmp_path):
    wait = "pid=$(sleep 0.1 >&2 & echo $!); while kill -0 $pid; do sleep 0.1; done; echo gone"
    program = (
        "import os, pathlib; from dev.bench import measure; measure.adopt_servers()\n"
        f"command = ['timeout', '30', 'sh', '-c', {wait!r}]\n"
        "measure.run([command], pathlib.Path(), os.environ, pathlib.Path('log'))"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert (tmp_path / "log").read_text().endswith("gone\n")


def test_a_failed_build_shows_the_end_of_its_log(tmp_path):
    with pytest.raises(Error, match="no such header"):
        measure.run(
            [[sys.executable, "-c", "exit('no such ' + 'header')"]], tmp_path, {}, tmp_path / "log"
        )
