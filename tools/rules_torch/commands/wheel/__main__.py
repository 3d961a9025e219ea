"""`rules-torch wheel`: show the plan, read the project for each combination, then build each."""

from __future__ import annotations

import argparse
import dataclasses
import os
import shlex
import shutil
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from packaging.utils import canonicalize_name

from rules_torch import errors
from rules_torch.commands.wheel import options as command_line
from rules_torch.formats import execution_log
from rules_torch.launcher import invoke, workspace
from rules_torch.launcher.scratch import folder as scratch_folder
from rules_torch.pins import fetch
from rules_torch.pins.archs import torch_list
from rules_torch.pins.fetch import assemble, store
from rules_torch.pins.variants import LOCAL_VERSION, Variant
from rules_torch.projects import build, editable, export, reader, source, table
from rules_torch.projects.progress import duration
from rules_torch.projects.variant import read_archs


@dataclasses.dataclass(frozen=True)
class Job:
    variant: Variant
    project: reader.Project
    workspace: export.Workspace


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def show_plan(chosen: Sequence[Variant]) -> None:
    bundles = {bundle.name: bundle for variant in chosen for bundle in variant.bundles()}
    absent = [bundle for bundle in bundles.values() if not fetch.tree_path(bundle).is_dir()]
    size = sum(map(assemble.to_download, absent))
    download = f"about {size / 1e9:.1f} GB" if size > 5e7 else "little or nothing"
    say(f"{len(chosen)} to build, with {download} to download:")
    for variant in chosen:
        say(f"  {variant}" + (f", for {torch_list(variant.archs)}" if variant.archs else ""))


def prepare(
    request: reader.Request, variant: Variant, options: argparse.Namespace, scratch: Path
) -> Job:
    project = reader.read(request, variant, scratch)
    variables, local = request.variables, options.local_version
    first, last = (shlex.split(variables.get(f"NVCC_{e}_FLAGS", "")) for e in ("PREPEND", "APPEND"))
    described = export.describe(
        project,
        variant,
        export.Options(
            local_version=LOCAL_VERSION if local is None else local,
            torch_requirement=options.torch_requirement or "",
            cxx_flags=options.cxx_flag,
            nvcc_flags=[*first, *last, *options.nvcc_flag],
            archs=read_archs(variables.get("TORCH_CUDA_ARCH_LIST", "")),
        ),
    )
    locks = {f"{workspace.LOCKS}/{p.name}": p for p in command_line.lock_folder().glob("*.json")}
    return Job(variant, project, dataclasses.replace(described, files={**described.files, **locks}))


def check_names(chosen: Sequence[Variant], template: str | None) -> None:
    """Refuse a local version that would give two of the wheels one name."""
    template = LOCAL_VERSION if template is None else template
    names: dict[tuple[str, ...], Variant] = {}
    for each in chosen:
        name = (each.python, each.fill(template, "--local-version"))
        if names.setdefault(name, each) is not each:
            raise errors.Error(
                f"--local-version={template} gives one name to the wheels for {names[name]} and "
                f"for {each}. Put {{cuda}} and {{torch_version}} in it, or build them separately."
            )


def savings(job: Job, log: Path) -> str:
    kinds = ("Compile", "CudaAssemble", "CudaDevice", "CudaOptimize")
    spawns = [s for s in execution_log.read(log) if s.mnemonic in kinds]
    ran = [s for s in spawns if not s.cached]
    # A CUDA file is compiled once for each architecture.
    kernels = {os.path.dirname(s.name) for s in ran if s.mnemonic == "CudaDevice"}
    again = (sum(s.mnemonic == "Compile" for s in ran), len(kernels))
    parts = [
        f"{count} of {total} {kind} files"
        for kind, count, total in zip(("C++", "CUDA"), again, job.workspace.compiles, strict=True)
        if total
    ]
    saved = sum(spawn.work for spawn in spawns if spawn.cached)
    return f"compiled {' and '.join(parts)}" + f"; the cache saved {duration(saved)}" * (saved > 1)


def publish(file: Path, output: Path) -> Path:
    staged = output / f".{file.name}.part"
    try:
        shutil.copyfile(file, staged)
        return staged.replace(output / file.name)
    finally:
        staged.unlink(missing_ok=True)


def make(job: Job, options: argparse.Namespace, root: Path, output: Path, scratch: Path) -> Path:
    name, start = canonicalize_name(job.workspace.name), time.monotonic()
    folder = store.home() / "projects" / name
    log = folder / "workspace" / (command_line.execution_log(options) or scratch / "execution.log")
    flags = [*job.variant.flags(), f"--execution_log_compact_file={log}"]
    with store.locked(f"projects-{name}"):
        export.write(job.workspace.files, folder / "workspace")
        store.note_use(folder)
        built = build.wheel(job.workspace, folder, [*flags, *options.bazel_flags])
        if options.editable:
            editable.write(built, root, job.project.package_dirs, scratch / built.name)
        wheel = publish(scratch / built.name if options.editable else built, output)
    say(f"  {duration(time.monotonic() - start)}: {savings(job, log)}")
    return wheel


def write_workspace(jobs: Sequence[Job], folder: Path) -> None:
    if len({str(job.workspace.files["BUILD.bazel"]) for job in jobs}) > 1:
        raise errors.Error("--export writes one BUILD file. Name one torch and one CUDA.")
    export.write(jobs[0].workspace.files, folder)
    command = ["rules-torch", "bazel", "build", "//:wheel", *jobs[0].workspace.flags]
    say(f"Wrote {folder}. Build there with:")
    print(shlex.join([*command, f"--python={jobs[0].variant.python}"]))


def run(options: argparse.Namespace, scratch: Path) -> None:
    here = invoke.working_directory()
    output = here / Path(options.export or options.output).expanduser()
    if output.is_file() or (options.export and output.exists() and any(output.iterdir())):
        raise errors.Error(f"{output} exists already. Name another folder.")
    variables = command_line.variables(options.env)
    root = source.locate(options.source, here, scratch)
    request = reader.Request(root, table.read(root), variables, options.requires)
    chosen = command_line.chosen(options, request.table.options)
    if options.sdist:
        sdist = reader.read(request, chosen[0], scratch / "read", sdist=True).package
        print(publish(sdist, output))
        return
    if options.interpreter and len(chosen) > 1:
        raise errors.Error("a build backend makes one wheel. Choose one: -C torch=... -C cuda=...")
    check_names(chosen, options.local_version)
    show_plan(chosen)
    if options.dry_run:
        return
    # What cannot be followed for one combination is refused before any is compiled.
    jobs = [prepare(request, each, options, scratch / str(n)) for n, each in enumerate(chosen)]
    if options.export:
        write_workspace(jobs, output)
        return
    output.mkdir(parents=True, exist_ok=True)
    wheels = []
    for number, job in enumerate(jobs, 1):
        say(f"[{number}/{len(jobs)}] {job.workspace.name} for {job.variant}")
        for note in job.workspace.notes:
            say(f"  note: {note}.")
        wheels.append(make(job, options, root, output, scratch))
    print(*dict.fromkeys(wheels), sep="\n")


def main(arguments: Sequence[str] | None = None) -> None:
    options = command_line.parse(sys.argv[1:] if arguments is None else arguments)
    try:
        with scratch_folder() as scratch:
            run(options, scratch)
    except OSError as error:
        raise errors.Error(f"{error}. Check that path, and the free space.") from None


if __name__ == "__main__":
    errors.run(main)
