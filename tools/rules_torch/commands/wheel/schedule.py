"""Builds a plan's wheels.

Every build is looked ahead of first, so what is wrong with any shows before the hours of compiling.
Their compiles then go to Bazel together, and each wheel is finished once its own are done.
"""

from __future__ import annotations

import dataclasses
import traceback
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

from rules_torch import redact
from rules_torch.commands.wheel.siblings import NotYetError, Siblings
from rules_torch.commands.wheel.tasks import Plan, State, Task
from rules_torch.errors import Error
from rules_torch.projects.finish import NothingCompiledError
from rules_torch.projects.jobs import Job, say
from rules_torch.projects.workspace import Workspace
from rules_torch.sources.lock_file import Lock

_PURE = "it compiles nothing. If a variable or a setting turns that on, pass it."


class Schedule:
    def __init__(self, plan: Plan, lock: Lock, workspace: Workspace) -> None:
        self._plan, self._siblings = plan, Siblings(plan, lock)
        self._names: dict[str, Task] = {}
        # The tasks that wait for their compiles, and those that wait for another's wheel.
        self._deferred: list[Task] = []
        self._blocked: dict[Task, Task] = {}
        self._ended = 0
        self.jobs: dict[Task, Job] = {}
        titles: Counter[str] = Counter()
        for task in plan.tasks:
            titles[title := f"{task.row.label} {task.variant}"] += 1
            title += f" {titles[title]}" * (titles[title] > 1)
            resolve = partial(self._siblings.resolve, task)
            self.jobs[task] = Job(
                dataclasses.replace(task.request, resolve=resolve),
                task.variant,
                task.naming,
                workspace.for_job(title, task.variant, task.bazel_flags),
                partial(self._claim, task),
            )

    def _claim(self, task: Task, name: str) -> None:
        if (other := self._names.setdefault(name, task)) is not task:
            raise Error(
                f"{other.spec.text} gives a wheel named {name} too. Keep one, or tell them apart "
                "by their local versions."
            )
        self._siblings.learn(task, name)

    def run(self, finish: Callable[[Job], Path | None]) -> None:
        """`finish` calls `Job.wheel`. Each task's row has its result afterwards."""
        ready = list(self.jobs)
        while ready or self._deferred or self._blocked:
            for task in ready:
                self._advance(task, finish)
            ready = [task for task, other in self._blocked.items() if other.row.state]
            self._blocked = {k: v for k, v in self._blocked.items() if not v.row.state}
            if not ready and self._deferred:
                ready = self._compile()
            elif not ready and self._blocked:
                task, other = self._blocked.popitem()
                why = f"its build needs {other.row.label}, and their needs go in a circle."
                self._fail(task, Error(f"{why} Build them separately."))

    def _compile(self) -> list[Task]:
        """Run one round. Returns the tasks that can go on, those with a failure first."""
        builders = {task: self.jobs[task].builder for task in self._deferred}
        first = self._deferred[0]
        try:
            builders[first].build_round(list(builders.values()), self._plan.keep_going)
        except Error as error:
            if not self._plan.keep_going:
                raise
            # It is no compiler's error, so only building them one by one shows whose it is.
            say(f"{error}\nGoing on with {first.row} alone.")
            return [self._deferred.pop(0)]
        ready = [task for task, builder in builders.items() if not builder.is_waiting]
        self._deferred = [task for task, builder in builders.items() if builder.is_waiting]
        return sorted(ready, key=lambda task: not builders[task].deferred)

    def _advance(self, task: Task, finish: Callable[[Job], Path | None]) -> None:
        job, row, title = self.jobs[task], task.row, self._plan.title(task)
        if len(self.jobs) > 1:
            say(f"Running the build of {row}")
        try:
            try:
                wheel = finish(job)
            finally:
                if job.pure:
                    self._siblings.learn(task, job.pure.name)
                    self._siblings.wheels[task] = job.pure
        except NotYetError as lacking:
            self._blocked[task] = lacking.task
        except NothingCompiledError as error:
            self._ended += 1
            self._plan.end(row, State.LEFT_OUT, _PURE if self._plan.is_set else error)
        except Exception as error:
            self._fail(task, error)
        else:
            if not wheel:
                self._deferred.append(task)
                return
            self._ended += 1
            row.state = State.BUILT if job.builder.made else State.REUSED
            row.wheel = self._siblings.wheels[task] = wheel
            say(f"[{self._ended}/{len(self.jobs)}] {title}\n  {job.savings()}")

    def _fail(self, task: Task, error: Exception) -> None:
        if not isinstance(error, Error) and not self._plan.keep_going:
            raise error
        self._ended += 1
        task.row.log = self.jobs[task].workspace.log
        said = str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"
        whole = said if isinstance(error, Error) else "".join(traceback.format_exception(error))
        with task.row.log.open("a", encoding="utf-8", errors="replace") as log:
            print(f"error: {redact.text(whole)}", file=log)
        self._plan.end(task.row, State.FAILED, said)
