"""Why a second build did not reuse the actions of a first."""

from __future__ import annotations

import difflib
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from rules_torch import redact
from rules_torch.formats.execution_log import Spawn

_NEW = "not in the first log: new, or up to date when that was written"
_CONFIGURATION = re.compile(r"^bazel-out/[^/]+/")


def explain(before: Sequence[Spawn], after: Sequence[Spawn]) -> dict[str, list[Spawn]]:
    """Group the spawns that `after` executed by cause. A spawn may have several.

    An input that another miss produced is a consequence, and is named only if nothing else is.
    """
    earlier = {_CONFIGURATION.sub("", spawn.name): spawn for spawn in before}
    earlier |= {spawn.name: spawn for spawn in before}
    executed = [spawn for spawn in after if not spawn.cached]
    rebuilt = {path for spawn in executed for path in spawn.outputs}
    causes = defaultdict(list)
    for spawn in executed:
        old = earlier.get(spawn.name) or earlier.get(_CONFIGURATION.sub("", spawn.name))
        for cause in dict.fromkeys(_causes(old, spawn, rebuilt) if old else [_NEW]):
            causes[cause].append(spawn)
    return dict(sorted(causes.items(), key=lambda item: (item[0][:6] == "follow", -len(item[1]))))


def describe(before: Sequence[Spawn], after: Sequence[Spawn], top: int) -> list[str]:
    causes = explain(before, after)
    lines = ["Why actions were executed:" if causes else "No action was executed."]
    for cause, spawns in list(causes.items())[:top]:
        lines += [f"  {cause}", f"      {len(spawns)} actions, such as {spawns[0].title}"]
    if len(causes) > top:
        lines.append(f"  and {len(causes) - top} more causes, which a higher --top shows")
    return lines


def _causes(old: Spawn, new: Spawn, rebuilt: set[str]) -> list[str]:
    if old.key and old.key == new.key:
        if old.outputs != new.outputs:
            return ["not reproducible: the same action gave other outputs"]
        return ["nothing differs: the cache was off or unreachable, or did not have the result"]
    if old.name != new.name:
        return [f"output folder: {old.name.split('/')[1]} became {new.name.split('/')[1]}"]
    causes = list(_argument_changes(old.arguments, new.arguments))
    causes += (f"variable {name} {how}" for name, how in _changes(old.environment, new.environment))
    causes += (f"property {name} {how}" for name, how in _changes(old.platform, new.platform))
    inputs = list(_changes(old.inputs.flatten(), new.inputs.flatten()))
    causes += (f"input {path} {how}" for path, how in inputs if path not in rebuilt)
    if inputs and not causes:
        return ["follows from another action's new output"]
    return causes or ["the outputs, the time limit or Bazel's version differ"]


def _argument_changes(old: Sequence[str], new: Sequence[str]) -> Iterator[str]:
    shown_old, shown_new = redact.words(old), redact.words(new)
    for tag, i, j, k, m in difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        removed, added = (shlex.join(words)[:200] for words in (shown_old[i:j], shown_new[k:m]))
        if tag == "replace":
            yield f"argument {removed} became {added}"
        elif tag != "equal":
            yield f"argument {added} added" if added else f"argument {removed} removed"


def _changes(old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Values are never shown: a variable may hold a secret."""
    for name in sorted({name for name, _ in old.items() ^ new.items()}):
        yield name, "added" if name not in old else "removed" if name not in new else "changed"
