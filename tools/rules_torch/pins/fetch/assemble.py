"""Download a bundle's archives and make its tree."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rules_torch.errors import Error
from rules_torch.pins.fetch import (
    conda,
    debian,
    files,
    prepare,
    progress,
    pypi,
    seal,
    source,
    transfer,
)
from rules_torch.pins.fetch.download import is_stored
from rules_torch.pins.fetch.transfer import UnavailableError
from rules_torch.pins.lock import Bundle, Package

_PARALLEL_DOWNLOADS = 4
_Unpacker = Callable[[Package, Path, Path, Callable[[str], bool]], None]
_REGISTRIES: dict[str, tuple[Callable[[Package], Path], _Unpacker]] = {
    "conda": (conda.get, conda.unpack),
    "debian": (debian.get, debian.unpack),
    "pypi": (pypi.get, pypi.unpack),
}


def to_download(bundle: Bundle) -> int:
    """The bytes that the store lacks, as far as the lock tells."""
    if bundle.kind == "source":
        stored = any(is_stored(o.file, o.sha256 or bundle.sha256) for o in bundle.origins)
        return 0 if stored else max(origin.size for origin in bundle.origins)
    return sum(each.size for each in bundle.packages if not is_stored(each.file, each.sha256))


def _announce(bundle: Bundle, tree: Path) -> None:
    size, free = to_download(bundle), shutil.disk_usage(tree).free
    # Unpacked, a whole archive takes at least its own size again.
    needed = size + (0 if bundle.include else sum(each.size for each in bundle.packages))
    if needed > free:
        raise Error(
            f"{bundle.name} {bundle.version} needs at least {needed / 1e6:.0f} MB, and the store's "
            f"disk has {free / 1e6:.0f} MB free. Run `rules-torch store --trim`, or set "
            "RULES_TORCH_HOME to a folder on a larger disk."
        )
    amount = f" ({size / 1e6:.0f} MB)" if size > 1e6 else ""
    version = "" if bundle.version == "0" else f" {bundle.version}"  # A set of packages has none.
    print(f"Fetching {bundle.name}{version}{amount}", file=sys.stderr)


def assemble(bundle: Bundle, tree: Path, name: str) -> None:
    """Fill the empty folder `tree`, which will be called `name`. Its parent takes scratch files."""
    _announce(bundle, tree)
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
    selected = files.selector(bundle.include, bundle.exclude)

    def keep(name: str) -> bool:
        return selected(name) or name.startswith("licenses/")

    pool = ThreadPoolExecutor(_PARALLEL_DOWNLOADS)
    try:
        for index, file in enumerate(pool.map(get, bundle.packages)):
            unpacked.mkdir()
            with progress.filling(unpacked, f"unpacking {file.name}"):
                unpack(bundle.packages[index], file, unpacked, keep)
            files.merge(unpacked, tree)
    except KeyboardInterrupt:
        transfer.INTERRUPTED.set()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
    if bundle.include or bundle.exclude:
        files.prune(tree, keep)
