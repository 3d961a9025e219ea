"""Start the pinned Bazel."""

from __future__ import annotations

import json
import os
import shlex
import sys
import time
from pathlib import Path

from rules_torch.errors import Error
from rules_torch.launcher import (
    ascii_paths,
    bzlmod,
    disk_cache,
    limits,
    recovery,
    sandbox,
    saved_files,
    scratch,
    setup_py_variables,
    workspace,
)
from rules_torch.pins import fetch, lock
from rules_torch.pins.fetch import files, store, watched_folders

BUNDLES = {"7": "bazel", "9": "bazel-9"}
_YEAR = 365 * 24 * 3600


def main() -> None:
    """Run Bazel with the arguments of this process, and exit as it does."""
    if sys.platform != "linux" or os.uname().machine != "x86_64":
        raise Error(
            f"this machine is {sys.platform} on {os.uname().machine}, and the pinned tools run on "
            "x86-64 Linux. Build there: other targets are cross-compiled."
        )
    ascii_paths.check_paths(Path.cwd())
    prefix = fetch.tree(lock.named(_bundle()))
    for name in ("bin/bazel-real", "lib/jvm/bin/java"):
        if not os.access(prefix / name, os.X_OK):
            raise _damaged(prefix, f"{name} is missing, or cannot be run")
    disk_cache.trim_if_due()
    watched_folders.forget_broken()
    setup_py_variables.mention_once(os.environ)
    os.environ["JAVA_HOME"] = str(prefix / "lib" / "jvm")
    os.environ.setdefault("BAZEL_DO_NOT_DETECT_CPP_TOOLCHAIN", "1")
    os.environ.setdefault("RULES_TORCH_HOST_PYTHON", sys.executable)
    # A command that `bazel run` starts passes these flags on to its own builds.
    os.environ["RULES_TORCH_BAZEL_ARGUMENTS"] = json.dumps(sys.argv[1:])
    # conda-forge's bin/bazel is a script that splits quoted arguments.
    program = str(prefix / "bin" / "bazel-real")
    arguments = sandbox.with_mounts(sys.argv[1:], os.environ)
    try:
        if recovery.applies(arguments):
            sys.exit(_build(program, prefix, arguments))
        os.execv(program, [program, *_startup_options(prefix, arguments, {}), *arguments])
    except OSError as error:
        if error.filename in (None, program):
            raise _damaged(prefix, error) from None
        raise Error(f"cannot write {error.filename}: {error.strerror}.") from None


def _build(program: str, prefix: Path, arguments: list[str]) -> int:
    # A server that another job started may have another /tmp, but it sees the store.
    with scratch.folder(store.home() if os.access(store.home(), os.W_OK) else None) as folder:
        events = folder / "events.txt"
        options = _startup_options(prefix, arguments, saved_files.flags(events))
        return recovery.run([program, *options, *arguments], events)


def _bundle() -> str:
    major = os.environ.get("RULES_TORCH_BAZEL") or "7"
    if major not in BUNDLES:
        raise Error(f"RULES_TORCH_BAZEL is {major!r}. Set it to {' or '.join(BUNDLES)}.")
    return BUNDLES[major]


def _damaged(prefix: Path, cause: object) -> Error:
    removal = shlex.join(["rm", "-r", "-f", str(prefix)])
    return Error(f"the pinned Bazel is damaged: {cause}. To fetch it again: {removal}")


def _startup_options(prefix: Path, arguments: list[str], more: dict[str, list[str]]) -> list[str]:
    if arguments == ["--version"]:  # Bazel takes this only as its sole argument.
        return []
    options = [f"--install_base={install_base(prefix)}", f"--invocation_policy={_defaults(more)}"]
    options += ascii_paths.output_root(arguments)
    here = workspace.find(Path.cwd())
    installed = here if here and workspace.uses_installed_rules(here) else None
    if installed or bzlmod.is_requested(arguments):
        options.append(f"--bazelrc={bzlmod.rc_file(_bundle() == 'bazel', installed)}")
    if installed:
        options += ["--noworkspace_rc", "--nohome_rc"]  # That file reads them.
    return options


def install_base(prefix: Path) -> Path:
    """The package's own install base, the only place where linux-sandbox finds its libraries."""
    jars = sorted(prefix.glob("share/bazel/install/*/A-server.jar"))
    if len(jars) != 1:
        raise _damaged(prefix, "it has no A-server.jar")
    base = jars[0].parent
    # Bazel calls a file corrupt unless it is dated nine years ahead. The package's dates run out
    # a year after it was built, and a copied store may have lost them.
    witness, now = base / "A-server.jar", time.time()
    if witness.stat().st_mtime < now + 9.1 * _YEAR:
        for path in [*(entry.path for _, entry in files.walk(base)), str(witness)]:
            os.utime(path, (now, now + 10 * _YEAR))
    return base


def _defaults(more: dict[str, list[str]]) -> str:
    """A policy, unlike a flag or an added rc file, yields to each of the user's rc files."""
    defaults = {"disk_cache": [str(disk_cache.path())], **_resources(), **more}
    policies = []
    for name, values in defaults.items():
        texts = [f"flag_value: {json.dumps(value, ensure_ascii=False)}" for value in values]
        setting = f"set_value {{ {' '.join(texts)} behavior: ALLOW_OVERRIDES }}"
        policies.append(f'flag_policies {{ flag_name: "{name}" {setting} }}')
    return " ".join(policies)


def _resources() -> dict[str, list[str]]:
    """Bazel's own defaults, but of the control groups' limits: its Java misses those of parents."""
    cores, memory = limits.core_limit(), limits.memory_limit()
    megabytes = memory and int(memory * 0.67) >> 20
    if _bundle() == "bazel":  # Its `--local_resources` would override the user's older flags.
        older = {"local_cpu_resources": cores, "local_ram_resources": megabytes}
        return {name: [str(value)] for name, value in older.items() if value}
    values = [f"cpu={cores or 'HOST_CPUS'}", f"memory={megabytes or 'HOST_RAM*.67'}"]
    return {"local_resources": values} if cores or megabytes else {}
