"""`rules-torch wheel`: show the plan, read the project for each combination, then build each."""

from __future__ import annotations

import argparse
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from rules_torch import errors
from rules_torch.commands.wheel import options as command_line
from rules_torch.launcher import invoke
from rules_torch.launcher.scratch import folder as scratch_folder
from rules_torch.pins import fetch
from rules_torch.pins.archs import torch_list
from rules_torch.pins.fetch import assemble
from rules_torch.pins.variants import LOCAL_VERSION, Variant
from rules_torch.projects import source, table, workspace
from rules_torch.projects.finish import Naming
from rules_torch.projects.jobs import Job, say
from rules_torch.projects.passes import Request


def show_plan(chosen: Sequence[Variant]) -> None:
    bundles = {bundle.name: bundle for variant in chosen for bundle in variant.bundles()}
    absent = [bundle for bundle in bundles.values() if not fetch.tree_path(bundle).is_dir()]
    size = sum(map(assemble.to_download, absent))
    download = f"about {size / 1e9:.1f} GB" if size > 5e7 else "little or nothing"
    say(f"{len(chosen)} to build, with {download} to download:")
    for variant in chosen:
        say(f"  {variant}" + (f", for {torch_list(variant.archs)}" if variant.archs else ""))


def check_names(chosen: Sequence[Variant], template: str) -> None:
    """Refuse a local version that would give two of the wheels one name."""
    names: dict[tuple[str, ...], Variant] = {}
    for each in chosen:
        name = (each.python, each.fill(template, "--local-version"))
        if names.setdefault(name, each) is not each:
            raise errors.Error(
                f"--local-version={template} gives one name to the wheels for {names[name]} and "
                f"for {each}. Put {{cuda}} and {{torch_version}} in it, or build them separately."
            )


def export(jobs: Sequence[Job], folder: Path) -> None:
    if len({(job.variant.torch.name, job.variant.cuda) for job in jobs}) > 1:
        raise errors.Error("--export writes one BUILD file. Name one torch and one CUDA.")
    exported = jobs[0].export()
    workspace.write({**workspace.own_files(command_line.lock_folder()), **exported.files}, folder)
    command = ["rules-torch", "bazel", "build", "//:wheel", *exported.flags]
    say(f"Wrote {folder}. Build there with:")
    print(shlex.join([*command, f"--python={jobs[0].variant.python}"]))


def build(jobs: Sequence[Job], options: argparse.Namespace) -> None:
    if options.export:
        export(jobs, jobs[0].request.output)
    elif options.plan:
        print(*jobs[0].plan(invoke.working_directory() / Path(options.plan).expanduser()), sep="\n")
    elif options.sdist:
        print(jobs[0].sdist())
    else:
        wheels = []
        for number, job in enumerate(jobs, 1):
            say(f"[{number}/{len(jobs)}] {job.variant}")
            wheels.append(job.wheel(editable=options.editable))
        print(*dict.fromkeys(wheels), sep="\n")


def run(options: argparse.Namespace, scratch: Path) -> None:
    here = invoke.working_directory()
    output = here / Path(options.export or options.output).expanduser()
    if output.is_file() or (options.export and output.exists() and any(output.iterdir())):
        raise errors.Error(f"{output} exists already. Name another folder.")
    variables = command_line.variables(options.env)
    settings = command_line.settings(options.config_setting)
    project = source.locate(options.source, here, scratch)
    described = table.read(project)
    static = described.static if options.interpreter else frozenset()
    if options.local_version and "version" in static:
        raise errors.Error(
            f"-C local-version={options.local_version} would change a version that pyproject.toml "
            "or the sdist fixes, which no build backend may do. Build with `rules-torch wheel`."
        )
    chosen = command_line.chosen(options, described.options)
    if not options.sdist and options.interpreter and len(chosen) > 1:
        raise errors.Error("a build backend makes one wheel. Choose one: -C torch=... -C cuda=...")
    if options.plan and len(chosen) > 1:
        raise errors.Error("--plan is for one combination. Name one torch, CUDA and Python.")
    local = LOCAL_VERSION if options.local_version is None else options.local_version
    naming = Naming(local, options.torch_requirement or "", static)
    if not options.sdist:
        check_names(chosen, local)
        show_plan(chosen)
    if options.dry_run:
        return
    request = Request(
        project,
        described,
        output,
        variables,
        options.requires,
        settings,
        options.cxx_flag,
        options.nvcc_flag,
        options.verbose,
    )
    with workspace.take(command_line.lock_folder(), options.bazel_flags) as taken:
        build([Job(request, variant, naming, taken) for variant in chosen], options)


def main(arguments: Sequence[str] | None = None) -> None:
    options = command_line.parse(sys.argv[1:] if arguments is None else arguments)
    try:
        with scratch_folder() as scratch:
            run(options, scratch)
    except OSError as error:
        raise errors.Error(f"{error}. Check that path, and the free space.") from None


if __name__ == "__main__":
    errors.run(main)
