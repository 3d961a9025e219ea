"""Runs a command as an ordinary user, in a root that has a shell, libraries and one folder.

Usage: unshare --user --map-root-user --mount python bare_root.py ROOT HOME COMMAND...
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

PROGRAMS = ["bash", "cat", "dirname", "env", "ls", "mkdir", "sh", "uname", "unshare"]
LIBRARIES = ["/lib64", "/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/lib/x86_64-linux-gnu"]


def bind(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    target.mkdir(exist_ok=True) if os.path.isdir(source) else target.touch()
    subprocess.run(["mount", "--rbind", source, target], check=True)


if __name__ == "__main__":
    root, home, command = Path(sys.argv[1]), sys.argv[2], sys.argv[3:]
    root.mkdir()
    bind(root, root)
    for path in filter(os.path.exists, [*LIBRARIES, "/dev", "/proc", "/sys"]):
        bind(path, root / path[1:])
    for name in PROGRAMS:
        for folder in ("bin", "usr/bin"):
            bind(shutil.which(name), root / folder / name)
    bind(home, root / "home/user")
    for folder in ("etc", "old", "tmp"):
        (root / folder).mkdir(exist_ok=True)
    (root / "etc/passwd").write_text("user:x:1000:1000::/home/user:/bin/sh\n")
    (root / "etc/hosts").write_text("127.0.0.1 localhost\n")
    subprocess.run(
        [shutil.which("pivot_root", path="/usr/sbin:/sbin"), root, root / "old"], check=True
    )
    os.chdir("/home/user")
    os.execv("/bin/unshare", ["unshare", "--map-user=1000", "--map-group=1000", *command])
