"""The same bytes on a machine that has nothing but glibc."""

import hashlib
import os
import subprocess
from pathlib import Path

import pytest

from support.bazel import copy_checkout
from support.hosts import needs_namespaces

FLAGS = ["--config=cu121", "--config=sm90"]
GLIBC = ["ld-linux-x86-64.so.2", "libc.so.6", "libdl.so.2", "libm.so.6", "libpthread.so.0"]
GLIBC += ["librt.so.1", "libutil.so.1"]


def bare_machine():
    """Flags under which an action sees only its inputs, glibc and the shell that nvcc calls."""
    folders = ["/lib64", "/lib/x86_64-linux-gnu", "/usr/lib64"]
    files = [Path(folder, name) for folder in folders for name in GLIBC] + [Path("/bin/sh")]
    files.append(Path("/proc"))  # The loader reads $ORIGIN there.
    mounts = [
        f"--sandbox_add_mount_pair={file.resolve()}:{file}" for file in files if file.exists()
    ]
    return ["--spawn_strategy=linux-sandbox", "--experimental_use_hermetic_linux_sandbox", *mounts]


def digests(files):
    return sorted((file.name, hashlib.sha256(file.read_bytes()).hexdigest()) for file in files)


@needs_namespaces
@pytest.mark.parametrize(
    "targets",
    [
        ["//examples/canary:wheel", "//tests/gpu:rdc"],
        pytest.param(["//third_party/pytorch:sample"], marks=pytest.mark.full),
    ],
    ids=["canary", "pytorch"],
)
def test_another_user_on_a_bare_machine_gets_the_same_bytes(targets, bazel, bazel_in, tmp_path):
    expected = [digests(bazel.outputs(target, *FLAGS)) for target in targets]

    umask = os.umask(0o077)
    try:
        other = bazel_in(
            copy_checkout(tmp_path / "another" / "place"),
            env={"LANG": "de_DE.UTF-8", "TZ": "Pacific/Kiritimati", "USER": "another"},
        )
        # The server that this starts keeps the user id and the umask.
        as_another = ["unshare", "--user", "--map-user=4321", "--map-group=4321"]
        flags = [*FLAGS, "--disk_cache=", *bare_machine()]
        subprocess.run(
            as_another + other.command("build", *targets, *flags),
            cwd=other.workspace,
            env=os.environ | other.env,
            check=True,
        )
    finally:
        os.umask(umask)
    assert [digests(other.outputs(target, *flags)) for target in targets] == expected
