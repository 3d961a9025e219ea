"""Source bundles, from a local web server and a local, signed Debian archive."""

import hashlib
import io
import json
import shutil
import subprocess
import tarfile
import tempfile

import pytest

from rules_torch.errors import Error
from rules_torch.pins import fetch, lock

pytestmark = pytest.mark.skipif(
    not (shutil.which("apt-get") and shutil.which("gpg")), reason="needs apt and gpg"
)


def write_tar(path, files):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w:gz") as tar:
        for name, text in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(text)
            tar.addfile(info, io.BytesIO(text.encode()))


def listed(path, name):
    return f" {hashlib.sha256(path.read_bytes()).hexdigest()} {path.stat().st_size} {name}\n"


@pytest.fixture(scope="module")
def gpg():
    with tempfile.TemporaryDirectory() as home:  # A socket's path must be short.

        def gpg(*arguments):
            command = ["gpg", f"--homedir={home}", "--batch", "--quiet", *map(str, arguments)]
            return subprocess.check_output(command, stderr=subprocess.DEVNULL)

        gpg("--passphrase=", "--quick-generate-key", "archive", "ed25519", "sign", "never")
        yield gpg
        subprocess.run(["gpgconf", f"--homedir={home}", "--kill", "gpg-agent"], check=True)


@pytest.fixture
def lib(world, gpg, monkeypatch):
    """Version 1.0 in Debian, repacked; 1.0 and 2.0 from its makers."""
    archive, suite = world.served / "debian", world.served / "debian" / "dists" / "trixie"
    orig = archive / "pool" / "lib_1.0+dfsg.orig.tar.gz"
    write_tar(orig, {"repacked/src/lib.c": "1.0"})
    snapshot = world.served / "snapshots/file" / hashlib.sha1(orig.read_bytes()).hexdigest()
    snapshot.parent.mkdir(parents=True)
    shutil.copy(orig, snapshot)
    for version in ("1.0", "2.0"):
        write_tar(world.served / f"{version}.tar.gz", {"lib/src/lib.c": version, "lib/docs": "x"})
    sources = suite / "main" / "source" / "Sources"
    sources.parent.mkdir(parents=True)
    head = "Package: lib\nBinary: lib\nVersion: 1.0+dfsg-3\nDirectory: pool\nChecksums-Sha256:\n"
    sources.write_text(head + listed(orig, orig.name))
    head = "Suite: trixie\nComponents: main\nDate: Mon, 01 Jan 2024 00:00:00 UTC\nSHA256:\n"
    (suite / "Release").write_text(head + listed(sources, "main/source/Sources"))
    (suite / "InRelease").write_bytes(gpg("--output=-", "--clearsign", suite / "Release"))
    (world.served / "key.gpg").write_bytes(gpg("--export"))
    monkeypatch.setenv("RULES_TORCH_DEBIAN_MIRROR", f"{world.url}/debian")
    monkeypatch.setenv("RULES_TORCH_DEBIAN_KEYRING", str(world.served / "key.gpg"))
    (world.manifest.parent / "recipes" / "lib.toml").write_text(
        f'[lib]\nkind = "source"\nlicense = "MIT"\nurl = "{world.url}/{{version}}.tar.gz"\n'
        'debian = { source = "lib" }\ninclude = ["src/**"]\n'
    )
    world.edit("[versions]\n", '[versions]\nlib = "1.0"\n')
    return world.manifest.parent / "locks" / "lib.json"


def test_both_origins_give_one_hash_and_a_changed_one_is_found(world, lib):
    world.bump("--sync")
    assert [origin.type for origin in lock.read(lib).origins] == ["url", "debian"]
    assert world.bump("--verify-origins").count(": ok") == 3
    write_tar(world.served / "1.0.tar.gz", {"lib/src/lib.c": "retagged"})
    assert "url origin: its files differ" in world.bump("--verify-origins", status=1)


def test_a_forged_index_is_refused(world, lib):
    signed = world.served / "debian" / "dists" / "trixie" / "InRelease"
    signed.write_text(signed.read_text().replace("01 Jan", "08 Jan"))
    with pytest.raises(Error, match=r"(?s)cannot read or verify Debian's suite trixie.*signature"):
        world.bump("--sync")
    assert not lib.exists()


def test_a_version_that_debian_lacks_builds_from_the_vendored_folder(
    world, lib, tmp_path, monkeypatch
):
    world.bump("--sync")
    with pytest.raises(Error, match=r"(?s)cannot lock lib 3.0.*Debian has: 1.0"):
        world.bump("lib==3.0")
    world.bump("lib==2.0")
    world.bump("--vendor", tmp_path / "mirror", "lib")
    world.close()
    monkeypatch.setenv("RULES_TORCH_HOME", str(tmp_path / "empty"))
    monkeypatch.setenv("RULES_TORCH_MIRROR", str(tmp_path / "mirror"))
    assert (fetch.tree(lock.read(lib)) / "src" / "lib.c").read_text() == "2.0"


def test_the_makers_files_have_their_own_hash_where_debian_patches(world, lib):
    world.bump("lib==2.0")
    unpatched = lock.read(lib).sha256
    shutil.copy(world.served / "2.0.tar.gz", world.served / "1.0.tar.gz")
    with (world.manifest.parent / "recipes" / "lib.toml").open("a") as recipe:
        recipe.write(f'unpatched = {{ "1.0" = "{unpatched}" }}\n')
    world.bump("lib==1.0")
    data = json.loads(lib.read_text())
    only_makers = lock.parse("lib", data | {"origins": data["origins"][:1]})
    assert only_makers.sha256 != unpatched
    assert (fetch.tree(only_makers) / "src" / "lib.c").read_text() == "2.0"
