"""A machine with no apt and no compiler, an ordinary user, Python 3.9, and a pip constraint."""

import shutil
import subprocess
import sys
from collections.abc import Mapping

import pytest

from rules_torch.pins import lock
from rules_torch.pins.fetch import conda, debian, pypi
from support import ROOT, canary
from support.bazel import copy_checkout
from support.consumers import built
from support.file_server import FileServer
from support.hosts import needs_namespaces
from support.packages import tree


class Pinned(Mapping):
    """Every pinned file, where its lasting origin has it. Each comes from this machine's store."""

    def __init__(self):
        self.getters = {}
        for bundle in map(lock.read, ROOT.glob("third_party/locks/*.json")):
            for each in bundle.packages:
                path, registry = {
                    "conda": (f"{each.subdir}/{each.file}", conda),
                    "debian": (f"file/{each.sha1}", debian),
                    "pypi": (each.file, pypi),
                }[bundle.kind]
                self.getters[path] = (registry.get, each)
            for each in bundle.origins:
                self.getters[f"file/{each.sha1}"] = (debian.get_origin, each)

    def __getitem__(self, path):
        if path == "wheels.html":
            return "".join(f'<a href="{n}">{n}</a>' for n in self if "/" not in n).encode()
        get, pin = self.getters[path]
        return get(pin).read_bytes()

    def __iter__(self):
        return iter(self.getters)

    def __len__(self):
        return len(self.getters)


@pytest.mark.full
@needs_namespaces
def test_the_canary_builds_and_pytorch_is_analysed(bazel, tmp_path):
    home = tmp_path / "home"
    copy_checkout(home / "checkout")
    shutil.copytree(tree("host-python"), home / "python", symlinks=True)
    (home / "constraints.txt").write_text("py-rattler==0.0.1\nmkl==1\npackaging==1\n")
    script = """
        set -e; export PATH=/home/user/python/bin:/bin; cd checkout
        [ $EUID = 1000 ]; python3 -V
        if type apt-get || type cc || type gcc; then exit 1; fi
        trap 'tools/bazel shutdown' EXIT
        tools/bazel build //examples/canary:wheel
        cat bazel-bin/examples/canary/wheel.dist/*.whl > ../canary.whl
        tools/bazel build --nobuild //:wheel
    """
    with FileServer() as server:
        server.files = Pinned()
        variables = {
            "HOME": "/home/user",
            "PATH": "/usr/bin:/bin",
            "PIP_CONSTRAINT": "/home/user/constraints.txt",
            "PIP_FIND_LINKS": f"{server.url}/wheels.html",
            "PIP_NO_INDEX": "1",
            "RULES_TORCH_CONDA_CHANNEL": server.url,
            "RULES_TORCH_DEBIAN_SNAPSHOTS": server.url,
            # The server refuses to be a proxy, so no other host is reached.
            "http_proxy": server.url,
            "https_proxy": server.url,
            "no_proxy": "127.0.0.1",
        }
        command = ["unshare", "--user", "--map-root-user", "--mount", sys.executable]
        command += [ROOT / "tests/support/bare_root.py", tmp_path / "root", home]
        result = subprocess.run(
            [*command, "bash", "-c", script], env=variables, capture_output=True, text=True
        )
    assert result.returncode == 0, result.stderr[-6000:]
    assert result.stdout.startswith("Python 3.9.")
    assert f"file/{lock.named('kineto').origins[-1].sha1}" in server.requests
    assert (home / "canary.whl").read_bytes() == built(bazel, tmp_path, canary.WHEEL).read_bytes()
