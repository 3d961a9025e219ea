"""Download a bundle's archives and make its tree."""

from __future__ import annotations

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rules_torch.errors import Error
from rules_torch.fetch import conda, debian, files, prepare, pypi, seal, source, transfer
from rules_torch.fetch.transfer import UnavailableError
from rules_torch.lock import Bundle, Package

_PARALLEL_DOWNLOADS = 4
_REGISTRIES: dict[str, tuple[Callable[[Package], Path], Callable[[Package, Path, Path], None]]] = {
    "conda": (conda.get, conda.unpack),
    "debian": (debian.get, debian.unpack),
    "pypi": (pypi.get, pypi.unpack),
}


def assemble(bundle: Bundle, tree: Path, name: str) -> None:
    """Fill the empty folder `tree`, which will be called `name`. Its parent takes scratch files."""
    print(f"Fetching {bundle.name} {bundle.version}", file=sys.stderr)
    try:
        if bundle.kind == "source":
            source.fill(bundle, tree)
        else:
            _fill_from_packages(bundle, tree)
    except UnavailableError as error:
        raise Error(
            f"cannot fetch {bundle.name} {bundle.version}: {error}\n"
            "Check the network and run the command again, or set RULES_TORCH_MIRROR to a folder "
            "or URL that has the file. If a hash differs, the file is not the one that was locked."
        ) from error
    files.normalize_modes(tree, executables=bundle.kind != "source")
    if bundle.prepare:
        prepare.STEPS[bundle.prepare].run(tree)
        files.normalize_modes(tree)
    seal.seal(tree, name)


def _fill_from_packages(bundle: Bundle, tree: Path) -> None:
    get, unpack = _REGISTRIES[bundle.kind]
    unpacked = tree.with_name("package")
    pool = ThreadPoolExecutor(_PARALLEL_DOWNLOADS)
    try:
        for index, file in enumerate(pool.map(get, bundle.packages)):
            unpacked.mkdir()
            unpack(bundle.packages[index], file, unpacked)
            files.merge(unpacked, tree)
    except KeyboardInterrupt:
        transfer.INTERRUPTED.set()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
    if bundle.include or bundle.exclude:
        selected = files.selector(bundle.include, bundle.exclude)
        files.prune(tree, lambda name: selected(name) or name.startswith("licenses/"))
