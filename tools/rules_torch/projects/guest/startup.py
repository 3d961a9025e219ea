"""Takes the machine out of the build's Python. A .pth file calls `start` in each such process."""

import datetime
import errno
import importlib.machinery
import itertools
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from . import settings, torch_answers


class _SortedEntries:
    def __init__(self, entries: Iterator[Any]) -> None:
        self._entries = iter(sorted(entries, key=lambda entry: entry.name))

    def __iter__(self) -> Any:
        return self

    def __next__(self) -> Any:
        return next(self._entries)

    def close(self, *_: object) -> None:
        pass

    __enter__, __exit__ = __iter__, close


def _sort_folders() -> None:
    listdir, scandir = os.listdir, os.scandir

    # Classes keep these as attributes, so like the originals they must not become methods.
    class Sorted:
        def __init__(self, function: Any, order: Any) -> None:
            self._function, self._order = function, order

        def __call__(self, *arguments: Any, **options: Any) -> Any:
            return self._order(self._function(*arguments, **options))

    replaced = {"listdir": Sorted(listdir, sorted), "scandir": Sorted(scandir, _SortedEntries)}
    vars(os).update(replaced)
    os.supports_fd.update(replaced.values())


def _stop_the_calendar(now: int) -> None:
    """The date is fixed. `time.time` still runs, since builds wait and compare files' ages."""
    real_date, real_datetime = datetime.date, datetime.datetime

    class Same(type):
        def __instancecheck__(cls, value: object) -> bool:
            return issubclass(type(value), cls)

        def __subclasscheck__(cls, other: type) -> bool:
            real = cls.__mro__[1] if cls.__module__ == "datetime" else cls
            return type.__subclasscheck__(real, other)

    def fixed(base: Any, **methods: Any) -> type:
        made = {name: staticmethod(method) for name, method in methods.items()}
        return Same(base.__name__, (base,), {**made, "__module__": "datetime", "__slots__": ()})

    def moment(tz: Any = None) -> Any:
        return real_datetime.fromtimestamp(now, tz)

    vars(datetime).update(
        date=fixed(real_date, today=lambda: real_date.fromtimestamp(now)),
        datetime=fixed(real_datetime, now=moment, today=moment, utcnow=moment),
    )
    asctime, ctime, gmtime, strftime = time.asctime, time.ctime, time.gmtime, time.strftime
    vars(time).update(
        asctime=staticmethod(lambda when=None: asctime(when or gmtime(now))),
        ctime=staticmethod(lambda when=None: ctime(now if when is None else when)),
        gmtime=staticmethod(lambda when=None: gmtime(now if when is None else when)),
        strftime=staticmethod(lambda form, when=None: strftime(form, when or gmtime(now))),
    )
    time.localtime = time.gmtime


def _watch(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "urllib.Request" and arguments[0].partition("?")[0].endswith(".whl"):
        from email.message import Message
        from urllib.error import HTTPError

        # Projects that would download their own wheel build it when there is none.
        raise HTTPError(arguments[0], 404, "rules-torch builds from source", Message(), None)
    is_write = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    is_change = is_write or event in _FIRST_FD
    if not is_change or isinstance(arguments[0], int):
        return
    # A name that starts at a descriptor cannot be followed from here.
    if event != "open" and any(each not in (None, -1) for each in arguments[_FIRST_FD[event] :]):
        return
    path = os.fsdecode(arguments[0])
    folder, name = os.path.split(os.path.abspath(path))
    real = os.path.realpath(path) if is_write else os.path.join(os.path.realpath(folder), name)
    if f"{real}/".startswith(_TOLD["beside"]):
        settings.need("path", real)
    if real.startswith(_TOLD["store"]) and not path.startswith(sys.pycache_prefix or "\0"):
        raise PermissionError(errno.EROFS, "a build cannot change its tools or packages", path)


_FIRST_FD = {"os.mkdir": 2, "os.remove": 1, "os.rename": 2, "os.rmdir": 1}
# The build sees the user's files beside the project, and the store, through links.
_TOLD: dict[str, tuple[str, ...]] = {}


def start() -> None:
    """Python may read a .pth file twice, and goes on after an error in one."""
    if not _TOLD:
        try:
            _start()
        except Exception:
            sys.excepthook(*sys.exc_info())
            os._exit(1)


def _start() -> None:
    told = settings.read()
    _sort_folders()
    _stop_the_calendar(int(os.environ.get("SOURCE_DATE_EPOCH") or told["epoch"]))
    # Build folders get such names. One that exists already is passed over.
    vars(tempfile)["_get_candidate_names"] = lambda: map("{:08}".format, itertools.count())
    _TOLD.update(beside=tuple(f"{each}/" for each in told["beside"]), store=(f"{told['store']}/",))
    name, variables = told["sysconfig"]
    sys.modules[name] = ModuleType(name)
    vars(sys.modules[name]).update(build_time_vars=variables)
    # For the build to read. Imports have their own list, which is this machine's.
    suffixes = importlib.machinery.EXTENSION_SUFFIXES
    vars(importlib.machinery)["EXTENSION_SUFFIXES"] = [variables["EXT_SUFFIX"], *suffixes[1:]]
    sys.addaudithook(_watch)
    torch_answers.install(told)
