"""What `rules-torch wheel` tells the build's Python, and how that asks it for more."""

import json
import os
import sys
from typing import Any, NoReturn

from . import client

FILE = "rules_torch.json"


def read() -> Any:
    with open(os.path.join(sys.prefix, FILE), "rb") as file:
        return json.load(file)


def tell(what: str, *values: str) -> None:
    client.ask(read()["broker"], what, list(values))


def need(what: str, *values: str) -> NoReturn:
    """End this run of the build. The next has what was asked for, unless that is an error."""
    tell(what, *values)
    os._exit(1)
