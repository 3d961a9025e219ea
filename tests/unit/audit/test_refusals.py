"""The audit's command line, and its refusal of files that are damaged or unsafe to unpack."""

import io
import json
import random
import sys
import tarfile

import pytest
import zstandard

from rules_torch.audit import report
from rules_torch.commands import audit as command
from rules_torch.formats.container import Refusal
from support.packages import library, wheel, zip_file


def audit(path, **options):
    return report.audit([path], report.Options(**options))[0]


def conda(folder, *members, paths=()):
    """A conda package of tar headers alone, so that a member may claim any size."""

    def packed(files):
        return zstandard.compress(b"".join(files) + bytes(1024))

    def document(name, value):
        info, data = tarfile.TarInfo(f"info/{name}.json"), json.dumps(value).encode()
        info.size = len(data)
        return info.tobuf() + data + bytes(-len(data) % 512)

    index = {"name": "a", "version": "1", "build": "0", "subdir": "linux-64"}
    info = [document("index", index), document("paths", {"paths": paths})]
    parts = {"info-a.tar.zst": packed(info), "pkg-a.tar.zst": packed(m.tobuf() for m in members)}
    return zip_file(folder / "a-1-0.conda", parts)


def member(name, **fields):
    info = tarfile.TarInfo(name)
    for field, value in fields.items():
        setattr(info, field, value)
    return info


@pytest.mark.parametrize("name", ["../a", "a/../../b", "/etc/a", "C:/a", "..\\a"])
def test_a_path_that_leaves_the_folder(tmp_path, name):
    for package in (zip_file(tmp_path / "a.zip", {name: ""}), conda(tmp_path, member(name))):
        with pytest.raises(Refusal, match="leaves the folder"):
            audit(package)


@pytest.mark.parametrize("target", ["../../a", "/etc"])
def test_a_link_that_leaves_the_folder(tmp_path, target):
    with pytest.raises(Refusal, match="leaves the folder"):
        audit(conda(tmp_path, member("lib/a", type=tarfile.SYMTYPE, linkname=target)))


def test_absurd_expansion(tmp_path):
    with pytest.raises(Refusal, match="expands to 1,000,000 MB"):
        audit(conda(tmp_path, member("a", size=10**12)))
    zeros = zip_file(tmp_path / "a.zip", {"a": bytes(70_000_000)})
    with pytest.raises(Refusal, match="raise --max-expansion"):
        audit(zeros)
    assert audit(zeros, max_expansion=2000).unpacked_size == 70_000_000


def test_two_entries_of_one_name(tmp_path):
    with pytest.raises(Refusal, match="holds a/b twice"):
        audit(zip_file(tmp_path / "a.zip", {"a/b": "1", "a/./b": "2"}))


def test_a_conda_package_is_held_to_its_books(tmp_path):
    package = conda(
        tmp_path, member("a"), paths=[{"_path": "a", "sha256": "0", "size_in_bytes": 0}]
    )
    renamed = package.rename(package.with_name("a-2-0.conda"))
    assert [(f.check, f.path) for f in audit(renamed).findings] == [
        ("record", "a"),
        ("tags", "info/index.json"),
    ]


def test_a_cut_file_is_refused(tmp_path):
    for package in (wheel(tmp_path, {"demo/a.py": "a"}), conda(tmp_path, member("a"))):
        data = package.read_bytes()
        for size in (0, 10, len(data) // 2, len(data) - 1):
            package.write_bytes(data[:size])
            with pytest.raises(Refusal, match="damaged or cut"):
                audit(package)


def test_damage_anywhere_gives_a_report_or_a_refusal(tmp_path):
    generator = random.Random(1)
    binary = library(tmp_path / "a.so", "-rpath", "$ORIGIN", defines=["a"]).read_bytes()
    packed = wheel(tmp_path, {"demo/a.so": binary}).read_bytes()

    def damaged(data):
        copy = io.BytesIO(data)
        # Most of a small library is padding: its headers are at the two ends.
        copy.seek(generator.randrange(-900, 900) % len(data))
        copy.write(generator.randbytes(2))
        return copy.getvalue()

    noticed = 0
    for _ in range(100):
        package = wheel(tmp_path, {"demo/a.so": damaged(binary)})
        noticed += not audit(package).sound
        package.write_bytes(damaged(packed))
        try:
            audit(package)
        except Refusal:
            noticed += 1
    assert noticed > 40


def run(monkeypatch, folder, *arguments):
    monkeypatch.setenv("BUILD_WORKING_DIRECTORY", str(folder))
    monkeypatch.setattr(sys, "argv", ["audit", *arguments])
    return command.main()


def test_the_command_prints_a_table_or_json(tmp_path, monkeypatch, capsys):
    name = wheel(tmp_path, {}).name
    assert run(monkeypatch, tmp_path, name) == 0
    assert capsys.readouterr().out.startswith(f"{name}: sound\n")
    assert run(monkeypatch, tmp_path, ".", "--json", "--archs", "Kepler+Tesla 80, 9.0a+PTX") == 1
    (result,) = json.loads(capsys.readouterr().out)
    assert "declares sm_37, sm_80, sm_90a, compute_90a" in result["findings"][0]["message"]


@pytest.mark.parametrize(("name", "cause"), [("a.tar.gz", "reads .whl"), ("a.whl", "No such file")])
def test_the_command_names_a_wrong_file(tmp_path, monkeypatch, name, cause):
    with pytest.raises(Refusal, match=cause):
        run(monkeypatch, tmp_path, name)
