"""Runs a program with its standard output in a file.

Usage: output_to_file OUTPUT PROGRAM [ARGUMENT...]
"""

import os
import sys


def main() -> None:
    output, *command = sys.argv[1:]
    os.dup2(os.open(output, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644), sys.stdout.fileno())
    os.execv(command[0], command)


if __name__ == "__main__":
    main()
