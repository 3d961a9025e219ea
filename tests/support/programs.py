"""Small programs of several files. File `a` defines `int a()`, and so on."""

WIDTH = "#pragma once\n#ifndef WIDTH\n#define WIDTH 4\n#endif\nstatic int width() { return WIDTH; }"
RECORD = "#pragma once\nstruct Record { char c; int i; };"
IS_FAST = "#ifdef FAST\nreturn 1;\n#else\nreturn 0;\n#endif\n"


def _pair(a, b, expected, ending="cpp", **headers):
    files = {f"{name}.h": text for name, text in headers.items()}
    return {f"a.{ending}": a, f"b.{ending}": b, **files}, expected


def _twins(first, second, value):
    """The folders x and y differ only in the value that a third level of includes gives."""
    headers = {}
    for folder, number in [("x", 1), ("y", value)]:
        headers[f"{folder}/all"] = '#pragma once\n#include "middle.h"'
        headers[f"{folder}/middle"] = '#pragma once\n#include "value.h"'
        headers[f"{folder}/value"] = f"static int value() {{ return {number}; }}"
    a, b = (f"#include {each}\nint @() {{ return value(); }}" for each in (first, second))
    return _pair(a.replace("@", "a"), b.replace("@", "b"), [1, value], **headers)


CLASHES = {
    "tentative_definition": _pair(
        "static int n; int a(void) { return ++n; }",
        "static int n; int b(void) { return ++n; }",
        [1, 1],
        ending="c",
    ),
    "overload": _pair(
        "static int f(int) { return 1; } int a() { return f(1); }",
        "namespace { int f(double) { return 2; } } int b() { return f(1); }",
        [1, 2],
    ),
    "overload_of_a_headers_function": _pair(
        "static int f(int) { return 1; } int a() { return f(1); }",
        '#include "f.h"\nint b() { return f(1); }',
        [1, 2],
        f="inline int f(double) { return 2; }",
    ),
    "hidden_constant": _pair(
        "namespace n { const int k = 1; } int a() { return n::k; }",
        "const int k = 2; namespace n { int get() { return k; } } int b() { return n::get(); }",
        [1, 2],
    ),
    "equal_constants": _pair(
        "const int k = 1; int a() { return k; }",
        "constexpr int k = 2; int b() { return k; }",
        [1, 2],
    ),
    "pack": _pair(
        "#pragma pack(1)\nstruct A { char c; int i; }; int a() { return sizeof(A); }",
        "struct B { char c; int i; }; int b() { return sizeof(B); }",
        [5, 8],
    ),
    "pack_by_operator": _pair(
        '_Pragma("pack(push, 2)") struct A { char c; int i; }; int a() { return sizeof(A); }',
        "struct B { char c; int i; }; int b() { return sizeof(B); }",
        [6, 8],
    ),
    "pack_from_a_header": _pair(
        '#include "p.h"\nstruct A { char c; int i; }; int a() { return sizeof(A); }',
        "struct B { char c; int i; }; int b() { return sizeof(B); }",
        [5, 8],
        p="#pragma pack(1)",
    ),
    "pack_around_a_header": _pair(
        '#include "r.h"\nint a() { return sizeof(Record); }',
        '#pragma pack(push, 1)\n#include "r.h"\n#pragma pack(pop)\n'
        "int b() { return sizeof(Record); }",
        [8, 5],
        r=RECORD,
    ),
    "optimize": _pair(
        '#pragma GCC optimize("O2")\nint a() { return 1; }',
        "int b() { int x = 1; return __builtin_constant_p(x); }",
        [1, 0],
    ),
    "byte_order": _pair(
        "#pragma scalar_storage_order big-endian\nint a(void) { return 1; }",
        "union U { int i; char c[4]; }; int b(void) { union U u = {7}; return u.c[0]; }",
        [1, 7],
        ending="c",
    ),
    "poison": _pair(
        "int a() { return 1; }\n#pragma GCC poison x", "int b() { int x = 2; return x; }", [1, 2]
    ),
    "macro_for_a_header": _pair(
        '#include "w.h"\nint a() { return width(); }',
        '#define WIDTH 8\n#include "w.h"\nint b() { return width(); }',
        [4, 8],
        w=WIDTH,
    ),
    "macro_for_a_header_first": _pair(
        '#define WIDTH 8\n#include "outer.h"\nint a() { return width(); }',
        '#include "outer.h"\nint b() { return width(); }',
        [8, 4],
        outer='#ifndef OUTER\n#define OUTER\n#include "w.h"\n#endif',
        w=WIDTH,
    ),
    "macro_of_a_neighbours_header": _pair(
        '#include "fast.h"\nint a() { return FAST; }',
        f"int b() {{\n{IS_FAST}}}",
        [1, 0],
        fast="#define FAST 1",
    ),
    "macro_before_its_header": _pair(
        '#include "fast.h"\nint a() { return FAST; }',
        f'int b() {{\n{IS_FAST}}}\n#include "fast.h"',
        [1, 0],
        fast="#pragma once\n#define FAST 1",
    ),
    "macro_between_headers": _pair(
        '#include "fast.h"\nint a() { return FAST; }',
        '#include "uses.h"\nint b() { return is_fast(); }',
        [1, 0],
        fast="#define FAST 1",
        uses=f"static int is_fast() {{\n{IS_FAST}}}",
    ),
    "equal_headers_with_other_neighbours": _twins('"x/all.h"', '"y/all.h"', 2),
    "equal_headers_on_the_search_path": _twins('"x/all.h"', "<all.h>", 2),
    "counter": _pair("int a() { return __COUNTER__; }", "int b() { return __COUNTER__; }", [0, 0]),
}

HARMLESS = {
    "two_copies_of_a_library": _twins('"x/all.h"', '"y/all.h"', 1),
    "default_for_a_headers_macro": _pair(
        '#include "c.h"\n#ifndef ON\n#define ON 0\n#endif\nint a() { return ON; }',
        '#include "c.h"\nint b() { return ON; }',
        [1, 1],
        c="#pragma once\n#define ON 1",
    ),
    "changed_macro_of_a_header": _pair(
        '#include "c.h"\n#undef TWICE\n#define TWICE(x) 0\nint a() { return TWICE(2); }',
        '#include "c.h"\nint b() { return TWICE(2); }',
        [0, 4],
        c="#pragma once\n#define TWICE(x) (2 * (x))",
    ),
    "own_macros": _pair(
        "/* */ #define FAST\n%:define N 1\nint a() { return N; }",
        f"#define N 2\nint b() {{\n{IS_FAST}}}",
        [1, 0],
    ),
    "the_same_macro_for_a_header": _pair(
        '#define WIDTH 8\n#include "w.h"\nint a() { return width(); }',
        '#define WIDTH 8\n#include "w.h"\nint b() { return width(); }',
        [8, 8],
        w=WIDTH,
    ),
    "closed_pack": _pair(
        "#pragma pack(push, 1)\nstruct A { char c; int i; };\n#pragma pack(pop)\n"
        "int a() { return sizeof(A); }",
        "struct B { char c; int i; }; int b() { return sizeof(B); }",
        [5, 8],
    ),
    "names_in_two_namespaces": _pair(
        "namespace x { static int f() { return 1; } } int a() { return x::f(); }",
        "namespace y { static int f() { return 2; } } int b() { return y::f(); }",
        [1, 2],
    ),
    "directives_in_a_raw_string": _pair(
        'int a() { return sizeof(R"x(\n# 1 "z" 1\n#pragma pack(1)\n)x"); }',
        "int b() { return 2; }",
        [28, 2],
    ),
    "standard_headers": _pair(
        "#include <cstring>\n#include <climits>\nint a() { return CHAR_BIT; }",
        '#include <cstdlib>\n#include <cstring>\nint b() { return std::strlen("ab"); }',
        [8, 2],
    ),
}

_HEADERS = {
    "w.h": WIDTH,
    "fast.h": "#pragma once\n#define FAST 1",
    "slow.h": "#ifndef SLOW_H\n#define SLOW_H\n#undef FAST\n#endif",
    "uses.h": f"#pragma once\nstatic int is_fast() {{\n{IS_FAST}}}",
    "both.h": '#pragma once\n#include "fast.h"\n#include "w.h"',
    "f.h": "#pragma once\nstatic int g(double) { return 9; }",
}

# Lines, and an expression that shows their effect. `@` is the file's letter, and `$` a digit.
_PIECES = [
    ("#undef WIDTH\n#define WIDTH $", "0"),
    ("#undef FAST", "0"),
    ("#ifndef FAST\n#define FAST $\n#endif", "0"),
    ('#include "w.h"', "width()"),
    ('#include "both.h"', "width()"),
    ('#include "fast.h"', "0"),
    ('#include "slow.h"', "0"),
    ('#include "uses.h"', "is_fast()"),
    ('#include "f.h"', "g(1)"),
    (f"static int fast_@() {{\n{IS_FAST}}}", "fast_@()"),
    ("#pragma pack(2)", "0"),
    ("struct S_@ { char c; int i; };", "sizeof(S_@)"),
    ("static int g(int) { return $; }", "g(1)"),
    ("namespace { int h(long) { return $; } }", "h(1)"),
    ("static int counter;", "++counter"),
]


def random_program(random):
    """Return the files of a program whose parts often leave something behind."""
    files = dict(_HEADERS)
    for letter in "abcd":
        pieces = random.sample(_PIECES, random.randint(1, 4))
        steps = "".join(f"n = n * 10 + {expression}; " for _, expression in pieces)
        lines = [text for text, _ in pieces] + [f"int @() {{ int n = 0; {steps}return n; }}"]
        text = "\n".join(lines).replace("$", str(random.randint(1, 8)))
        files[f"{letter}.cpp"] = text.replace("@", letter)
    return files
