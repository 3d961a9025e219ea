"""Build every package that a manifest lists into a folder, with checksums and indexes.

Other flags go to every build. The folder appears, or is added to, only when the release is whole.
"""

from __future__ import annotations

import argparse
import math
import sys
from collections.abc import Sequence
from pathlib import Path

from rules_torch import errors, redact
from rules_torch.audit import report
from rules_torch.commands.release import folder, plan, served
from rules_torch.commands.wheel import options as command_line
from rules_torch.commands.wheel import summary, tasks
from rules_torch.commands.wheel.schedule import Schedule
from rules_torch.commands.wheel.tasks import Row, State
from rules_torch.formats import container
from rules_torch.launcher import invoke, scratch, workspace
from rules_torch.pins import variants
from rules_torch.projects import workspace as projects_workspace
from rules_torch.projects.jobs import Job
from rules_torch.sources import lock_file
from rules_torch.sources.lock_file import Lock

# What names a build of targets in the final table.
_SHOWN = ("//", "@", "--torch=", "--config=", "--python=")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="release", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("manifest", type=Path, help="a TOML file; see docs/packages.md")
    add("output", type=Path, help="a new folder, or an earlier release to add to")
    add("--package_version", metavar="VERSION", help="overrides the manifest's and the targets'")
    add("--debug-symbols", action="store_true", help="add each package's debug symbols")
    add("--keep-going", action="store_true", help="after a failure, release the rest")
    add("--upload", action="store_true", help="send the sources' results to the remote cache")
    add("--dry-run", action="store_true", help="print the builds, and run none")
    return parser


def check_together(packages: Sequence[Path]) -> None:
    """Each package passed the other checks in its own build."""
    for result in report.audit(packages, report.Options(max_expansion=math.inf)):
        for finding in result.findings:
            if finding.check == "release":
                raise errors.Error(
                    f"{result.file} {finding.message}. The files of a release have one version, "
                    "and tell Pythons and platforms apart by markers, not by `select`"
                )


def _stage_targets(
    builds: Sequence[Sequence[str]], staged: Path, output: Path, work: tasks.Plan
) -> None:
    packages: set[Path] = set()
    for number, arguments in enumerate(builds, 1):
        print(f"[{number}/{len(builds)}] {redact.command(arguments)}", flush=True)
        shown = (word for word in arguments if word.startswith(_SHOWN))
        work.rows.append(row := Row(" ".join(shown)))
        try:
            files = invoke.build(arguments)
            if not any(file.suffix in container.FORMATS for file in files):
                raise errors.Error(f"{arguments[0]} is not a wheel, archive or conda_package")
            for file in files:
                served.check_new(output, file)
        except errors.Error as error:
            if not work.keep_going:
                raise
            work.end(row, State.FAILED, error)
            continue
        row.state = State.BUILT
        packages.update(folder.add(staged, file) for file in files)
    installable = sorted(each for each in packages if each.suffix in (".whl", ".conda"))
    releases = {"-".join(each.name.split("-")[:2]) for each in installable}
    earlier = [old for name in sorted(releases) for old in output.glob(f"wheels/{name}-*.whl")]
    check_together([*earlier, *installable])


def _stage_sources(work: tasks.Plan, lock: Lock, staged: Path, output: Path, upload: bool) -> None:
    def finish(job: Job) -> Path | None:
        if not (wheel := job.wheel(job.workspace.new_folder())):
            return None
        served.check_new(output, wheel)
        copy = folder.add(staged, wheel)
        wheel.unlink()
        return copy

    with projects_workspace.take(command_line.lock_folder(), upload=upload) as taken:
        Schedule(work, lock, taken).run(finish)


def release(
    builds: Sequence[Sequence[str]],
    output: Path,
    work: tasks.Plan,
    lock: Lock,
    upload: bool = False,
) -> tuple[int, int]:
    """Run the builds and the plan's tasks. Returns the numbers of packages: all, and new ones."""
    # A combination that cannot work is refused now, not after hours of compiling the others.
    if len(builds) > 1:
        plan.check_names({tuple(arguments): invoke.file_names(arguments) for arguments in builds})
    output.parent.mkdir(parents=True, exist_ok=True)
    before = set(served.content(output))
    with scratch.folder(output.parent) as beside:
        staged = beside / "release"
        if work.tasks:
            _stage_sources(work, lock, staged, output, upload)
        _stage_targets(builds, staged, output, work)
        if staged.exists():
            known = variants.load(invoke.workspace() / workspace.LOCKS, command_line.lock_folder())
            torches = {name: torch.bundle.version for name, torch in known.torches.items()}
            served.publish(staged, output, torches)
    packages = {each for each in served.content(output) if each.suffix in container.FORMATS}
    return len(packages), len(packages - before)


def _show(builds: Sequence[Sequence[str]]) -> None:
    own = (invoke.workspace() / "tools" / "bazel").is_file()
    for build in builds:
        print(f"{'tools/bazel' if own else 'rules-torch bazel'} build {redact.command(build)}")


def run(options: argparse.Namespace, flags: Sequence[str], sources: Path) -> int:
    """`sources` is a scratch folder for them."""
    output = (invoke.working_directory() / options.output).resolve()
    manifest = invoke.working_directory() / options.manifest
    served.check(output)
    choices = variants.load(invoke.workspace() / workspace.LOCKS)
    wanted = plan.read(manifest, choices)
    plan.check_further_flags(wanted, flags, choices)
    if (options.package_version or options.debug_symbols) and not wanted.builds:
        raise errors.Error("--package_version and --debug-symbols are for `targets`. Leave it out")
    if options.upload and not wanted.orders:
        raise errors.Error("--upload is for `sources`. Build `targets` with --config=ci")
    version = options.package_version or wanted.version
    groups = "+sbom,+provenance" + (",+debug_symbols" if options.debug_symbols else "")
    common = [f"--output_groups={groups}", *([f"--package_version={version}"] if version else [])]
    builds = [[*build, *common, *flags, *plan.quick_guard(build)] for build in wanted.builds]
    lock, work = Lock(), tasks.Plan(True, options.keep_going)
    if wanted.orders:
        for order in wanted.orders:
            order.options.bazel_flags += flags
            order.options.dry_run = options.dry_run
        lock = Lock(lock_file.beside(manifest))
        work = tasks.plan(wanted.orders, lock, sources, output / "wheels", options.keep_going)
        work.show()
    for why in wanted.left_out:
        work.leave_out(why)
    if options.dry_run:
        _show(builds)
        return int(summary.has_failure(work.rows))
    lock.write()
    count, new = release(builds, output, work, lock, options.upload)
    failed = [row.spec.text for row in work.rows if row.spec and row.state is State.FAILED]
    lock.drop_unused(failed)
    lock.write()
    if wanted.orders or options.keep_going:
        print(*summary.lines(work.rows), sep="\n", file=sys.stderr)
    if not count:
        raise errors.Error(f"no package was built, so there is no {output}")
    print(f"{output}: {count} packages" + f", {new} of them new" * (new < count))
    return int(summary.has_failure(work.rows))


def main() -> int:
    options, flags = _parser().parse_known_args()
    try:
        with scratch.folder() as sources:
            return run(options, [*invoke.run_flags(), *invoke.user_flags(flags)], sources)
    except OSError as error:
        raise errors.Error(f"cannot write the release {options.output}: {error}") from None


if __name__ == "__main__":
    errors.run(main)
