"""The manifest, as people type it."""

import pytest

from rules_torch.commands.bump import check
from rules_torch.errors import Error
from rules_torch.pins import variants
from rules_torch.pins.manifest.document import Document
from rules_torch.pins.manifest.model import Manifest
from rules_torch.pins.resolve import state, versions
from rules_torch.pins.resolve.debian import upstream_version
from support import ROOT
from support.registries import MANIFEST, RECIPES


@pytest.fixture
def read(tmp_path):
    (tmp_path / "recipes").mkdir()
    (tmp_path / "recipes" / "all.toml").write_text(RECIPES)

    def read(text, encoding="utf-8"):
        return Manifest([Document(tmp_path / "manifest.toml", text.encode(encoding))])

    return read


def test_every_library_that_a_torch_installs_is_pinned_for_its_cuda():
    known = variants.load()
    wanted = {
        f"{known.cuda_for(torch.cuda)}-{library}"
        for torch in known.torches.values()
        for library in torch.bundle.facts["installs"]
    }
    assert "cu130-nvshmem" in wanted
    assert wanted <= known.bundles.keys()


def test_a_cuda_table_may_be_named_by_its_version(read):
    manifest = read(MANIFEST.replace("[cuda.cu121]", '[cuda."12.1"]'))
    assert manifest.wants == read(MANIFEST).wants
    moved = manifest.with_version("cu121-cudnn", "9.99")
    assert moved.wants["cu121-cudnn"].version == "9.99"
    assert b"cu121" not in moved.layers[-1].to_bytes()


def test_a_librarys_arm_bundle_moves_with_it():
    moved = state.load(state.OUR_MANIFEST).manifest.with_version("cu130-nccl", "2.99")
    assert [(w.name, w.recipe.platform, w.version) for w in moved.entries()["cu130-nccl"]] == [
        ("cu130-nccl", "x86_64", "2.99"),
        ("cu130-nccl-aarch64", "aarch64", "2.99"),
    ]


@pytest.mark.parametrize(("platform", "says"), [("aarch64", "Use CUDA 13"), ("arm", "must be")])
def test_a_platform_that_a_cuda_cannot_have_is_refused(read, tmp_path, platform, says):
    table = '[release."12.1"]\n'
    recipes = RECIPES.replace(table, f'{table}platforms = ["{platform}"]\n')
    (tmp_path / "recipes" / "all.toml").write_text(recipes)
    with pytest.raises(Error, match=says):
        read(MANIFEST)


def test_our_locks_agree_with_our_manifest():
    ours = state.load(state.OUR_MANIFEST)
    ours.manifest.check_rules(ours.package_names())
    assert check.findings(ours, ROOT) == []


@pytest.mark.parametrize(
    "text",
    [
        MANIFEST.replace("\n", "\r\n"),
        MANIFEST.replace("\n", "\r"),
        "\ufeff" + MANIFEST,
        MANIFEST.upper(),
        MANIFEST.replace("\n", " \t\n  ").replace('= "', '=\t" '),
        MANIFEST.replace('"sysroot-2.17"', "sysroot-2.17").replace("gcc-11 =", "gcc_11 ="),
    ],
    ids=["crlf", "cr", "bom", "capitals", "spaces", "unquoted"],
)
def test_variants_read_the_same_and_keep_their_form(read, text):
    manifest = read(text)
    assert manifest.wants == read(MANIFEST).wants
    moved = manifest.with_version("cu121-cudnn", "9.2.0").with_version("sysroot-2.17", "2.18")
    assert moved.wants["sysroot-2.17"].version == "2.18"
    written = moved.layers[-1].to_bytes().decode()
    expected = text.replace('"9.1.0"', '"9.2.0"').replace('" 9.1.0"', '"9.2.0"')
    assert written == expected.replace('"2.17"', '"2.18"').replace('" 2.17"', '"2.18"')


def test_another_encoding_is_refused_with_its_cure(read):
    with pytest.raises(Error, match=r"manifest\.toml:1: not UTF-8 text\. Save"):
        read(MANIFEST, "utf-16")


@pytest.mark.parametrize("number", ["12.10", "12.0", "12"])
def test_a_number_is_read_as_typed(read, number):
    assert read(MANIFEST.replace('"1.0"', number)).wants["tool"].version == number


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("tool =", "tol =", r"toml:6: unknown key 'tol'.*Did you mean tool\?"),
        ("cudnn =", "cudn =", r"toml:12: unknown key 'cudn'. Did you mean cudnn\?"),
        ("[versions]", "[version]", r"toml:2: unknown key 'version'. Did you mean versions\?"),
        ('"9.1.0"', "9.1.0", r'toml:12: .*in quotes: "9.1.0"'),
        ('"9.1.0"', '">=9"', "toml:12: '>=9' is no version"),
        ('"9.1.0"', "true", "toml:12: cudnn must be a text"),
        ("cublas =", "CUDNN =", "toml:12: 'cudnn' is given twice"),
        ("cublas =", "cudnn =", "toml:12: not valid TOML"),
        ('gcc = "gcc-11"', 'gcc = "gcc-12"', "toml:9: 'gcc-12' is no GCC"),
        ("cu121", "cu129", "--add-cuda 12.9"),
        ("[cuda", '[ban]\ntool = "why"\n[cuda', "toml:9: a ban reads"),
        ("[cuda", '[hold]\ntool = ""\n[cuda', "toml:9: tool must be a text"),
        ("[cuda", '[requirements]\na = [\n"--pre",\n]\n[cuda', "toml:9: '--pre' is no requirement"),
        ("[cuda", '[requirements]\na = ["@a"]\n[cuda', "includes itself"),
    ],
)
def test_a_mistake_is_an_error_with_its_line(read, old, new, message):
    with pytest.raises(Error, match=message):
        read(MANIFEST.replace(old, new))


def test_a_pasted_space_is_a_space(read):
    assert read(MANIFEST.replace(" ", "\u00a0")).wants == read(MANIFEST).wants


def test_an_empty_manifest_is_refused(tmp_path):
    (tmp_path / "manifest.toml").touch()
    with pytest.raises(Error, match="wants nothing"):
        state.load(tmp_path / "manifest.toml")


def test_a_hold_that_names_nothing_is_an_error(read):
    with pytest.raises(Error, match=r"toml:14: unknown key 'cudnn'. Did you mean cu121-cudnn"):
        read(MANIFEST + '[hold]\ncudnn = "why"\n').check_rules([])


def test_versions_sort_as_numbers():
    ordered = ["1.9", "1.10rc1", "1.10", "1.10.post1", "1.10.1", "2"]
    assert sorted(set(ordered), key=versions.key) == ordered
    assert [versions.in_series(v, "12.1") for v in ("12.1", "12.1.5", "12.10")] == [
        True,
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("debian", "upstream"),
    [("1:2.6.0+dfsg-7", "2.6.0"), ("11.1.1+ds1-2", "11.1.1"), ("0.0~git1.ab-1", "0.0~git1.ab")],
)
def test_debian_versions_lose_their_packaging(debian, upstream):
    assert upstream_version(debian) == upstream


@pytest.mark.parametrize("typed", ["2024.2", "v2024.2.2", "V2024.2.*", "2024.2.2.0", "2024"])
def test_a_ban_covers_its_version_however_it_is_typed(read, typed):
    manifest = read(f'{MANIFEST}\n[ban]\n"MKL == {typed}" = "why"\n')
    assert manifest.ban("mkl", "2024.2.2") == "why"
    assert manifest.ban("mkl", "20240.20.2") is None


@pytest.mark.parametrize("key", ["mkl>=2024", "mkl===2024", "mkl==2024,<2025"])
def test_a_ban_that_could_match_nothing_is_refused(read, key):
    with pytest.raises(Error, match="a ban reads"):
        read(f'{MANIFEST}\n[ban]\n"{key}" = "why"\n')
