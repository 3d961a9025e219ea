"""Build every package that a manifest lists into a new folder, with checksums and indexes.

Other flags go to every build. The folder appears only when the release is whole.
"""

from __future__ import annotations

import argparse
import math
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from rules_torch import errors, redact
from rules_torch.audit import report
from rules_torch.commands.release import folder, plan
from rules_torch.formats import container
from rules_torch.launcher import invoke, scratch, workspace
from rules_torch.pins import variants


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="release", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("manifest", type=Path, help="a TOML file; see docs/packages.md")
    add("output", type=Path, help="the folder to create")
    add("--package_version", metavar="VERSION", help="overrides the manifest's and the targets'")
    add("--debug-symbols", action="store_true", help="add each package's debug symbols")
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


def release(builds: Sequence[Sequence[str]], output: Path, torches: Mapping[str, str]) -> int:
    """Run the builds, and return the number of packages. `torches` has versions by name."""
    # A combination that cannot work is refused now, not after hours of compiling the others.
    if len(builds) > 1:
        plan.check_names({tuple(arguments): invoke.file_names(arguments) for arguments in builds})
    output.parent.mkdir(parents=True, exist_ok=True)
    with scratch.folder(output.parent) as beside:
        staged, packages = beside / "release", set()
        for number, arguments in enumerate(builds, 1):
            print(f"[{number}/{len(builds)}] {redact.command(arguments)}", flush=True)
            copies = [folder.add(staged, file) for file in invoke.build(arguments)]
            if not any(copy.suffix in container.FORMATS for copy in copies):
                raise errors.Error(f"{arguments[0]} is not a wheel, archive or conda_package")
            packages.update(copies)
        installable = sorted(each for each in packages if each.suffix in (".whl", ".conda"))
        check_together(installable)
        folder.finish(staged, torches)
        staged.replace(output)
    return sum(each.suffix in container.FORMATS for each in packages)


def main() -> None:
    options, flags = _parser().parse_known_args()
    output = (invoke.working_directory() / options.output).resolve()
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise errors.Error(f"{output} already exists. Name a new folder, or remove that one")
    choices = variants.load(invoke.workspace() / workspace.LOCKS)
    wanted = plan.read(invoke.working_directory() / options.manifest, choices)
    flags = [*invoke.run_flags(), *invoke.user_flags(flags)]
    plan.check_further_flags(wanted, flags, choices)
    version = options.package_version or wanted.version
    groups = "+sbom,+provenance" + (",+debug_symbols" if options.debug_symbols else "")
    common = [f"--output_groups={groups}", *([f"--package_version={version}"] if version else [])]
    builds = [[*build, *common, *flags, *plan.quick_guard(build)] for build in wanted.builds]
    for why in wanted.left_out:
        print(f"Left out: {why}.", file=sys.stderr)
    if options.dry_run:
        own = (invoke.workspace() / "tools" / "bazel").is_file()
        bazel = "tools/bazel" if own else "rules-torch bazel"
        print("\n".join(f"{bazel} build {redact.command(build)}" for build in builds))
        return
    torches = {name: torch.bundle.version for name, torch in choices.torches.items()}
    try:
        print(f"{output}: {release(builds, output, torches)} packages")
    except OSError as error:
        raise errors.Error(f"cannot write the release {output}: {error}") from None


if __name__ == "__main__":
    errors.run(main)
