"""Install a wheel target into the active environment, editable. Run it again after a C++ edit.

Every other argument is a Bazel flag, such as --config=cu121 or --debug_files=Activation.cpp.
"""

import argparse
import contextlib
import os
from pathlib import Path

from rules_torch import errors
from rules_torch.actions.package import description
from rules_torch.commands.develop import (
    build,
    compile_commands,
    debugger,
    edits,
    environment,
    fingerprint,
)
from rules_torch.launcher import invoke
from rules_torch.pins.fetch import store


def _path(text: str) -> Path:
    return Path(os.path.abspath(invoke.working_directory() / Path(text).expanduser()))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="develop", description=__doc__, allow_abbrev=False)
    parser.add_argument("target", nargs="?", default="//:wheel", help="default: %(default)s")
    parser.add_argument("--source", type=_path, help="your PyTorch checkout or unpacked tree")
    parser.add_argument("--prefix", type=_path, help="the environment, if not the active one")
    parser.add_argument("--no-deps", action="store_true", help="do not install the requirements")
    parser.add_argument("--compile-commands", type=_path, metavar="FILE", help="also write this")
    return parser


def main() -> None:
    args, flags = _parser().parse_known_args()
    flags = invoke.user_flags(flags)
    if stray := [flag for flag in flags if not flag.startswith("-")]:
        raise errors.Error(f"{stray[0]} is not a flag. Give one target, and flags as --name=value.")
    workspace = Path(os.environ["BUILD_WORKSPACE_DIRECTORY"])
    target = environment.find(args.prefix)
    if other := [f for f in flags if f.startswith("--python=") and f[9:] != target.version]:
        raise errors.Error(
            f"{target.interpreter} is Python {target.version}. Leave out {other[0]}."
        )
    flags.append(f"--python={target.version}")

    source = args.source or os.environ.get("RULES_TORCH_SOURCE_PYTORCH")
    sources = [Path(source), workspace] if source else [workspace]
    if args.source:
        flags.append(f"--repo_env=RULES_TORCH_SOURCE_PYTORCH={source}")

    state = build.state_folder(workspace)
    with store.locked(f"develop-{state.name}"):
        stamp = state / "edits-since"
        edited = edits.edited(sources, stamp)
        flags.append(edits.since_flag(stamp.stat().st_mtime_ns))
        built = build.build(workspace, args.target, [*edits.flags(edited), *flags])
        with contextlib.chdir(built.execroot):
            package = description.load(built.description)
            mark = fingerprint.of(built.description, sources, args.no_deps)
            count = 0
            if not fingerprint.is_installed(mark, target.site_packages):
                # Imported late: it takes a good share of the time that an idle run has.
                from rules_torch.commands.develop import install

                count = install.update(package, target, sources, not args.no_deps, mark)
        name = f"{package.metadata.distribution} {package.metadata.version}"
        print(f"{name} in {target.site_packages}: {count} files changed")
        if package.variant.debug or any(flag.startswith("--debug_files") for flag in flags):
            script = debugger.write_gdbinit(workspace, built.execroot)
            print(f"To debug: gdb -x {script} --args {target.interpreter} SCRIPT")
        if output := args.compile_commands:
            count = compile_commands.write(workspace, args.target, flags, built.execroot, output)
            print(f"Wrote the commands of {count} files to {output}")


if __name__ == "__main__":
    errors.run(main)
