"""The pull request's text. What a registry or a build wrote is shown as code, not as markup."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from rules_torch import redact
from rules_torch.commands.bump.changes import Change, Pin
from rules_torch.commands.bump.library_interfaces import Linkage, Wheel
from rules_torch.commands.bump.trial import Rebuild, Trial

_MAX_ROWS = 60  # A pull request's text may have 65,536 characters.


def code(text: str) -> str:
    """A code span that nothing in `text` can end, also inside a table."""
    text = " ".join("".join(c if c.isprintable() else " " for c in text).split())[:200]
    text = text.replace("\\", "/").replace("|", "\\|")
    fence = "`" * (1 + _longest_run(text))
    pad = " " if "`" in text else ""
    return f"{fence}{pad}{text}{pad}{fence}" if text else "none"


def block(text: str) -> str:
    text = "".join(c if c.isprintable() or c == "\n" else " " for c in text)[-6000:]
    fence = "`" * max(3, 1 + _longest_run(text))
    return f"{fence}text\n{text}\n{fence}"


def _longest_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows))


def _arrow(old: str, new: str) -> str:
    return old if old == new else f"{old} → {new}"


def _size(size: int) -> str:
    return f"{size / 1e6:,.1f} MB" if size >= 1e5 else f"{size:,} B"


def _pin(pin: Pin | None) -> tuple[str, str, str]:
    return (code(pin.version), _size(pin.size), code(pin.license)) if pin else ("none",) * 3


def _difference(old: Collection[str], new: Collection[str]) -> str:
    gone = [f"removed {code(name)}" for name in sorted(old) if name not in new]
    added = [f"added {code(name)}" for name in sorted(new) if name not in old]
    return "<br>".join((gone + added)[:_MAX_ROWS]) or "no change"


def _linkage(old: Linkage, new: Linkage) -> Iterator[tuple[str, str]]:
    yield "Sonames", _difference(old.sonames, new.sonames)
    yield "Libraries needed", _difference(old.needed, new.needed)
    for family in sorted({*old.ceilings, *new.ceilings}):
        pair = (code(each.ceilings.get(family, "")) for each in (old, new))
        yield f"{family} ceiling", _arrow(*pair)


def _canary(old: Wheel, new: Wheel) -> Iterator[tuple[str, str]]:
    yield "Audit", _arrow(*("sound" if each.sound else "**unsound**" for each in (old, new)))
    yield "Size", _arrow(f"{old.size:,} B", f"{new.size:,} B")
    yield "SHA-256", _arrow(code(old.sha256), code(new.sha256))
    yield "Requirements", _difference(old.requirements, new.requirements)
    yield from _linkage(old.linkage, new.linkage)


def _rebuild(counts: Rebuild) -> tuple[str, ...]:
    most, least = sum(counts.predicted.values()), sum(counts.least.values())
    predicted = str(most) if counts.probed else f"{least} to {most}"
    kinds = ", ".join(f"{count} {name}" for name, count in sorted(counts.predicted.items()))
    executed = "not built" if counts.executed is None else str(sum(counts.executed.values()))
    return code(counts.target), str(counts.total), predicted, executed, kinds or "none"


def render(
    title: str,
    changes: Sequence[Change],
    libraries: tuple[Linkage, Linkage],
    trial: Trial,
    rules: Sequence[str],
) -> str:
    flags = code(" ".join(redact.words(trial.plan.flags))) if trial.plan.flags else "no flags"
    verdict = "builds and passes its audit" if trial.passed else "**fails**"
    parts = [f"# {title}", f"With {flags}, {code(trial.plan.canary)} {verdict}.", "## Pins"]
    rows = [
        (
            code(change.bundle),
            code(change.package),
            *map(_arrow, _pin(change.old), _pin(change.new)),
        )
        for change in changes[:_MAX_ROWS]
    ]
    parts.append(_table(("Bundle", "Package", "Version", "Size", "Licence"), rows))
    if len(changes) > _MAX_ROWS:
        parts.append(f"The locks' diff has {len(changes) - _MAX_ROWS} more.")
    if any(c.old and c.new and c.old.license != c.new.license for c in changes):
        parts.append("**A licence changes.**")
    if all(each.sonames for each in libraries):
        parts += ["## The dependency's libraries", _table(("", "Change"), _linkage(*libraries))]
    if trial.before and trial.after:
        parts += [
            "## The canary's wheel",
            _table(("", "Change"), _canary(trial.before, trial.after)),
        ]
        if trial.before.sha256 == trial.after.sha256:
            parts.append("The wheel is the same: with these flags it does not test the bump.")
    if trial.rebuilds:
        head = ("Target", "Actions", "Predicted", "Executed", "Predicted, by kind")
        parts += ["## Actions that run again", _table(head, map(_rebuild, trial.rebuilds))]
        if not all(counts.probed for counts in trial.rebuilds):
            parts.append(
                "A range comes from the action graph alone. A file compiles again only if its "
                "preprocessed text changes, which `--exact` finds out."
            )
    if rules:
        parts += ["## Holds and bans", "\n".join(f"- {code(rule)}" for rule in rules)]
    if not trial.passed:
        parts += ["## Failure", block(trial.failure or (trial.after.audit if trial.after else ""))]
    return "\n\n".join(parts) + "\n"
