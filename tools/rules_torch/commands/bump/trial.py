"""A bump on trial: the canary before and after it, and what it makes the product build again."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from rules_torch.commands.bump import library_interfaces, rebuild
from rules_torch.commands.bump.scratch_bazel import Analysis, Builder, BuildError
from rules_torch.errors import Error


@dataclass(frozen=True)
class Plan:
    canary: str
    product: str  # Empty to leave it out.
    flags: Sequence[str]
    exact: bool = False  # Run the product's preprocessors too.


@dataclass(frozen=True)
class Rebuild:
    """Counts of commands, by mnemonic."""

    target: str
    total: int
    least: Mapping[str, int]
    predicted: Mapping[str, int]
    probed: bool
    executed: Mapping[str, int] | None = None


@dataclass
class Trial:
    plan: Plan
    before: library_interfaces.Wheel | None = None
    after: library_interfaces.Wheel | None = None
    rebuilds: list[Rebuild] = field(default_factory=list)
    failure: str = ""

    @property
    def passed(self) -> bool:
        return not self.failure and bool(self.after and self.after.sound)


def run(plan: Plan, builder: Builder, switch: Callable[[bool], None], is_new: bool) -> Trial:
    """`switch(True)` applies the bump to the builder's workspace, and `switch(False)` undoes it.

    With `is_new`, the bump adds the variant that the flags name, so there is no "before".
    """
    trial = Trial(plan)
    switch(False)
    old: dict[str, Analysis] = {}
    if not is_new:
        try:
            old = {t: builder.analyze(t, plan.flags) for t in (plan.product, plan.canary) if t}
            builder.build(plan.canary, plan.flags)
        except BuildError as error:
            raise Error(
                f"the build fails without the bump too. Repair it first.\n{error}"
            ) from None
        trial.before = _wheel(builder, plan.canary, old[plan.canary])
    built = builder.digests(_probes(old[plan.canary].graph.commands)) if old else {}
    switch(True)
    try:
        canary = builder.analyze(plan.canary, plan.flags)
        if is_new:
            builder.build(plan.canary, plan.flags)
        else:
            trial.rebuilds.append(_canary(plan, builder, old[plan.canary], canary, built))
        trial.after = _wheel(builder, plan.canary, canary)
        if plan.product in old:
            trial.rebuilds.append(_product(plan, builder, old[plan.product], switch))
    except BuildError as error:
        trial.failure = str(error)
    return trial


def _wheel(builder: Builder, target: str, analysis: Analysis) -> library_interfaces.Wheel:
    if [name[-4:] for name in analysis.outputs] != [".whl"]:
        raise Error(f"{target} does not build one wheel. Give --canary a `wheel` target.")
    return library_interfaces.of_wheel(builder.output(analysis.outputs[0]))


def _probes(actions: Collection[rebuild.Action]) -> list[rebuild.Action]:
    return [action for action in actions if action.mnemonic == rebuild.PROBED]


def _count(actions: Collection[rebuild.Action]) -> Counter[str]:
    return Counter(action.mnemonic for action in actions)


class _Estimate:
    def __init__(self, target: str, old: Analysis, new: Analysis) -> None:
        self._target, self._graphs = target, (old.graph, new.graph)
        self._changed = new.changed_since(old)
        self.suspects = _probes(rebuild.reruns(*self._graphs, self._changed, lambda _: True))

    def result(
        self,
        before: Mapping[str, str],
        after: Mapping[str, str],
        executed: Mapping[str, int] | None = None,
    ) -> Rebuild:
        """`before` and `after` are the hashes of the suspects' outputs, if they were run."""

        def count(unknown: bool) -> Counter[str]:
            def differs(action: rebuild.Action) -> bool:
                if action.outputs[0] not in after:
                    return unknown
                return any(before.get(name) != after[name] for name in action.outputs)

            return _count(rebuild.reruns(*self._graphs, self._changed, differs))

        total, probed = len(self._graphs[1].commands), bool(after) or not self.suspects
        return Rebuild(self._target, total, count(False), count(True), probed, executed)


def _canary(
    plan: Plan, builder: Builder, old: Analysis, new: Analysis, before: Mapping[str, str]
) -> Rebuild:
    estimate = _Estimate(plan.canary, old, new)
    ran = builder.probe(plan.canary, plan.flags, estimate.suspects)
    after = builder.digests(estimate.suspects)
    ran |= builder.build(plan.canary, plan.flags)
    return estimate.result(before, after, _count(new.graph.producers_of(ran)))


def _product(
    plan: Plan, builder: Builder, old: Analysis, switch: Callable[[bool], None]
) -> Rebuild:
    estimate = _Estimate(plan.product, old, builder.analyze(plan.product, plan.flags))
    digests: dict[bool, dict[str, str]] = {False: {}, True: {}}
    for bumped in digests if plan.exact else ():
        switch(bumped)
        builder.probe(plan.product, plan.flags, estimate.suspects)
        digests[bumped] = builder.digests(estimate.suspects)
    return estimate.result(digests[False], digests[True])
