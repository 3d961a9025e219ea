"""The small programs behind C++ actions."""

import pytest

from rules_torch.actions import configure_file
from rules_torch.actions.cc import portable_runtime, split_headers


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("#cmakedefine ON", "#define ON"),
        ("#cmakedefine OFF", "/* #undef OFF */"),
        ("#cmakedefine MISSING 1", "/* #undef MISSING */"),
        ("#cmakedefine LOST", "/* #undef LOST */"),
        ("#  cmakedefine NAME KIND_${NAME}", "#  define NAME KIND_omp"),
        ("#cmakedefine01 ON\n#cmakedefine01 OFF", "#define ON 1\n#define OFF 0"),
        ("@NAME@ ${NAME} [@MISSING@] a@b", "omp omp [] a@b"),
    ],
)
def test_templates_are_filled_as_cmake_fills_them(template, expected):
    values = {"ON": "1", "OFF": "off", "NAME": "omp", "LOST": "X-NOTFOUND"}
    assert configure_file.configure(template, values) == expected


@pytest.mark.parametrize(
    ("version", "policies"),
    [
        ("GLIBCXX_3.4", {"2_17", "2_28"}),
        ("GLIBCXX_3.4.9", {"2_17", "2_28"}),
        ("GLIBCXX_3.4.20", {"2_28"}),
        ("GLIBCXX_3.4.24", {"2_28"}),
        ("GLIBCXX_3.4.25", set()),
        ("CXXABI_1.3.13", set()),
        ("CXXABI_FLOAT128", set()),
        ("GCC_7.0.0", {"2_28"}),
    ],
)
def test_the_runtime_stubs_hold_only_what_the_policy_allows(version, policies):
    allowed = {each for each in ("2_17", "2_28") if portable_runtime.is_allowed(version, each)}
    assert allowed == policies


def test_only_defined_default_versions_reach_a_stub():
    table = """
     1: 0000000000000000     0 FUNC    GLOBAL DEFAULT  UND abort@GLIBC_2.2.5 (3)
     2: 00000000000a0000    12 FUNC    WEAK   DEFAULT   11 old@GLIBCXX_3.4
     3: 00000000000a0010    12 FUNC    GLOBAL DEFAULT   11 new@@GLIBCXX_3.4.5
     4: 0000000000000018     8 TLS     GLOBAL DEFAULT   17 once@@GLIBCXX_3.4.11
"""
    assert portable_runtime.exported(table) == [
        portable_runtime.Symbol("new", "GLIBCXX_3.4.5", "FUNC", 12),
        portable_runtime.Symbol("once", "GLIBCXX_3.4.11", "TLS", 8),
    ]


PREPROCESSED = b"""\
# 0 "a.cpp"
# 0 "<command-line>"
# 1 "predef.h" 1 3 4
# 0 "<command-line>" 2
# 1 "a.cpp"

# 1 "b.h" 1
# 1 "c.h" 1 3
int c;
# 2 "b.h" 2
int b;
# 3 "a.cpp" 2
"""


def test_headers_end_before_one_that_leaves_a_pragma_in_force():
    rest = b'# 1 "push.h" 1\n#pragma pack(push, 1)\n# 4 "a.cpp" 2\nstruct A;\n'
    assert split_headers.split(PREPROCESSED + rest, b"a.gch")[0] == PREPROCESSED


@pytest.mark.parametrize(
    "own", [b"", b"int a;\n", b"namespace a {\n", b"#pragma pack(1)\n", b'# 30 "a.cpp"\nint a;\n']
)
def test_headers_end_before_a_files_own_first_line(own):
    later = b'# 1 "d.h" 1\nint d;\n# 9 "a.cpp" 2\n' if own else b""
    headers, rest = split_headers.split(PREPROCESSED + own + later, b"a.gch")
    assert headers == PREPROCESSED
    assert rest == b'# 0 "a.cpp"\n#pragma GCC pch_preprocess "a.gch"\n# 3 "a.cpp"\n' + own + later
