"""A preprocessed file as text: its literals, its directives, and whose header each part is."""

import re
from bisect import bisect_right
from collections.abc import Iterable

WORD = re.compile(rb"[\w$\x80-\xff]+")

_NO_CODE = re.compile(
    rb"""["'#/](?:
        (?<![^\n]\#)(?<=\#)(?:\ \d+\ "(?P<file>[^\n]*)"[ \d]*|(?P<pragma>[^\n]*))
      | (?<=R")(?P<fence>[^\ ()\\"]{0,16})\(.*?\)(?P=fence)"
      | (?<=")(?:[^"\\\n]++|\\.)*+"
      | (?<=')(?:(?<![0-9a-fA-F]')|(?<=u8'))(?:[^'\\\n]++|\\.)++'
      | (?<=/)(?:/[^\n]*|\*.*?\*/)
    )""",
    re.VERBOSE | re.DOTALL,
)

# Nothing in these works by being instantiated and never named, as in some other libraries. Those
# for the GPU are not among them, so their functions reach the optimizer in nvcc's own order.
_LIBRARY = re.compile(
    rb"(?:^|/)include/(?:(?:c\+\+|ATen|c10|caffe2|torch|pybind11|python3\.\d+t?"
    rb")/|(?:\w+intrin|cu(?:blas|solver|sparse)\w*)\.h$)"
)

# These pragmas belong to what follows them. Any other stays.
_ATTACHED = re.compile(
    rb"pragma +(?:unroll|nounroll|omp|nv_exec_check_disable|hd_warning_disable"
    rb"|GCC +(?:unroll|ivdep))\b"
)
_ONLY_LINES = bytes(byte if byte == ord("\n") else 0 for byte in range(256))


class Text:
    """`code` is the file with spaces for its literals, comments and directives."""

    def __init__(self, source: bytes) -> None:
        self._source = source
        self.lasting_pragmas: set[bytes] = set()
        self._pragmas: list[tuple[int, bytes]] = []
        self._directives = bytearray(source.translate(_ONLY_LINES))
        # Where the file changes from other text to a library's, or back.
        self._changes: list[int] = []
        code, is_library = bytearray(source), dict[bytes, bool]()
        for match in _NO_CODE.finditer(source):
            start, end = match.span()
            code[start:end] = b" " * (end - start)
            if (file := match["file"]) is not None:
                self._directives[start:end] = match[0]
                if file not in is_library:
                    is_library[file] = bool(_LIBRARY.search(file))
                if is_library[file] != len(self._changes) % 2:
                    self._changes.append(start)
            elif (pragma := match["pragma"]) is not None:
                self._pragmas.append((start, pragma))
                if not _ATTACHED.match(pragma):
                    self.lasting_pragmas.add(pragma)
                    self._directives[start:end] = match[0]
        self.code = bytes(code)

    def is_library(self, start: int, end: int) -> bool:
        """Return whether all of this part is from the libraries' headers."""
        index = bisect_right(self._changes, start)
        return index % 2 == 1 and index == bisect_right(self._changes, end - 1)

    def pragmas(self, start: int, end: int) -> list[bytes]:
        """Return the pragmas in a part."""
        first, last = (bisect_right(self._pragmas, (at,)) for at in (start, end))
        return [pragma for _, pragma in self._pragmas[first:last]]

    def without(self, spans: Iterable[tuple[int, int]]) -> bytes:
        """Return the file without some parts. All else keeps its line and column."""
        pieces, done = [], 0
        for start, end in sorted(spans):
            last_line = max(start, self._source.rfind(b"\n", start, end) + 1)
            lines = bytes(self._directives[start:last_line]).replace(b"\0", b"")
            pieces += [self._source[done:start], lines, b" " * (end - last_line)]
            done = end
        return b"".join([*pieces, self._source[done:]])
