"""Stands for a compiler or a build system on setup.py's PATH. It answers only questions.

Usage: tool.py LOG NAME REAL_PROGRAM [ARGUMENT ...]
"""

import os
import shlex
import sys

_QUESTIONS = {
    "--help",
    "--list-gpu-arch",
    "--list-gpu-code",
    "--version",
    "-V",
    "-dumpfullversion",
    "-dumpmachine",
    "-dumpversion",
    "-v",
}

if __name__ == "__main__":
    log, name, real, *arguments = sys.argv[1:]
    if arguments and _QUESTIONS.issuperset(arguments):
        if real:
            os.execv(real, [real, *arguments])
        sys.exit(f"rules-torch has no {name}")
    with open(log, "a", encoding="utf-8") as file:
        print(shlex.join([name, *arguments]), file=file)
    sys.exit(f"rules-torch does not run {name} for setup.py")
