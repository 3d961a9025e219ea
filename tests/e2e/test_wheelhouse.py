"""Several projects at once, by `wheel` and by `release`."""

import json
import os
import shutil
import subprocess
import uuid
from pathlib import Path

import pytest

from rules_torch.commands.cluster import ticket
from rules_torch.formats import execution_log
from support import ROOT, archives
from support.cluster import Machine
from support.consumers import environment, pip_install, run
from support.file_server import FileServer
from support.packages import zip_file
from support.projects import CPU, MODULE, evaluate, plain, wheel

TABLE = 'torch = "2.6"\ncuda = "cpu"\n'


def project(folder, name, change="", files={}):  # noqa: B006
    return plain(folder / name, f"more['name'] = {name!r}\n{change}", files)


def large(text=""):
    """Files that go to Bazel, and that no cache has."""
    padding = "".join(f"extern int padding_of_this_file_{n};\n" for n in range(50_000))
    return {"module.c": f'{padding}const char* salt = "{uuid.uuid4()}";\n{text}\n{MODULE}'}


def command(*words, cwd, **variables):
    env = os.environ | {name: str(value) for name, value in variables.items()}
    line = [ROOT / "tools/command", *words]
    return subprocess.run(line, cwd=cwd, env=env, capture_output=True, text=True)


def states(said):
    """The final table's rows."""
    rows = said.rpartition("\n\n")[2].splitlines()
    return {
        row[10:].split()[0]: row[:10].strip()
        for row in rows
        if row[:1].isalpha() and row[8:10] == "  "
    }


def contents(top):
    return {str(p.relative_to(top)): p.read_bytes() for p in top.rglob("*") if p.is_file()}


def test_compiles_are_shared_and_a_failure_costs_no_other_project(tmp_path):
    sources = [
        project(tmp_path, "broken", "", large("int x = undeclared;")),
        project(tmp_path, "one", "module.sources = ['a.c']", {"a.c": large()["module.c"]}),
        project(tmp_path, "two", "module.sources = ['b.c']", {"b.c": large()["module.c"]}),
        project(tmp_path, "pure", "modules = []"),
        project(tmp_path, "crashing", "raise SystemExit('no licence')"),
        tmp_path,
    ]
    result = wheel(*sources, *CPU, "--keep-going", "-o", tmp_path / "dist")
    said = result.stderr
    assert result.returncode == 1
    assert [Path(line).name[:4] for line in result.stdout.splitlines()] == ["one-", "two-"], said
    assert said.count("Compiling") == 1
    assert said.index("no licence") < said.index("Compiling 3 files")
    assert said.endswith("2 built, 0 reused, 1 left out, 3 failed\n")
    assert (states(said)["pure"], states(said)["broken"]) == ("left out", "failed")
    logs = [Path(line.partition("Log: ")[2]) for line in said.splitlines() if "Log: " in line]
    assert [("undeclared" in t, "no licence" in t) for t in map(Path.read_text, logs)] == [
        (True, False),
        (False, True),
    ]
    again = wheel(*sources[1:4], *CPU, "-o", tmp_path / "dist")
    assert (again.returncode, again.stdout) == (0, result.stdout)
    assert again.stderr.endswith("0 built, 2 reused, 1 left out, 0 failed\n")


def test_a_fault_in_the_last_combination_shows_before_any_long_compile(tmp_path):
    source = project(tmp_path, "late", "assert sys.version_info >= (3, 12), 'too old'", large())
    result = wheel(source, *CPU, "--python=3.12,3.11", "-o", tmp_path / "dist")
    assert result.returncode == 1 and "too old" in result.stderr
    assert "Compiling" not in result.stderr and not (tmp_path / "dist").exists()


def test_a_project_that_hides_its_compile_error_is_not_passed_over(tmp_path):
    sources = [
        project(tmp_path, name, "module.optional = True", files)
        for name, files in {"early": {"value.h": None}, "late": large("int x = y;")}.items()
    ]
    said = wheel(*sources, *CPU, "--keep-going", "-o", tmp_path / "dist").stderr
    assert states(said) == {"early": "failed", "late": "failed"}, said


def test_two_sources_of_one_wheel_are_refused(tmp_path):
    sources = [project(tmp_path / place, "twin", "", large()) for place in "ab"]
    said = wheel(*sources, *CPU, "-o", tmp_path / "dist").stderr
    assert "gives a wheel named twin-1.0+cpu" in said and "Compiling" not in said


def needing(*names):
    return {"pyproject.toml": f"[build-system]\nrequires = {json.dumps(names)}\n"}


def named(folder, name, change="", files={}):  # noqa: B006
    """A project whose files tell its name."""
    return project(folder, name, change, files | {"setup.cfg": f"[metadata]\nname = {name}\n"})


def test_a_project_gets_the_others_that_its_build_needs(tmp_path):
    use = "sys.path.remove(os.getcwd())  # It has a `tiny` of its own.\nimport tiny._C, rt_pure\n"
    use += "Path('value.h').write_text(f'#define VALUE {tiny._C.value + rt_pure.n}')"
    pure = "modules = []\nmore |= dict(packages=[], py_modules=['rt_pure'])"
    base = "more['install_requires'] = ['rt-pure']"
    sources = [
        named(tmp_path, "rt-user", use, needing("rt-base>=1")),
        named(tmp_path, "rt-base", base, {"value.h": "#define VALUE 40\n"}),
        named(tmp_path, "rt-pure", pure, {"rt_pure.py": "n = 2"}),
        named(tmp_path, "rt-picky", "", needing("rt-base>=2")),
        named(tmp_path, "rt-hen", "", needing("rt-egg")),
        named(tmp_path, "rt-egg", "", needing("rt-hen")),
    ]
    result = wheel(*sources, *CPU, "--keep-going", "-o", tmp_path / "dist")
    assert result.stderr.endswith("1 left out, 3 failed\n"), result.stderr
    assert evaluate(result.stdout.splitlines()[0]) == "42"
    for message in ("needs rt-base>=2, and the set has rt-base 1.0", "circle", "which has failed"):
        assert message in result.stderr


def publish(server, project, name, content):
    server.files[f"files/{name}"] = content
    page = f"simple/{project}/"
    server.files[page] = server.files.get(page, b"") + f'<a href="/files/{name}">a</a>'.encode()
    server.types[page] = "text/html"


def publish_release(server, folder, version):
    """An sdist, and a package whose version its build writes into the module."""
    change = f"import rt_tool\nmore['version'] = '{version}'\n"
    change += "module.define_macros = [('VALUE', rt_tool.n)]"
    files = {"value.h": "", **needing("rt-tool")}
    source = contents(project(folder / version, "rt-indexed", change, files))
    sdist = archives.tar({f"top/{name}": text.decode() for name, text in source.items()})
    publish(server, "rt-indexed", f"rt_indexed-{version}.tar.gz", sdist)
    info = f"rt_tool-{version}.dist-info"
    tool = {
        "rt_tool.py": f"n = '{version[0]}'",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: rt-tool\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    file = zip_file(folder / f"rt_tool-{version}-py3-none-any.whl", tool)
    publish(server, "rt-tool", file.name, file.read_bytes())


def test_a_release_is_locked_served_moved_and_added_to(tmp_path):
    team, repository = tmp_path / "team", project(tmp_path, "rt-cloned")
    git = ["git", "-C", repository, "-c", "user.name=a", "-c", "user.email=a@example.com"]
    for words in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "First"]):
        run(*git, *words)
    change = "module.define_macros = [('MORE', os.environ['More'])]"
    own = contents(project(team, "rt-patched", change))
    (team / "a.patch").write_text(
        "--- a/value.h\n+++ b/value.h\n@@ -1 +1 @@\n-#define VALUE 1\n+#define VALUE (1 + MORE)\n"
    )
    (team / "house.toml").write_text(
        f'[builds.a]\n{TABLE}sources = ["-r r.txt", "git+{repository.as_uri()}@main"]\n'
        f'[builds.b]\n{TABLE}sources = "rt-patched"\npatches = ["a.patch"]\nenv.More = 6\n'
    )

    def release(folder, *more, **variables):
        result = command(
            "release", folder / "house.toml", folder / "dist", *more, cwd="/", **variables
        )
        assert result.returncode == 0, result.stderr
        return result

    def value(pattern):
        (built,) = team.glob(f"dist/wheels/rt_{pattern}*.whl")
        return evaluate(built)

    with FileServer() as server:
        lines = [
            "\ufeffrt-indexed<3",
            "no; os_name == 'nt'",
            f"--extra-index-url {server.url}/simple",
        ]
        (team / "r.txt").write_text("\r\n".join(lines))
        publish_release(server, tmp_path, "1.0")
        release(team, "--dry-run")
        assert not (team / "house.lock").exists()
        assert "dist: 3 packages\n" in release(team).stdout
        assert (value("indexed"), value("cloned"), value("patched")) == ("1", "1", "7")
        assert contents(team / "rt-patched") == own
        assert f'"git+{repository.as_uri()}@main"' in (team / "house.lock").read_text()
        first = contents(team / "dist")

        publish_release(server, tmp_path, "2.0")
        other = shutil.copytree(team, tmp_path / "other", ignore=shutil.ignore_patterns("dist"))
        server.requests.clear()
        repository.rename(tmp_path / "away")
        said = release(other, PIP_NO_INDEX="1").stderr
        assert set(states(said).values()) == {"reused"} and server.requests == []
        assert contents(other) == contents(team)

        moved = command("bump", "--manifest", "house.toml", "rt_indexed", cwd=team)
        assert "rt-indexed<3: 1.0 -> 2.0\n" in moved.stdout, moved.stderr
        assert "dist: 4 packages, 1 of them new\n" in release(team).stdout
    assert value("indexed-2.0") == "2"
    now = contents(team / "dist")
    assert {Path(name).name for name in first if now[name] != first[name]} == {
        "index.html",
        "SHA256SUMS",
    }
    run("sha256sum", "-c", "SHA256SUMS", cwd=team / "dist")
    python = environment(tmp_path / "env")
    pip_install(python, "--no-deps", f"--index-url={team.as_uri()}/dist/simple", "rt-indexed<2")
    assert run(python, "-c", "import tiny._C; print(tiny._C.value)") == "1\n"

    (team / "house.toml").write_text((team / "house.toml").read_text().replace("= 6", "= 8"))
    result = command("release", "house.toml", "dist", cwd=team)
    assert result.returncode == 1 and "a released file never changes" in result.stderr
    assert contents(team / "dist") == now


@pytest.fixture(scope="module")
def cluster():
    with Machine() as machine:
        machine.up("--workers=0")
        yield machine


@pytest.mark.parametrize(
    "http", [pytest.param(True, marks=pytest.mark.full), False], ids=["http", "grpc"]
)
def test_a_finished_build_is_sent_to_the_remote_cache(cluster, tmp_path, http):
    source, log = project(tmp_path, "shared", "", large()), tmp_path / "execution.log"

    def build(right, *more, flags=()):
        issued = ticket.read(cluster.ticket(right), right)
        rc = ticket.connect(issued, tmp_path / right, http=http).read_text().splitlines()
        own = [line.partition(" ")[2] for line in rc if line.startswith("common:remote-cache")]
        if http:  # The other way to log in.
            own[2] = f"--remote_header=Authorization=Bearer {issued.token}"
        bazel = ["--config=remote-cache", *own, f"--execution_log_compact_file={log}", *flags]
        return wheel(source, *CPU, "-o", tmp_path / right, *more, "--", *bazel)

    built = Path(wheel(source, *CPU, "-o", tmp_path / "dist").stdout.strip())
    assert "your login may write" in build("read", "--upload").stderr
    assert "compiled 0 of 1" in (said := build("write", "--upload").stderr), said
    # As on another machine: --upload also empties Bazel's own folder.
    result = build("read", "--upload", flags=[f"--disk_cache={tmp_path}/empty"])
    assert {spawn.runner for spawn in execution_log.read(log)} == {"remote cache hit"}
    assert Path(result.stdout.strip()).read_bytes() == built.read_bytes()


def test_upload_without_a_remote_cache_is_refused(tmp_path):
    said = wheel(project(tmp_path, "alone"), *CPU, "--upload", "-o", tmp_path / "dist").stderr
    assert "--upload sends from the disk cache to a remote cache" in said
