"""Runs programs for aarch64, under the pinned qemu."""

import os
import sys

from support.consumers import run
from support.packages import tree

_CORE = (
    "processor : {}\nFeatures : fp asimd\nCPU implementer : 0x41\nCPU architecture: 8\n"
    "CPU variant : 0x4\nCPU part : 0xd0c\nCPU revision : 1\n\n"
)


def on_arm(*command, libraries=(), **options):
    glibc = tree("sysroot-2.28-aarch64") / "sysroot/lib"
    path = ":".join(map(str, [glibc, tree("gcc-14-aarch64") / "runtime", *libraries]))
    loader = [glibc / "ld-linux-aarch64.so.1", "--library-path", path]
    return run(tree("qemu") / "bin/qemu-execve-aarch64", *loader, *command, **options)


def python(*arguments, version="3.12", **options):
    return on_arm(tree(f"python-{version}-aarch64") / "bin/python3", "-B", *arguments, **options)


def beside_torch(script, folder, *wheels):
    """The output of a script, once pip has installed the wheels and all that they require."""
    tags = ["2014", *(f"_2_{minor}" for minor in range(17, 29))]
    platforms = [f"--platform=manylinux{tag}_aarch64" for tag in tags]
    options = ["--only-binary=:all:", "--no-compile", "--no-cache-dir", f"--target={folder}/site"]
    run(sys.executable, "-m", "pip", "install", *platforms, *options, *wheels)
    # `import torch` crashes on the x86 machine's /proc/cpuinfo, so qemu shows it another.
    (folder / "proc").mkdir()
    (folder / "proc/cpuinfo").write_text("".join(map(_CORE.format, range(os.cpu_count()))))
    return python("-c", script, cwd=folder / "site", QEMU_LD_PREFIX=folder)
