"""Asks nvcc what it would run, and writes each phase down for a later action.

The phases differ by version and flags, so no table could stand in for `nvcc --dryrun`. Each phase
has a file of its own, so a flag that one phase does not see is not in its key. GCC's phases become
response files; the others become JSON for `unit.run_phase`.
"""

import argparse
import json
import re
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path

from rules_torch.actions.nvcc.cicc_stages import Stages, split
from rules_torch.actions.nvcc.unit import STUB_NAME, tool_environment

Command = list[str]

_SOURCE = "UNIT.cu"
_KEEP = "KEPT"
_KEPT_FILE = re.compile(rf"{_KEEP}/[\w.]+")
_ASSIGNMENT = re.compile(r"\w+=")
_PLACEHOLDERS = {
    ".ii": "@input@",
    ".cudafe1.cpp": "@output@",
    ".ptx": "@ptx@",
    ".cubin": "@cubin@",
    ".stub.c": f"@scratch@/{STUB_NAME}",
}
_TOOL_FOLDERS = {"cicc": "nvvm/bin", "cudafe++": "bin", "fatbinary": "bin", "ptxas": "bin"}


def _value_of(command: Command, option: str) -> str:
    for index, word in enumerate(command):
        if word == option:
            return command[index + 1]
        if word.startswith(f"{option}="):
            return word.partition("=")[2]
    raise SystemExit(f"nvcc's command has no {option}: {shlex.join(command)}")


def _placeholder(match: re.Match[str]) -> str:
    for ending, placeholder in _PLACEHOLDERS.items():
        if match[0].endswith(ending):
            return placeholder
    return f"@scratch@/{match[0].rpartition('.')[2]}"


class Plan:
    """The commands that `nvcc --dryrun` printed."""

    def __init__(self, dry_run: str, toolkit: str, cuda: str, arch_list: str) -> None:
        lines = [line[3:] for line in dry_run.splitlines() if line.startswith("#$ ")]
        for line in lines:
            # Some versions give their own folder as an absolute path.
            if line.startswith("_HERE_="):
                here = line.partition("=")[2]
                lines = [each.replace(here, f"{toolkit}/bin") for each in lines]
                break
        # A sandbox that holds no program of the toolkit has no bin folder to go through.
        lines = [line.replace(f"{toolkit}/bin/..", toolkit) for line in lines]
        self._commands = [
            shlex.split(re.sub(r"(?<=__CUDA_ARCH_LIST__=)[\d,]+", arch_list, line))
            for line in lines
            if not _ASSIGNMENT.match(line) and not line.startswith("rm ")
        ]
        self._toolkit, self._cuda = toolkit, cuda

    def _named(self, tool: str) -> list[Command]:
        return [command for command in self._commands if command[0].endswith(tool)]

    def _only(self, commands: Sequence[Command], phase: str) -> Command:
        if len(commands) != 1:
            raise SystemExit(
                f"with these flags, nvcc runs {phase} {len(commands)} times where once is "
                "expected. Choose architectures with --cuda_archs and rdc with its attribute, "
                "not in copts. Link-time optimisation (-dlto) needs --stock_nvcc=true."
            )
        return commands[0]

    def gcc(self, output_ending: str) -> str:
        """Return a GCC phase as a response file, without its input and output."""
        matches = [each for each in self._named("gcc") if each[-1].endswith(output_ending)]
        flags = self._only(matches, f"GCC for {output_ending}")[1:-3]
        return "".join(re.sub(r"""([\\'"\s])""", r"\\\1", flag) + "\n" for flag in flags)

    def tool(self, tool: str) -> Command:
        """Return the command of one of NVIDIA's tools, with placeholders for its files."""
        command = [f"{self._toolkit}/{_TOOL_FOLDERS[tool]}/{tool}"]
        for word in self._only(self._named(tool), tool)[1:]:
            if word == "--gen_module_id_file" or word.startswith("--embedded-fatbin"):
                continue
            if word == _SOURCE or word.endswith(f"/{_SOURCE}"):
                word = "@name@"
            elif word.endswith(".stub.c") and not word.startswith(_KEEP):
                word = STUB_NAME
            command.append(self._with_placeholders(word.replace(f"={_SOURCE}", "=@name@")))
        return command

    def _with_placeholders(self, word: str) -> str:
        if not word.startswith("--image"):
            return _KEPT_FILE.sub(_placeholder, word)
        codes = {
            _value_of(command, "-o"): _value_of(command, "-arch")
            for command in self._named("cicc") + self._named("ptxas")
        }
        return _KEPT_FILE.sub(lambda match: f"@{codes[match[0]]}@", word)

    def stages(self) -> Stages:
        return split(self.tool("cicc"), self._cuda)

    def phase(self, tool: str, command: Command | None = None) -> str:
        """Return a tool's command, or one in its place, as the JSON that `unit.run_phase` reads."""
        env = {"NVVMIR_LIBRARY_DIR": f"{self._toolkit}/nvvm/libdevice"}
        words = self.tool(tool) if command is None else command
        return json.dumps({"env": env, tool: words}, indent=1)


PHASES = {
    "host-preprocess": lambda plan: plan.gcc(".cpp4.ii"),
    "host": lambda plan: plan.phase("cudafe++"),
    "host-compile": lambda plan: plan.gcc(".o"),
    "device-preprocess": lambda plan: plan.gcc(".cpp1.ii"),
    "device": lambda plan: plan.phase("cicc"),
    "device-front-end": lambda plan: plan.phase("cicc", plan.stages().front_end),
    "optimize": lambda plan: plan.phase("cicc", plan.stages().optimizer),
    "assemble": lambda plan: plan.phase("ptxas"),
    "fatbin": lambda plan: plan.phase("fatbinary"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--toolkit", required=True)
    parser.add_argument("--cuda", required=True, help="its version")
    parser.add_argument("--arch-list", required=True, help="the fixed __CUDA_ARCH_LIST__")
    parser.add_argument("--write", nargs=2, action="append", metavar=("PHASE", "FILE"), default=[])
    parser.add_argument("flags", nargs="*")
    args = parser.parse_args()

    files = ["--keep", "--keep-dir", _KEEP, "-c", _SOURCE, "-o", "UNIT.o"]
    result = subprocess.run(
        [f"{args.toolkit}/bin/nvcc", "--dryrun", *args.flags, *files],
        capture_output=True,
        text=True,
        env=tool_environment(),
        check=False,
    )
    if result.returncode:
        raise SystemExit(f"nvcc refuses the flags {shlex.join(args.flags)}:\n{result.stderr}")
    plan = Plan(result.stderr, args.toolkit, args.cuda, args.arch_list)
    for phase, file in args.write:
        Path(file).write_text(PHASES[phase](plan), encoding="utf-8")


if __name__ == "__main__":
    main()
