"""The build's `pip`. It changes no environment: what a build installs, its next run has."""

import importlib.metadata
import sys

from . import settings


def main() -> None:
    command, *words = [word for word in sys.argv[1:] if not word.startswith("-")] or [""]
    if command == "install":
        settings.tell("packages", *words)  # This returns only if they are there.
    elif command in ("freeze", "list"):
        print(
            *sorted(f"{d.name}=={d.version}" for d in importlib.metadata.distributions()), sep="\n"
        )
    elif command == "uninstall":
        print("Nothing is uninstalled: the build has an environment of its own.")
    else:
        sys.exit(f"rules-torch gives a build no `pip {' '.join(sys.argv[1:])}`.")
