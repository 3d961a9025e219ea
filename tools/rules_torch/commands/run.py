"""`rules-torch run`: gives a command the pinned compilers and the cache."""

from __future__ import annotations

import argparse
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from rules_torch import errors, processes
from rules_torch.commands.doctor import gpus
from rules_torch.commands.wheel.options import lock_folder
from rules_torch.errors import Error
from rules_torch.launcher import environment, invoke, scratch
from rules_torch.pins import matrix, variants
from rules_torch.pins.archs import Arch
from rules_torch.projects import active, workspace
from rules_torch.projects.calls import server
from rules_torch.projects.in_place import layout
from rules_torch.projects.in_place.broker import Broker
from rules_torch.projects.python_use import SHARED_PYTHON
from rules_torch.projects.units import Builder

_PASSED_ON = (signal.SIGHUP, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2)
# A terminal sends these to the command too, which may well go on.
_IGNORED = (signal.SIGINT, signal.SIGQUIT)


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="rules-torch run",
        usage="%(prog)s [-h] [--torch 2.13] [--cuda 13.0] -- COMMAND...",
        description="Run a command with the pinned compilers and the cache, in place of this "
        "machine's compilers and CUDA. The exit status is the command's.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--torch", metavar="2.13", help="take this torch's CUDA. Default: the active environment's")
    add("--cuda", metavar="13.0", help="or cpu, for none")
    add("command", nargs=argparse.REMAINDER, metavar="COMMAND", help="a program and its arguments")
    options = parser.parse_args(arguments)
    options.command = options.command[options.command[:1] == ["--"] :]
    if not options.command:
        parser.error("name a command, such as: rules-torch run -- python train.py")
    return options


def choose(options: argparse.Namespace) -> variants.Variant:
    """Only its CUDA counts: the command has its own torch and Python."""
    known, program = variants.load(lock_folder()), options.command[0]
    if options.torch is not None:
        name = (
            options.torch if options.torch in known.torches else variants.series_of(options.torch)
        )
        cudas = [] if options.cuda is None else [options.cuda]
        return matrix.combinations(known, [name or options.torch], cudas, [SHARED_PYTHON])[0][0]
    cuda = options.cuda
    if cuda is None:
        is_python = re.fullmatch(r"python[\d.]*t?", Path(program).name)
        found = active.find(shutil.which(program) if is_python else None)
        if not found.torch:
            raise Error(f"{found.program} has no torch. Name a CUDA: --cuda=13.0, or --cuda=cpu.")
        cuda = known.cuda_for(variants.config_of(found.facts["cuda"]))
    return variants.Variant(known, variants.NO_TORCH, matrix.cuda_named(cuda, known), SHARED_PYTHON)


def native() -> list[Arch]:
    present, why = gpus.present()
    if not present:
        raise Error(f"-arch=native finds no GPU: {why}. Name an architecture, such as -arch=sm_90.")
    return sorted({Arch.numbered(gpu.architecture) for gpu in present})


def wait_for(command: Sequence[str], variables: Mapping[str, str]) -> int:
    """Returns its status as a shell would."""
    try:
        process = subprocess.Popen(
            command, env=variables, close_fds=False, preexec_fn=processes.end_with_parent
        )
    except OSError as error:
        print(f"error: cannot run {command[0]}: {error.strerror}.", file=sys.stderr)
        return 127 if isinstance(error, FileNotFoundError) else 126

    def handle(number: int, _: object) -> None:
        if number in _PASSED_ON:
            process.send_signal(number)

    previous = {number: signal.signal(number, handle) for number in (*_PASSED_ON, *_IGNORED)}
    status = process.wait()
    for number, handler in previous.items():
        signal.signal(number, handler)
    return status if status >= 0 else 128 - status


def main() -> int:
    options = parse(sys.argv[1:])
    variant = choose(options)
    with scratch.folder() as folder, workspace.take(lock_folder(), []) as taken:
        machine = layout.lay_out(variant, taken, folder)
        builder = Builder(taken, variant, machine.toolchain)
        broker = Broker(machine, builder, invoke.working_directory(), native)
        with server.serve(folder, broker):
            status = wait_for(options.command, layout.variables(machine, environment.users()))
            broker.is_closed = True
            while broker.is_busy:  # No one waits for these compiles.
                processes.stop_descendants()
                time.sleep(0.1)
    made, cached = len(builder.made), len(builder.saved.keys() - builder.made)
    if made or cached:
        print(f"rules-torch: {made} compiled, {cached} from the cache", file=sys.stderr)
    return status


if __name__ == "__main__":
    errors.run(main)
