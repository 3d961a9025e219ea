"""A /proc that puts the process into control groups of a test's own."""

from rules_torch.launcher import limits

GB = 1 << 30


def write(folder, version, files, root="/"):
    """The process is in /job/step/task. `files` has texts by their path from the mount."""
    mount = str(folder / "my groups").replace(" ", r"\040")
    kind = "cgroup2 cgroup2 rw" if version == 2 else "cgroup cgroup rw,cpu,memory"
    texts = {
        "meminfo": f"MemTotal:  {64 * GB >> 10} kB\nMemAvailable:  {60 * GB >> 10} kB\n",
        "self/cgroup": ("0::" if version == 2 else "0::/\n4:cpu,memory:") + "/job/step/task\n",
        "self/mountinfo": f"1 0 8:1 / / rw - xfs a rw\n2 1 0:2 {root} {mount} rw a:1 - {kind}\n",
        **{f"my groups/{name}": str(text) for name, text in files.items()},
    }
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def enter(monkeypatch, folder, *arguments):
    """The same for this process, which then has 32 cores."""
    write(folder, *arguments)
    monkeypatch.setattr(limits, "PROC", folder)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(32))
