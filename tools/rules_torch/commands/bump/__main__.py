"""Move pinned dependencies, and keep the locks in step with the manifest."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from rules_torch import errors
from rules_torch.commands.bump import (
    add_cuda,
    add_torch,
    branch,
    changes,
    check,
    kernel_reuse,
    move,
    new_series,
    origins,
    outdated,
    repeated_pins,
    targets,
    trial,
    vendor,
    wheelhouse,
)
from rules_torch.commands.bump.branch import Repository
from rules_torch.commands.bump.propose import Proposer
from rules_torch.errors import Error
from rules_torch.launcher import ROOT, invoke
from rules_torch.pins import lock, variants
from rules_torch.pins.manifest import cuda
from rules_torch.pins.manifest.document import suggest
from rules_torch.pins.resolve import state
from rules_torch.pins.resolve.registries import Registries
from rules_torch.pins.resolve.state import State

_CANARY = "@rules_torch//examples/canary:wheel"
_PRODUCT = "@rules_torch//:wheel"
_EXAMPLES = """examples:
  bump --list                        what is outdated
  bump mkl                           to the newest version that is allowed
  bump cu121-nccl==2.22.3 --branch   to this version, on a tested branch
  bump --add-torch 2.13+cu126        another build of a torch, from PyTorch's index
  bump --manifest wheelhouse.toml    the sources in a release manifest's lock
  bump --sync                        after editing the manifest or a recipe
"""


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bump",
        description=__doc__,
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add, mode = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    add("names", nargs="*", metavar="NAME[==VERSION]", help="what to move, list, copy or verify")
    mode("--list", action="store_true", help="show what is outdated")
    mode("--check", action="store_true", help="fail if locks and manifest disagree (offline)")
    mode("--sync", action="store_true", help="lock what the manifest changed, and nothing else")
    mode("--add-cuda", metavar="X.Y", help="add a CUDA version with its libraries")
    mode("--test-kernel-reuse", metavar="X.Y", help="test a CUDA toolkit, and record the result")
    mode("--add-torch", metavar="WHAT", help="add a torch: a version, a URL or a .whl file")
    add("--index", default="", metavar="URL", help="with --add-torch: another package index")
    mode("--vendor", metavar="FOLDER", help="copy the pinned files, for RULES_TORCH_MIRROR")
    mode("--verify-origins", action="store_true", help="download every origin of the sources")
    add("--manifest", metavar="FILE", help="default: third_party/manifest.toml of the workspace")
    narrows = "as Bazel's; a CUDA version, such as 13.0 or cu130, narrows nccl, cudnn, ..."
    add("--config", "--cuda", action="append", default=[], help=narrows)
    add = parser.add_argument_group("testing a bump").add_argument
    mode("--propose", action="store_true", help="open or update a pull request for each bump")
    add("--branch", action="store_true", help="commit on bump/NAME, test it, and write the text")
    add("--canary", default=_CANARY, metavar="LABEL", help="the wheel to build before and after")
    add("--product", default=_PRODUCT, metavar="LABEL", help="whose actions to count ('': none)")
    add("--exact", action="store_true", help="run the product's preprocessors for an exact count")
    add("--flag", action="append", default=[], help="a flag for Bazel: --flag=--mkl=shared")
    add("--remote", default="origin", help="where --propose pushes (%(default)s)")
    add("--limit", type=int, default=5, help="how many bumps --propose tests (%(default)s)")
    return parser


def _load(options: argparse.Namespace, workspace: Path) -> State:
    path = _path(options.manifest) if options.manifest else workspace / "third_party/manifest.toml"
    if options.manifest and not path.is_file():
        raise Error(f"the manifest {path} does not exist. To start one, create it empty.")
    ours = path.resolve() == state.OUR_MANIFEST or (path.parents[1] / "tools/rules_torch").is_dir()
    loaded = state.load(path.resolve(), None if ours else state.OUR_MANIFEST)
    if all(loaded.locks.get(name) for name in loaded.manifest.wants):
        loaded.manifest.check_rules(loaded.package_names())
    known = {cuda.config_of(name) for name in loaded.manifest.wants} - {""}
    for config in options.config:
        if cuda.CONFIG.fullmatch(config) and config not in known:
            raise Error(f"the manifest has no {config}. {suggest(config, known)}")
    return loaded


def _path(text: str) -> Path:
    return Path(os.environ.get("BUILD_WORKING_DIRECTORY", ".")) / Path(text).expanduser()


def _bundles(current: State, entries: Sequence[str], configs: Sequence[str]) -> list[lock.Bundle]:
    """The named bundles; else all, less the CUDA versions that `configs` leaves out."""
    narrowed = [config for config in configs if config == "cpu" or cuda.CONFIG.fullmatch(config)]
    found = []
    for name, want in sorted(current.manifest.wants.items()):
        fits = not narrowed or cuda.config_of(name) in ("", *narrowed)
        if want.entry in entries if entries else fits:
            if why := check.stale(want, current.locks.get(name)):
                raise Error(f"{name}: {why[0]}. Run `bump --sync` first.")
            found.append(lock.parse(name, current.locks[name]))
    return found


def _check(current: State, workspace: Path) -> int:
    found = check.findings(current, workspace)
    fix = "Correct the manifest, or lock what it says with `bump --sync`."
    print(
        *found, fix if found else f"{len(current.locks)} locks agree with the manifest.", sep="\n"
    )
    return int(bool(found))


def _reads(options: argparse.Namespace) -> bool:
    """Whether the names select entries, and do not move them."""
    return bool(options.list or options.verify_origins or options.vendor or options.propose)


def _plan(options: argparse.Namespace) -> trial.Plan:
    flags = [*(f"--config={config}" for config in options.config), *invoke.user_flags(options.flag)]
    return trial.Plan(options.canary, options.product, flags, options.exact)


def _branch(
    options: argparse.Namespace, repository: Repository, before: State, after: State
) -> int:
    names = [name.partition("==")[0] for name in options.names]
    added = {cuda.config_of(name) or name for name in after.locks.keys() - before.locks.keys()}
    bump = repository.commit("-".join(names or added), before, after)
    if not bump:
        print("No change.")
        return 0
    repository.check_branch(bump.branch)
    with branch.bench(repository) as bench:
        outcome = bench.test(bump, _plan(options))
    path = repository.publish(bump, outcome)
    print(outcome.text, end="")
    print(f"\nCommitted on {bump.branch}. The text above is in {path}", file=sys.stderr)
    return int(not outcome.passed)


def _outdated(
    options: argparse.Namespace, workspace: Path, current: State, entries: Sequence[str]
) -> int:
    registries = Registries()
    repository = Repository(workspace, current) if options.propose else None
    found, failures = outdated.rows(current, registries, entries)
    if not entries:
        new, more = new_series.rows(current, registries)
        found, failures = new + found, failures + more
    for failure in failures:
        print(failure, file=sys.stderr)
    if not repository:
        print(outdated.table(found) if found or failures else "Nothing is outdated.")
        return int(bool(failures))
    with branch.bench(repository) as bench:
        proposer = Proposer(repository, options.remote, lambda b: bench.test(b, _plan(options)))
        return proposer.run(current, found, registries, options.limit) or int(bool(failures))


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _parser()
    options = parser.parse_intermixed_args(arguments)
    options.config = [variants.config_of(config) for config in options.config]
    adds = options.add_cuda is not None or options.add_torch is not None
    if options.names and (options.check or options.sync or options.test_kernel_reuse or adds):
        parser.error("--check, --sync, --test-kernel-reuse and the --add options take no NAME")
    if options.branch and (_reads(options) or not (options.names or adds)):
        parser.error("--branch goes with a NAME to move, with --add-cuda or with --add-torch")
    if options.index and options.add_torch is None:
        parser.error("--index goes with --add-torch")
    if (options.flag or options.exact) and not (options.branch or options.propose):
        parser.error("--flag and --exact go with --branch or --propose")
    if options.limit < 1 or options.vendor == "":
        parser.error(
            "--limit must be at least 1" if options.limit < 1 else "--vendor needs a folder"
        )
    if options.manifest and wheelhouse.is_release(_path(options.manifest)):
        others = (options.check, options.sync, options.test_kernel_reuse, options.branch, adds)
        if any(others) or (_reads(options) and not options.list):
            parser.error("a release manifest takes only NAME and --list")
        return wheelhouse.bump(_path(options.manifest), options.names, options.list)
    workspace = Path(os.environ.get("BUILD_WORKSPACE_DIRECTORY", ".")).resolve()
    is_installed = workspace == ROOT and not (ROOT / "tools" / "dev").is_dir()
    if is_installed and not (options.manifest or _reads(options) or options.check):
        raise Error(
            "this would change the installed rules. Run `rules-torch init` in a folder first."
        )
    before, registries = _load(options, workspace), Registries()
    named = [t for name in options.names for t in targets.parse(before, name, options.config)]
    entries = [target.entry for target in named]
    if _reads(options) and any(target.version for target in named):
        parser.error("a VERSION is for moving. Give only the NAME here")
    if options.check:
        return _check(before, workspace)
    if options.list or options.propose:
        return _outdated(options, workspace, before, entries)
    if options.verify_origins:
        return origins.verify(_bundles(before, entries, options.config))
    if options.vendor:
        folder = _path(options.vendor).resolve()
        files = vendor.copy(_bundles(before, entries, options.config), folder)
        size = sum(file.stat().st_size for file in files) / 1e6
        print(
            f"{len(files)} files, {size:.0f} MB. Build from them with RULES_TORCH_MIRROR={folder}"
        )
        return 0
    checkout = Repository(workspace, before) if options.branch else None
    if options.sync:
        after = move.sync(before, registries)
    elif options.add_cuda is not None:
        after = add_cuda.add(before, options.add_cuda, registries)
    elif options.add_torch is not None:
        after = add_torch.add(before, options.add_torch, options.index, _path("."), registries)
    elif options.test_kernel_reuse is not None:
        after = kernel_reuse.tested(before, cuda.config_named(options.test_kernel_reuse))
    elif named:
        after = move.move(before, named, registries)
    else:
        parser.error("say what to do: a NAME to move, --list, --check or --sync")
    for note in kernel_reuse.lost(before, after) if named else ():
        print(note, file=sys.stderr)
    if checkout:
        return _branch(options, checkout, before, after)
    written = {**state.files_of(after), **repeated_pins.updates(after, workspace)}
    state.write(written)
    summary = f"Wrote {len(written)} file{'s' * (len(written) != 1)}." if written else "No change."
    print(*changes.between(before, after), summary, sep="\n")
    if options.add_torch:
        name = min(after.locks.keys() - before.locks.keys())
        print(f"Build against it with --torch={name.removeprefix('torch-')}")
    return 0


if __name__ == "__main__":
    errors.run(main)
