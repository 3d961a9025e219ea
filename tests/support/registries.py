"""A small local conda channel and Python package index, and a workspace that uses them."""

import functools
import hashlib
import json
import os
import subprocess
import threading
import zipfile
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from rules_torch.commands.bump import __main__ as command

MANIFEST = """\
# A comment that must survive.
[versions]
gcc-11 = "11.4.0"
libgomp = "11.4.0"
"sysroot-2.17" = "2.17"
tool = "1.0"  # So must this one.

[cuda.cu121]
gcc = "gcc-11"
toolkit = "12.1.105"
cublas = "12.1.3"
cudnn = "9.1.0"
"""

RECIPES = """\
["gcc-*"]
kind = "conda"
packages = ["gcc"]

["sysroot-*"]
kind = "conda"
packages = ["sysroot"]

[libgomp]
kind = "conda"
packages = ["libgomp"]
dependencies = false
glibc = "2.17"

[tool]
kind = "conda"
packages = ["tool"]

["cuda:toolkit"]
kind = "conda"
series = "{cuda}"
packages = ["nvcc"]
dependencies = false

["cuda:cublas"]
kind = "pypi"
project = "nvidia-cublas{cuda_suffix}"
series = "{cuda}"
facts = { library = "cublas" }

["cuda:cudnn"]
kind = "pypi"
project = "nvidia-cudnn-cu{cuda_major}"
oldest_arch = { "9.11" = "7.5" }
facts = { library = "cudnn" }

[release."12.1"]
max_gcc = 12
archs = "5.0 8.0"
release_archs = "5.0 8.0"

[release."12.4"]
max_gcc = 13
archs = "5.0 8.0"
release_archs = "8.0"
"""

CONDA = {
    "gcc 11.4.0": [],
    "gcc 13.1.0": [],
    "sysroot 2.17": [],
    "libgomp 10.3.0": [],
    "libgomp 11.4.0": ["__glibc >=2.17"],
    "libgomp 16.1.0": ["__glibc >=2.28,<3"],
    "nvcc 12.1.105": [],
    "nvcc 12.4.131": [],
    "tool 1.0": ["forced >=1", "bystander"],
    "tool 1.9": ["forced >=2", "bystander"],
    "tool 1.10": ["forced >=2", "bystander"],
    "forced 1": [],
    "bystander 1": [],
}

WHEELS = {
    "nvidia-cublas-cu12 12.1.3": [],
    "nvidia-cublas-cu12 12.1.4": [],
    "nvidia-cublas-cu12 12.4.5": [],
    "nvidia-cudnn-cu12 9.1.0": ["nvidia-cublas-cu12"],
    "nvidia-cudnn-cu12 9.2.0": ["nvidia-cublas-cu12>=12.1.4"],
    "nvidia-cudnn-cu12 9.10.0": ["nvidia-cublas-cu12"],
    "nvidia-cudnn-cu12 9.10.1rc1": [],
    "nvidia-cudnn-cu12 9.11.0": [],
    "cuda-toolkit 12.4.1": ["nvidia-cublas-cu12==12.4.5.*; extra == 'cublas'"],
}


def forget_indexes(monkeypatch):
    """Leave out this machine's settings of pip and uv."""
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    for name, value in {"PIP_CONFIG_FILE": os.devnull, "PIP_RETRIES": "0"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("UV_NO_CONFIG", "1")


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


class World:
    """The registries, and a workspace whose commands run in this process."""

    def __init__(self, folder, monkeypatch, capsys):
        self.served, self.workspace = folder / "served", folder / "work space"
        self.manifest = self.workspace / "third_party" / "manifest.toml"
        self._capsys, self._conda = capsys, {}
        self.server = ThreadingHTTPServer(
            ("127.0.0.1", 0), functools.partial(_Quiet, directory=self.served)
        )
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        forget_indexes(monkeypatch)
        for name, value in {
            "RULES_TORCH_CONDA_CHANNEL": (self.served / "conda").as_uri(),
            "RULES_TORCH_DEBIAN_SNAPSHOTS": f"{self.url}/snapshots",
            "PIP_INDEX_URL": f"{self.url}/simple",
            "RULES_TORCH_HOME": folder / "store",
            "RULES_TORCH_MIRROR": "",
            "BUILD_WORKSPACE_DIRECTORY": self.workspace,
            "BUILD_WORKING_DIRECTORY": self.workspace,
            "GIT_CONFIG_GLOBAL": "/dev/null",
        }.items():
            monkeypatch.setenv(name, str(value))
        monkeypatch.setattr("rules_torch.pins.resolve.state.OUR_MANIFEST", self.manifest)
        (self.manifest.parent / "recipes").mkdir(parents=True)
        (self.manifest.parent / "recipes" / "all.toml").write_text(RECIPES)
        self.manifest.write_text(MANIFEST)
        self.publish_conda(CONDA)
        self.publish_wheels(WHEELS)

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    def publish_conda(self, packages):
        for key, depends in packages.items():
            name, version = key.split()
            self._conda[f"{name}-{version}-0.conda"] = {
                "name": name,
                "version": version,
                "build": "0",
                "build_number": 0,
                "depends": depends,
                "license": "MIT",
                "sha256": hashlib.sha256(key.encode()).hexdigest(),
                "size": len(key),
                "subdir": "linux-64",
            }
        for subdir, records in (("linux-64", self._conda), ("noarch", {})):
            folder = self.served / "conda" / subdir
            folder.mkdir(parents=True, exist_ok=True)
            data = {"info": {"subdir": subdir}, "packages": {}, "packages.conda": records}
            (folder / "repodata.json").write_text(json.dumps(data, sort_keys=True))
            for file, record in records.items():
                (folder / file).write_text(f"{record['name']} {record['version']}")

    def publish_wheels(self, wheels):
        for key, requires in wheels.items():
            name, version = key.split()
            folder, stem = self.served / "simple" / name, f"{name.replace('-', '_')}-{version}"
            folder.mkdir(parents=True, exist_ok=True)
            lines = [
                "Metadata-Version: 2.1",
                f"Name: {name}",
                f"Version: {version}",
                "License: MIT",
            ]
            lines += [f"Requires-Dist: {text}" for text in requires]
            file = folder / f"{stem}-py3-none-any.whl"
            with zipfile.ZipFile(file, "w") as wheel:
                wheel.writestr(f"{stem}.dist-info/METADATA", "\n".join(lines) + "\n")
                wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\n")
            digest = hashlib.sha256(file.read_bytes()).hexdigest()
            with (folder / "index.html").open("a") as page:
                page.write(f'<a href="{file.name}#sha256={digest}">{file.name}</a>\n')

    def bump(self, *arguments, status=0):
        self._capsys.readouterr()
        result = command.main([str(argument) for argument in arguments])
        said = self._capsys.readouterr()
        assert result == status, said
        return said.out

    def edit(self, old, new):
        text = self.manifest.read_text()
        assert old in text
        self.manifest.write_text(text.replace(old, new))

    def append(self, text):
        self.manifest.write_text(self.manifest.read_text() + text)

    def files(self):
        paths = (path for path in self.manifest.parent.rglob("*") if path.is_file())
        return {path.name: path.read_bytes() for path in paths}

    def locked(self, name):
        data = json.loads((self.manifest.parent / "locks" / f"{name}.json").read_text())
        return {package["name"]: package["version"] for package in data["packages"]}

    def git(self, *arguments):
        return subprocess.check_output(["git", *arguments], cwd=self.workspace, text=True).strip()

    def commit(self):
        if not (self.workspace / ".git").exists():
            self.git("init", "--quiet", "--initial-branch=main")
            self.git("config", "user.name", "test")
            self.git("config", "user.email", "test@example.invalid")
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message=Change")
