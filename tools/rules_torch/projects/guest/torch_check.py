"""Stops the import of a package beside another torch than the one that it was built against."""

import sys


def install(package: str, modules: "list[str]", built: str, others: "list[str]") -> None:
    """`others` are the builds of that version that do not fit. This runs at each Python's start."""

    class Check:
        @staticmethod
        def find_spec(name: str, *_: object) -> None:
            if name not in modules:
                return
            from importlib import metadata

            for found in (each.version for each in metadata.distributions(name="torch")):
                if found in others or built not in (found, found.partition("+")[0]):
                    raise ImportError(
                        f"{package} was built against torch {built}, and does not work with torch "
                        f"{found}. Install that torch, or build {package} again for this one."
                    )
                return

    sys.meta_path.insert(0, Check)
