import pytest

from rules_torch.launcher import limits
from support.control_groups import GB, enter

SLURM = {
    2: {
        "job/memory.max": 8 * GB,
        "job/memory.stat": f"anon {2 * GB}\nfile {5 * GB}\nshmem {GB}\n",
        "job/cpu.max": "250000 100000\n",
        "job/step/memory.max": 16 * GB,
        "job/step/task/memory.max": "max\n",
        "job/step/task/cpu.max": "max 100000\n",
        "other/memory.max": GB,
    },
    1: {
        "job/memory.limit_in_bytes": 8 * GB,
        "job/memory.stat": f"rss 0\ntotal_cache {5 * GB}\ntotal_rss {3 * GB}\n",
        "job/cpu.cfs_quota_us": "250000\n",
        "job/cpu.cfs_period_us": "100000\n",
        "job/step/task/memory.limit_in_bytes": 9223372036854771712,
        "job/step/task/cpu.cfs_quota_us": "-1\n",
        "job/step/task/cpu.cfs_period_us": "100000\n",
    },
}


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("root", ["/", "/job"])
def test_the_limits_of_a_parent_group_hold(tmp_path, monkeypatch, version, root):
    files = {f"/{name}".removeprefix(root): text for name, text in SLURM[version].items()}
    enter(monkeypatch, tmp_path, version, files, root)
    assert (limits.memory(), limits.memory_limit(), limits.cores()) == (5 * GB, 8 * GB, 3)


def test_a_limit_above_the_machine_is_none(tmp_path, monkeypatch):
    enter(monkeypatch, tmp_path, 2, {"job/memory.max": 99 * GB, "job/cpu.max": "99000 1000"})
    assert (limits.memory(), limits.cores()) == (60 * GB, 32)
    assert (limits.memory_limit(), limits.core_limit()) == (None, None)


def test_this_machine_is_read():
    assert limits.memory() > 1 << 20
    assert limits.cores() >= 1
