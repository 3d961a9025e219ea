"""The benchmark's bookkeeping. Nothing here compares times."""

import subprocess
import sys
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from dev.bench import __main__ as command
from dev.bench import (
    cmake_project,
    estimate,
    extensions,
    measure,
    record,
    results,
    sample,
    scenarios,
    workload,
)
from dev.bench.measure import Cost
from rules_torch.errors import Error
from rules_torch.formats.execution_log import FileSet, Spawn
from rules_torch.pins import variants
from support import ROOT

SOURCE, OBJECTS = workload.SOURCE, f"{workload.OUTPUTS}/_objs"


def graph(*actions):
    owners = sorted({owner for owner, _, _ in actions})
    return {
        "targets": [
            {"id": n, "label": f"@@rt_pytorch//:{owner}"} for n, owner in enumerate(owners)
        ],
        "actions": [
            {"targetId": owners.index(owner), "mnemonic": mnemonic, "arguments": line.split()}
            for owner, mnemonic, line in actions
        ],
    }


def preprocess(owner, stem, *sources):
    flags = f"--sysroot=s -O2 -std=gnu++17 -ffile-prefix-map=a= -DX=1 -iquote . -I{SOURCE} -Igone"
    batch = "python -m batch " + "".join(f"--member {SOURCE}/{s} " for s in sources) + "-- "
    output = f"{OBJECTS}/{owner}/{stem}" + ".ii" * (not stem.endswith(".ii"))
    return owner, "Preprocess", f"{batch * bool(sources)}gcc {flags} -E {SOURCE}/{stem} -o {output}"


GPU = "torch_cuda_kernels"


@pytest.fixture
def described():
    plan = "-- -ccbin gcc -gencode=arch=compute_90,code=sm_90 -w"
    batched = graph(
        preprocess("aten_base", "batch0.cpp", "a.cpp", "b.cpp"),
        preprocess("aten_base", "c.cpp"),
        preprocess("aten_base", "not_drawn.cpp"),
        *(preprocess(GPU, f"batch.cu.parts/{p}.ii", "k.cu", "l.cu") for p in ("host", "sm_90")),
        (GPU, "CudaPlan", f"plan --write fatbin file {plan}"),
        (GPU, "CudaPlan", "plan --write host file -- -ccbin gcc -gencode=other"),
    )
    unbatched = graph(*(preprocess("aten_base", f"{name}.cpp") for name in "abcd"))
    drawn = [unit for unit in sample.units(batched) if "not_drawn" not in unit.stem]
    return workload.read(drawn, batched, list(sample.units(unbatched)))


def test_the_peers_get_each_file_once_with_our_flags(described):
    lone, aten, gpu = described.targets
    a, b, c = (f"{SOURCE}/{name}.cpp" for name in "abc")
    assert (aten.stratum, aten.groups) == ("aten", [(a, b)])
    assert (lone.stratum, lone.groups) == ("aten_alone", [(c,)])
    assert [described.strata[f"{OBJECTS}/aten_base/{n}.cpp"] for n in "ac"] == [
        "aten",
        "aten_alone",
    ]
    assert (aten.flags, aten.defines) == (["-O2", "-std=gnu++17"], ["X=1"])
    assert gpu.stratum == "cuda-kernels_cuda"
    assert gpu.groups == [(f"{SOURCE}/k.cu", f"{SOURCE}/l.cu")]
    assert list(described.alone) == [a, b, c]
    assert [path.rpartition("/")[2] for path in described.objects] == [
        "batch0.cpp.o",
        "c.cpp.o",
        "host.o",
        "fatbin.o",
    ]


def test_the_cmake_project_hands_host_flags_through_nvcc(described):
    lines = cmake_project.targets(described, lambda path: None if path == "gone" else path)
    assert '"PRIVATE" "-gencode=arch=compute_90,code=sm_90" "-w" "-Xcompiler=-O2")' in lines
    assert (
        f'target_include_directories("rt_pytorch_aten_base_aten_cxx" "PRIVATE" "{SOURCE}")' in lines
    )


def test_a_macro_with_parameters_reaches_the_peers_in_a_header(described):
    described.targets[0].defines.append("F(a,b)=x_##a")
    lines = cmake_project.targets(described, lambda path: path)
    assert '"CONTENT" "#define F(a,b) x_##a\n")' in lines
    assert (lines.count("F(a,b)"), lines.count("SHELL:-include")) == (1, 1)


def test_each_part_gives_its_share_of_whole_batches_and_a_seed_draws_others():
    whole = [sample.Unit("@@rt_onednn//:x64", f"batch{n}", ("a", "b", "c")) for n in range(100)]
    whole += [sample.Unit("@@rt_pytorch//:aten_generated", f"{n}.cpp", ("a",)) for n in range(5)]
    whole += [sample.Unit("@@rt_onednn//:x64", f"lone{n}", ("a",)) for n in range(7)]
    whole += [sample.Unit("@@rt_magma//:magma", "not_asked_for", ("a",))]
    first, second = (sample.draw(whole, ["onednn", "generated"], 25, seed) for seed in "01")
    assert [len(unit.sources) for unit in first.units] == [1, 3, 3, 3, 3, 1]
    assert (
        first.weights == second.weights == {"onednn": 25, "onednn_alone": 7, "generated_alone": 5}
    )
    assert first.units != second.units
    assert first == sample.draw(whole[::-1], ["onednn", "generated"], 25, "0")


def test_only_the_samples_jobs_are_scaled_and_an_idle_core_is_not():
    log = ["# ninja log v7", "0\t9000\t1\tgenerated.h\tx", "10000\t30000\t1\ta.o\tx"]
    jobs = estimate.of_ninja([*log, "10000\t14000\t1\tb.o\tx"], {"a.o": 10, "b.o": 5}.get)
    cost = estimate.scaled(Cost(31, 0, 0), jobs, cores=2)
    assert (cost.fixed_seconds, cost.whole_seconds) == (11, 11 + (200 + 20) / 2)


def test_the_floor_is_the_compilers_time_that_no_cache_had():
    def spawn(mnemonic, name="/_objs/a", cached=False):
        return Spawn(mnemonic, "", {name: ""}, cached=cached, duration=5, work=4)

    spawns = [spawn("Compile"), spawn("Compile", cached=True), spawn("Preprocess")]
    jobs = estimate.of_bazel([*spawns, spawn("CudaPlan"), spawn("Generate", "a.h")], lambda _: 10)
    cost = estimate.scaled(Cost(7, 0, 0), jobs, cores=2)
    assert (cost.floor_seconds, cost.whole_seconds) == (20, 2 + 75)
    assert (estimate.unscaled(cost).floor_seconds, estimate.unscaled(cost).whole_seconds) == (2, 7)


def test_the_longest_chain_leaves_out_what_can_run_beside_it():
    def spawn(output, seconds, *inputs):
        files = FileSet(dict.fromkeys(inputs, ""))
        return Spawn("Compile", "", {output: ""}, files, duration=seconds)

    spawns = [spawn("code", 2), spawn("host", 9, "code"), spawn("ptx", 6, "code")]
    assert estimate.chain_of_bazel([*spawns, spawn("cubin", 4, "ptx"), spawn("other", 11)]) == 12
    log = ["# ninja log v7", "0\t9000\t1\ta.o\tx", "2000\t15000\t1\tb.o\tx"]
    assert estimate.chain_of_ninja(log) == 13


def test_the_longest_chain_is_that_of_the_first_build(tmp_path):
    contender = Counter(tmp_path)
    costs = dict(extensions.run(contender, {"extension-cold", "longest-chain"}))
    assert [cost.whole_seconds for cost in costs.values()] == [100, 7]
    assert len(contender.builds) == 1
    contender.build = lambda _: Cost(1, 1, 1)
    with pytest.raises(Error, match="counter has left no log"):
        dict(extensions.run(contender, {"longest-chain"}))


def test_flash_attentions_setup_keeps_only_the_drawn_kernels():
    lines = [f'  "csrc/flash_attn/src/flash_{n}.cu",\n' for n in range(72)]
    setup = extensions.drawn_setup("".join(["[\n", *lines, "]"]), 3, "0")
    assert (setup.count(".cu"), setup[0] + setup[-1]) == (3, "[]")


def test_every_contender_gets_the_standard_of_each_torch_and_no_architectures_of_its_own():
    setup = extensions.common_setup('["-std=c++17"]+ cc_flag')
    for torch in {combination.torch for combination in extensions.MATRIX}:
        standard = variants.load().torches[torch].bundle.facts["cxx_standard"]
        assert setup == f'["-std=c++{standard}"]'


def test_an_extensions_scenario_times_its_last_build_and_shares_the_earlier_ones(tmp_path):
    contender = Counter(tmp_path)
    edited = tmp_path / "csrc/causal_conv1d_fwd.cu"
    edited.parent.mkdir()
    edited.write_text("(1 + expf(-out_vals[i]))" * 2)
    wanted = {"unchanged", "extension-add-arch", "add-torch-new-gpus", "kernel-edit"}
    costs = {name: cost.wall_seconds for name, cost in extensions.run(contender, wanted)}
    assert costs == {
        "unchanged": 2,
        "extension-add-arch": 3,
        "add-torch-new-gpus": 5,
        "kernel-edit": 7,
    }
    assert [len(each.archs) for each in contender.builds] == [1, 1, 2, 2, 2, 1, 1]
    assert edited.read_text().count("(1 + ") == 1


def test_the_extension_matrix_is_three_torches_for_four_pythons(tmp_path):
    contender = Counter(tmp_path)
    costs = dict(extensions.run(contender, {"extension-cold", "add-torch", "extension-matrix"}))
    assert [len(set(each)) for each in zip(*contender.builds, strict=True)] == [3, 4, 1]
    assert [cost.wall_seconds for cost in costs.values()] == [1, 2, sum(range(13))]
    assert contender.builds[0].python == contender.builds[1].python


def test_a_quick_matrix_counts_one_build_of_each_kind_for_all_of_that_kind(tmp_path):
    contender = Counter(tmp_path)
    cost = dict(extensions.run(contender, {"extension-matrix"}, quick=True))["extension-matrix"]
    assert [each[:2] for each in contender.builds] == [
        ("2.13", "3.12"),
        ("2.14", "3.12"),
        ("2.14", "3.11"),
    ]
    assert (cost.wall_seconds, cost.whole_seconds) == (6, 100 + 2 * 200 + 9 * 300)


def test_a_run_goes_on_only_from_rows_of_the_same_sample(tmp_path):
    costs = {who: {"cold": Cost(1, 2, 3, 4, 5, 6)} for who in [results.OURS, *results.PEERS]}
    rows, file = results.rows("x", costs, ["cold"]), tmp_path / "rows.json"
    with pytest.raises(Error, match="Leave out --resume"):
        record.read(file, {"seed": "0"})
    record.write(file, {"seed": "0"}, rows)
    assert record.read(file, {"seed": "0"}) == rows
    with pytest.raises(Error, match="Give the same options"):
        record.read(file, {"seed": "1"})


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
        self.source, self.builds = folder, []

    def clone(self, name):
        self.builds.append(name)
        return self.source

    def prepare(self, variant):
        pass

    def build(self, variant, edited=""):
        self.builds.append(variant)
        count = sum(not isinstance(each, str) for each in self.builds)
        return Cost(count, 2 * count, 10 * count, whole_seconds=100 * count, chain_seconds=7)


def test_a_clone_follows_the_first_build_and_each_edit_is_new(tmp_path):
    contender = Counter(tmp_path)
    wanted = results.needs(results.OURS, results.offered(results.PYTORCH, results.PEERS))
    (tmp_path / "stored").touch()
    (tmp_path / "file.cpp").hardlink_to(tmp_path / "stored")
    costs = dict(scenarios.run(contender, "file.cpp", wanted))
    assert costs["edit"].whole_seconds == costs["edit"].wall_seconds
    assert contender.builds[2:4] == ["second", scenarios.FIRST]
    assert costs.keys() == wanted
    assert set(contender.builds) == {"first", "second", *scenarios.variants(wanted)}
    assert len(set((tmp_path / "file.cpp").read_text().splitlines())) == 4
    assert (tmp_path / "stored").read_text() == ""


@pytest.mark.parametrize(
    ("titles", "builds"), [(["cold"], []), (["add-arch"], [scenarios.MORE_ARCHS])]
)
def test_chosen_scenarios_run_only_the_builds_that_they_need(tmp_path, titles, builds):
    contender = Counter(tmp_path)
    costs = dict(scenarios.run(contender, "file.cpp", results.needs(results.OURS, titles)))
    assert contender.builds == ["first", scenarios.FIRST, *builds]
    rows = results.rows("x", dict.fromkeys([results.OURS, *results.PEERS], costs), titles)
    assert [row.scenario for row in rows] == titles


def test_the_rows_of_the_contenders_before_a_failed_one_are_kept():
    def run(contender, wanted):
        if contender.name == results.PLAIN:
            raise Error("a batch does not compile")
        return [(scenario, Cost(1, 1, 1, whole_seconds=1)) for scenario in wanted]

    names = [results.OURS, "sccache", "ccache", results.PLAIN]
    contenders = [SimpleNamespace(name=name, close=lambda: None) for name in names]
    rows = []
    with pytest.raises(Error, match="does not compile"):
        rows.extend(command._race("x", contenders, run, ["cold", "tiny-files", "add-arch"]))
    assert [row.scenario for row in rows] == ["add-arch", "cold"]
    assert [row.scenario for row in results.in_order(rows)] == ["cold", "add-arch"]


def test_a_ratio_is_against_the_best_peer_and_a_miss_is_shown():
    times = {results.OURS: 6, "ccache": 20, "sccache": 10}
    titles = results.offered(results.PYTORCH, results.PEERS)
    costs = {who: dict.fromkeys(titles, Cost(1, 1, 1, 0, s, 4)) for who, s in times.items()}
    rows = results.rows("x", costs, titles)
    ratios = {row.scenario: row.ratio for row in rows}
    assert (ratios["cold"], ratios["fresh-clone"]) == (0.6, 0.3)
    assert [row.scenario for row in rows if row.missed] == ["add-arch"]
    assert "0.55 missed" in "\n".join(results.table(rows))
    assert "add-arch" not in results.offered(results.PYTORCH, ["ccache"])
    bars = ElementTree.fromstring(results.chart(rows)).findall("{*}rect")
    assert [float(bar.get("width")) / 21.6 for bar in bars[:3]] == pytest.approx([6, 20, 10])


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
