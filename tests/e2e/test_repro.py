"""The repro command, on real builds."""

import subprocess

import pytest

from support import ROOT

CLOCK = """\
genrule(name = "header", outs = ["time.h"], cmd = "date '+#define BUILT_AT %s%N' > $@")
genrule(name = "library", srcs = ["time.h"], outs = ["library.txt"], cmd = "cat $< $< > $@")
"""


def repro(workspace, *arguments):
    command = [ROOT / "tools/command", "repro", *arguments]
    return subprocess.run(command, cwd=workspace, capture_output=True, text=True)


def test_a_planted_clock_is_found_where_it_starts(checkout):
    (checkout / "planted").mkdir()
    (checkout / "planted/BUILD.bazel").write_text(CLOCK)
    result = repro(checkout, "//planted:library")
    assert result.returncode == 1
    assert "first: Genrule of //planted:header wrote a different" in result.stdout, result.stderr
    assert "also:" not in result.stdout
    assert "+#define BUILT_AT" in result.stdout


def test_the_command_runs_under_bazel(bazel):
    assert "name a target" in bazel.fails("run", "//tools:repro")


@pytest.mark.full
@pytest.mark.parametrize("flags", ["", "--config=debug", "--config=cu121 --config=sm90"])
def test_the_canarys_packages_are_reproducible(flags):
    archive = "archive_without_deps" if "cu121" in flags else "archive"
    targets = [f"//examples/canary:{name}" for name in ("wheel", "conda", archive)]
    groups = "--output_groups=+sbom,+provenance,+debug_symbols"
    result = repro(ROOT, *targets, groups, *flags.split())
    assert result.returncode == 0, result.stdout + result.stderr[-3000:]
    assert result.stdout.count("  bazel-out/") == 12
