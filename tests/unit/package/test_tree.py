"""From a description to the files of a package, and the errors on the way."""

import email
import json
import os
import zipfile

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator

from rules_torch.actions.package import entries, templates, zipwriter
from rules_torch.actions.package.description import Component, Files, Pin
from rules_torch.actions.package.entries import Entry
from rules_torch.errors import Error
from support.packages import build, description


@pytest.fixture
def sources(tmp_path):
    """A file, and a generated directory."""
    for name in ("a.h", "gen/x/b.h", "gen/x/b.cc", "gen/test/c.h"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    return {str(tmp_path / "a.h"): "src/a.h", str(tmp_path / "gen"): "src/gen"}


def paths(sources, **options):
    files = Files("//demo:files", "native", sources, **options)
    return " ".join(entry.path for entry in entries.merge(entries.expand(files, "demo")))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"include": ("*a.h",)}, "demo/src/a.h"),
        ({"strip_prefix": "src/", "prefix": "i", "include": ("*.cc",)}, "demo/i/gen/x/b.cc"),
        ({"flatten": True, "exclude": ("*.cc",)}, "demo/a.h demo/b.h demo/c.h"),
        (
            {"strip_prefix": "src/gen", "renames": {"src/a.h": "z.h"}, "exclude": ("x/*",)},
            "demo/test/c.h demo/z.h",
        ),
    ],
)
def test_paths(sources, options, expected):
    assert paths(sources, **options) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strip_prefix": "sr"}, "strips the prefix 'sr', which src/a.h does not have"),
        ({"renames": {"a.h": "b.h"}}, "renames a.h, which is not among its srcs"),
        ({"prefix": "../up"}, "gives the path '../up/src/a.h'"),
        ({"renames": {"src/a.h": "src/gen/x/b.h"}}, "put different files at demo/src/gen/x/b.h"),
        ({"renames": {"src/a.h": "src/gen"}}, "needs a folder"),
    ],
)
def test_bad_paths(sources, options, message):
    with pytest.raises(Error, match=message):
        paths(sources, **options)


def test_equal_files_may_share_a_path(tmp_path):
    (tmp_path / "a").write_text("same")
    assert len(entries.merge([Entry("a", b"same"), Entry("a", tmp_path / "a")])) == 1


def test_templates():
    cuda = {"cuda_version": "12.1", "archs": ("8.0", "9.0+PTX")}
    text = "@VERSION@ @py:CUDA_VERSION@ @CUDA_ARCHS@ @py:CUDA_ARCHS@ @DEBUG@ @py:DEBUG@ a@b.c @x@"

    def render(text, **variant):
        return templates.render(text, templates.values(description(variant=variant)), "//demo")

    assert render(text) == "1.0+cpu None  [] 0 False a@b.c @x@"
    assert render(text, **cuda).startswith("1.0+cpu '12.1' 8.0;9.0+PTX ['8.0', '9.0+PTX'] 0")
    with pytest.raises(Error, match=r"@VERSOIN@, which has no value\. Did you mean VERSION"):
        render("@VERSOIN@")


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ({"public_version": "2.x"}, "'2.x' is not a version"),
        ({"public_version": "2.6.0.RC1"}, "as 2.6.0rc1"),
        ({"requires": ("numpy >>1",)}, "'numpy >>1' is not a requirement"),
        ({"license": "BSD"}, "'BSD' is invalid"),
        ({"console_scripts": {"a": "b.main"}}, "module:function"),
        ({"entry_points": {"a": ("b",)}}, "'b' is not an entry point"),
    ],
)
def test_bad_metadata_writes_nothing(tmp_path, metadata, message):
    with pytest.raises(Error, match=message):
        build(tmp_path, description(metadata=metadata))
    assert list(tmp_path.iterdir()) == []


def test_extras_keep_their_own_markers(tmp_path):
    extras = {"Opt_Einsum": ('b; os_name == "nt" or os_name == "posix"',)}
    wheel = zipfile.ZipFile(build(tmp_path, description(metadata={"extras": extras})))
    metadata = email.message_from_bytes(wheel.read("demo-1.0+cpu.dist-info/METADATA"))
    assert metadata["Provides-Extra"] == "opt-einsum"
    assert metadata["Requires-Dist"] == (
        'b; (os_name == "nt" or os_name == "posix") and extra == "opt-einsum"'
    )


@pytest.mark.parametrize("format", ["wheel", "archive", "conda"])
def test_the_bytes_do_not_depend_on_the_machine(tmp_path, sources, monkeypatch, format):
    # Several of zstd's jobs.
    (tmp_path / "a.h").write_bytes(b"".join(b"%0999d," % number for number in range(20_000)))
    described = description(format, files=(Files("//demo:files", "native", sources),))
    results = []
    for cores in (1, 3):
        monkeypatch.setattr(zipwriter, "cores", lambda cores=cores: cores)
        (tmp_path / "a.h").chmod(0o600 + cores * 0o11)
        os.utime(tmp_path / "a.h", (cores, cores))
        folder = build(tmp_path / str(cores), described).parent
        results.append({file.name: file.read_bytes() for file in folder.iterdir()})
    assert len(results[0]) == 4
    assert results[0] == results[1]


def test_the_sbom_and_the_provenance_name_the_package_and_its_pins(tmp_path):
    pin = Pin("fmt", "11.1", "ab" * 32, "pkg:generic/fmt@11.1")
    components = (Component("fmt", "11.1", "MIT", pins=(pin,)), Component("mkl", "1", "Intel's"))
    package = build(tmp_path, description(components=components, toolchain=(pin,)))
    sha256 = Entry("", package).sha256()
    text = (tmp_path / f"{package.name}.cdx.json").read_text()
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(text) is None
    sbom = json.loads(text)
    assert sbom["metadata"]["component"]["hashes"][0]["content"] == sha256
    assert [component["name"] for component in sbom["components"]] == ["fmt", "mkl"]
    statement = json.loads((tmp_path / f"{package.name}.provenance.json").read_text())
    assert statement["subject"] == [{"name": package.name, "digest": {"sha256": sha256}}]
    (dependency,) = statement["predicate"]["buildDefinition"]["resolvedDependencies"]
    assert dependency["digest"] == {"sha256": pin.sha256}
