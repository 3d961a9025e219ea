"""`rules-torch wheel`: show the plan, then build each project for each combination."""

from __future__ import annotations

import argparse
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from rules_torch import errors
from rules_torch.commands.wheel import options as command_line
from rules_torch.commands.wheel import summary, tasks
from rules_torch.commands.wheel.schedule import Schedule
from rules_torch.launcher import invoke
from rules_torch.launcher.scratch import folder as scratch_folder
from rules_torch.projects import workspace
from rules_torch.projects.jobs import Job, say
from rules_torch.sources.lock_file import Lock


def export(job: Job, folder: Path) -> None:
    exported = job.export()
    workspace.write({**workspace.own_files(command_line.lock_folder()), **exported.files}, folder)
    command = ["rules-torch", "bazel", "build", "//:wheel", *exported.flags]
    say(f"Wrote {folder}. Build there with:")
    print(shlex.join([*command, f"--python={job.variant.python}"]))


def check_mode(plan: tasks.Plan, options: argparse.Namespace) -> None:
    chosen = [task.variant for task in plan.tasks]
    if not options.sdist and options.interpreter and len(chosen) > 1:
        raise errors.Error("a build backend makes one wheel. Choose one: -C torch=... -C cuda=...")
    if options.plan and len(chosen) > 1:
        raise errors.Error("--plan is for one combination. Name one torch, CUDA and Python.")
    if options.export and not all(each.has_torch for each in chosen):
        raise errors.Error("--export writes a `torch_extension`. Name a torch with --torch.")
    if options.export and len({(each.torch.name, each.cuda) for each in chosen}) > 1:
        raise errors.Error("--export writes one BUILD file. Name one torch and one CUDA.")


def build(plan: tasks.Plan, schedule: Schedule, options: argparse.Namespace, output: Path) -> None:
    first = schedule.jobs[plan.tasks[0]]
    if options.export:
        export(first, output)
    elif options.plan:
        print(*first.plan(invoke.working_directory() / Path(options.plan).expanduser()), sep="\n")
    elif options.sdist:
        print(first.sdist())
    else:
        schedule.run(lambda job: job.wheel(output, options.editable))


def run(options: argparse.Namespace, scratch: Path) -> int:
    here = invoke.working_directory()
    output = here / Path(options.export or options.output).expanduser()
    if output.is_file() or (options.export and output.exists() and any(output.iterdir())):
        raise errors.Error(f"{output} exists already. Name another folder.")
    if (options.plan or options.export) and (options.files or options.sources[1:]):
        raise errors.Error("--plan and --export are for one project. Name one source.")
    lock = Lock()
    plan = tasks.plan([tasks.Order(options, here)], lock, scratch, output, options.keep_going)
    check_mode(plan, options)
    if not options.sdist:
        plan.show()
    if plan.tasks and not options.dry_run:
        with workspace.take(command_line.lock_folder(), upload=options.upload) as taken:
            build(plan, Schedule(plan, lock, taken), options, output)
    if (plan.is_set or plan.keep_going) and all(row.state for row in plan.rows):
        say("\n".join(summary.lines(plan.rows)))
    for row in plan.rows:
        if row.wheel:
            print(row.wheel)
    return int(summary.has_failure(plan.rows))


def main(arguments: Sequence[str] | None = None) -> int:
    options = command_line.parse(sys.argv[1:] if arguments is None else arguments)
    try:
        with scratch_folder() as scratch:
            return run(options, scratch)
    except OSError as error:
        raise errors.Error(f"{error}. Check that path, and the free space.") from None


if __name__ == "__main__":
    errors.run(main)
