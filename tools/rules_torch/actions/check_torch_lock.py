"""Checks what a lock says of a torch against the wheel's own files.

Usage: check_torch_lock WHEEL_FOLDER FACTS_AS_JSON OUTPUT
"""

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rules_torch.errors import Error, run
from rules_torch.formats import torch_wheel


def check(locked: Mapping[str, Any], actual: Mapping[str, Any]) -> None:
    """Refuse facts that the wheel contradicts."""
    wrong = [
        f"{name} is {json.dumps(locked[name])} in the lock, and {json.dumps(real)} in the wheel"
        for name, real in actual.items()
        if locked.get(name, real) != real
    ]
    if wrong:
        raise Error(f"{'; '.join(wrong)}. Remove this torch's lock, and run `bump --sync`.")


def main() -> None:
    folder, facts, output = sys.argv[1:]
    check(json.loads(facts), torch_wheel.facts(lambda name: Path(folder, name).read_bytes()))
    Path(output).touch()


if __name__ == "__main__":
    run(main)
