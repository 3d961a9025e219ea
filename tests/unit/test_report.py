import dataclasses
import random
from xml.etree import ElementTree

import pytest
import zstandard

from rules_torch.commands.report import (
    misses,
    schedule,
    simulation,
    summary,
    timeline,
)
from rules_torch.errors import Error
from rules_torch.formats import execution_log
from rules_torch.formats.execution_log import FileSet, Spawn


def spawn(name, seconds=1, needs=(), **fields):
    inputs = FileSet(children=tuple(FileSet({need: "v1"}) for need in needs))
    defaults = {"inputs": inputs, "key": name, "duration": seconds, "work": seconds}
    return Spawn("Compile", "//a", {name: "v1"}, **defaults | fields)


def tasks_of(spawns):
    return schedule.graph(spawns, lambda each: each.work)


DIAMOND = [
    spawn("gen", 2),
    spawn("a", 10, ["gen", "a.c"]),
    spawn("b", 4, ["gen"]),
    spawn("c", 4, ["gen"]),
    spawn("link", 3, ["a", "b", "c"]),
]


def test_critical_path():
    path = schedule.critical_path(tasks_of(DIAMOND))
    assert [task.spawn.name for task in path] == ["gen", "a", "link"]


@pytest.mark.parametrize(
    ("read", "path"), [("bazel-out/link", ["gen", "use"]), ("source.h", ["gen"])]
)
def test_the_critical_path_goes_through_a_link_but_not_an_equal_source(read, path):
    tasks = tasks_of([spawn("gen", 2), spawn("use", 1, [read])])
    assert [task.spawn.name for task in schedule.critical_path(tasks)] == path


@pytest.mark.parametrize(("cores", "seconds"), [(1, 23), (2, 15), (1000, 15)])
def test_simulated_time(cores, seconds):
    assert schedule.simulate(tasks_of(DIAMOND), cores) == seconds


@pytest.mark.parametrize("seed", range(20))
def test_simulation_keeps_within_grahams_bounds(seed):
    draw = random.Random(seed)
    spawns = [
        spawn(str(i), draw.randint(1, 50), map(str, draw.sample(range(i), min(i, seed % 4))))
        for i in range(60)
    ]
    tasks, work = tasks_of(spawns), sum(each.work for each in spawns)
    path = sum(task.seconds for task in schedule.critical_path(tasks))
    for cores in (1, 3, 8):
        assert max(path, work / cores) <= schedule.simulate(tasks, cores) <= work / cores + path
    assert schedule.simulate(tasks, 60) == path


def test_variants_share_actions_and_times():
    hits = [dataclasses.replace(each, cached=True, work=0) for each in DIAMOND]
    lines = simulation.describe(
        [*hits, *DIAMOND, spawn("new", 7, cached=True, work=0)], [1], {}, 1, 0
    )
    assert lines[0] == "Simulated: 6 actions, 23.0 s of work"
    assert lines[1].startswith("1 actions came from a cache with no time")


def test_earlier_builds_lend_their_times_but_not_their_other_actions():
    warm = [spawn("a", 0, cached=True)]
    lines = simulation.describe(warm, [1], {}, 1, 0, [spawn("a", 7), spawn("outdated", 100)])
    assert lines[0] == "Simulated: 1 actions, 7.0 s of work"


def test_repeats_run_side_by_side():
    tasks = simulation.repeated(tasks_of(DIAMOND), {"Compile a": 3})
    assert (schedule.simulate(tasks, 1), schedule.simulate(tasks, 5)) == (43, 15)
    with pytest.raises(Error, match="'Cuda' matches no action"):
        simulation.repeated(tasks, {"Cuda": 2})


def test_one_miss_does_not_round_to_all_hits():
    spawns = [spawn(str(index), cached=bool(index)) for index in range(1000)]
    assert "999 from a cache (99%), 1 executed" in summary.describe(spawns, 3)[0]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"arguments": ("cc", "-O3", "a.c")}, "argument -O2 became -O3"),
        ({"arguments": ("cc", "-O2", "-g", "a.c")}, "argument -g added"),
        ({"environment": {"TOKEN": "secret"}}, "variable TOKEN added"),
        ({"platform": {"gpu": "1"}}, "property gpu added"),
        ({"inputs": FileSet({"a.c": "v2"})}, "input a.c changed"),
        ({"inputs": FileSet()}, "input a.c removed"),
        ({"outputs": {"bazel-out/dbg/a": "v1"}}, "output folder: opt became dbg"),
        ({"key": "bazel-out/opt/a"}, "nothing differs"),
        ({"key": "bazel-out/opt/a", "outputs": {"bazel-out/opt/a": "v2"}}, "not reproducible"),
        ({"outputs": {"b": "v1"}}, "not in the first log"),
    ],
)
def test_cause_of_a_miss(change, cause):
    old = spawn("bazel-out/opt/a", needs=["a.c"], arguments=("cc", "-O2", "a.c"))
    (found,) = misses.explain([old], [dataclasses.replace(old, **{"key": "new"} | change)])
    assert found.startswith(cause)
    assert "secret" not in found


def test_timeline_has_a_row_for_each_action_at_once():
    spawns = [spawn("a<b", 5, start=0), spawn("b", 1, start=1), spawn("c", 1, start=3)]
    assert list(timeline.rows(spawns).values()) == [0, 1, 1]
    bars = ElementTree.fromstring(timeline.draw(spawns)).findall("{*}rect")
    assert [round(float(bar.get("width")) / 192) for bar in bars] == [5, 1, 1]
    assert "a<b" in bars[0].findtext("{*}title")


@pytest.mark.parametrize("content", [b"", b'{"commandArgs": []}', zstandard.compress(b"\2\10\1")])
def test_other_file_is_not_taken_for_a_log(tmp_path, content):
    (tmp_path / "log").write_bytes(content)
    with pytest.raises(Error, match="--execution_log_compact_file"):
        execution_log.read(tmp_path / "log")
