"""On Windows, loads the package's DLLs and MKL's, wherever pip or conda put them.

A DLL has no search path of its own. One that is loaded by its full path serves all that name it
later, so PATH stays as it is.
"""

import ctypes
import site
import sys
from collections.abc import Sequence
from pathlib import Path

_PACKAGE = Path(__file__).absolute().parent
_LIBRARY = _PACKAGE / "lib" / "libcanary.dll"
_MKL = "mkl_rt.2.dll"

# mkl_rt finds MKL's other DLLs beside itself, but Intel's OpenMP runtime only on PATH.
_MKL_IN_ORDER = ["libiomp5md.dll", _MKL]


def folders() -> list[Path]:
    """Where MKL may be: bundled, or under the prefix of this package, of Python or of the user."""
    prefixes = [*_PACKAGE.parents[:3], Path(sys.prefix), Path(sys.base_prefix)]
    prefixes.append(Path(site.getuserbase()))
    return list(dict.fromkeys([_LIBRARY.parent, *(each / "Library" / "bin" for each in prefixes)]))


def find(name: str, places: Sequence[Path]) -> Path:
    """Return the first copy of one of MKL's DLLs."""
    for folder in places:
        if (folder / name).is_file():
            return folder / name
    raise ImportError(
        f"canary needs MKL, and {name} is in none of: {', '.join(map(str, places))}. "
        'Install it with `pip install "mkl==2024.*"` or `conda install mkl=2024`.'
    )


def load() -> None:
    """Load all that the extension module needs."""
    if _MKL.encode() in _LIBRARY.read_bytes():
        for name in _MKL_IN_ORDER:
            ctypes.CDLL(str(find(name, folders())))
    ctypes.CDLL(str(_LIBRARY))


if sys.platform == "win32":
    load()
