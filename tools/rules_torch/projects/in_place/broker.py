"""Answers each call by itself, from the files as they are. Nothing is foreseen or remembered."""

from __future__ import annotations

import os
import re
import sys
import threading
import traceback
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from rules_torch.errors import Error
from rules_torch.pins.archs import Arch
from rules_torch.projects.calls import options
from rules_torch.projects.calls.answers import Answers
from rules_torch.projects.calls.compiles import Mode
from rules_torch.projects.calls.context import Context, FailedError
from rules_torch.projects.calls.reads import Index
from rules_torch.projects.calls.steps import Call, Reply
from rules_torch.projects.in_place import layout
from rules_torch.projects.in_place.policy import PYTHON_HEADERS, InPlacePolicy
from rules_torch.projects.machine.layout import Machine
from rules_torch.projects.needs import LackingError
from rules_torch.projects.units import Builder

_PACKAGES = re.compile(r"/.*/(site|dist)-packages(?=/|$)")


class _Files:
    """In place of a copy of the source."""

    def __init__(self, top: Path) -> None:
        self.top = top

    def beside(self, path: Path) -> None:
        return None

    def is_original(self, path: Path) -> bool:
        return True


def names(call: Call, start: Path) -> dict[Path, str]:
    """What the user's folders are called in objects, so that the same work has one key anywhere.

    `start` is where the user's command runs, which may be far from where it compiles.
    """
    found = {start: ""} | {above: "../" * (n + 1) for n, above in enumerate(call.cwd.parents)}
    for option in options.parse(call.arguments, call.program == "nvcc", call.cwd):
        if packages := _PACKAGES.match(option.value):
            found[Path(packages[0])] = "site-packages/"
        elif option.value.startswith("/") and (headers := PYTHON_HEADERS.fullmatch(option.value)):
            found[Path(headers[0])] = f"python/include/python{headers[2]}/"
    return found


class Broker:
    """`gpus` gives this machine's."""

    def __init__(
        self, machine: Machine, builder: Builder, start: Path, gpus: Callable[[], Sequence[Arch]]
    ) -> None:
        self._machine, self._builder, self._start, self._gpus = machine, builder, start, gpus
        self._notes: set[str] = set()
        self._lock = threading.Lock()
        self._calls: set[int] = set()
        self.is_closed = False

    @property
    def is_busy(self) -> bool:
        return bool(self._calls)

    def __call__(self, message: Any, stdin: int) -> Reply:
        self._calls.add(stdin)
        try:
            if self.is_closed:
                raise Error("its command has ended. Have it wait for all that it starts.")
            return self._answer(Call.sent(message, stdin))
        except FailedError as failed:
            return failed.reply
        except (Error, OSError, SystemExit) as error:
            return Reply(1, errors=os.fsencode(f"rules-torch: error: {error}\n"))
        except Exception:  # One call's trouble must not end the user's command.
            return Reply(1, errors=os.fsencode(traceback.format_exc()))
        finally:
            self._calls.discard(stdin)

    def _note(self, text: str) -> None:
        if text not in self._notes:
            self._notes.add(text)
            print(f"rules-torch: note: {text}.", file=sys.stderr, flush=True)

    def _answer(self, call: Call) -> Reply:
        while True:
            machine, results = self._machine, self._builder.results
            index, given = Index(machine.root, []), names(call, self._start)
            context = Context(machine, _Files(call.cwd), index, results, given | {Path("/"): ""})
            policy = InPlacePolicy(
                self._note,
                context.is_ours,
                machine.cuda_home,
                standard=0,
                context=context,
                gpus=self._gpus,
            )
            try:
                return Answers(context, policy, self._builder, Mode(looks_ahead=False)).call(call)
            except LackingError as lacking:
                with self._lock:
                    wanted = [*self._machine.libraries, *lacking.needs.libraries]
                    trees = layout.add_libraries(machine.root, machine.variant, wanted)
                    self._machine = replace(machine, libraries=trees)
