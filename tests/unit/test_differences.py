"""Every difference between two architectures' texts ends in a mark, or they share nothing."""

import re

import pytest

from rules_torch.actions.nvcc.mark import marked

DEVICE, KERNEL = "__attribute__((device))", "__attribute__((global))"

# A text in which `@` stands for what differs, and the functions that get a mark.
CASES = {
    "a body": ("DEVICE int f() { return @; } DEVICE int g() { return f(); }", {"f"}),
    "a member": (
        "template <class T> struct A { struct B { DEVICE int f() const { return @; } };"
        "DEVICE int g() { return 0; } };",
        {"f"},
    ),
    "a literal": ('DEVICE void f() { asm("@"); }', {"f"}),
    "a constant": (
        "constexpr int a = @; constexpr int b() { return a; } using C = int[b()];"
        "DEVICE int f() { return sizeof(C); } DEVICE int g() { return 0; }",
        {"f"},
    ),
    "a constant in a pragma": (
        "constexpr int a = @; DEVICE void f() {\n#pragma unroll a\nfor (;;); }",
        {"f"},
    ),
    "a deduced type": (
        "inline DEVICE auto f() { return A<@>(); } DEVICE int g() { return sizeof(f()); }",
        {"g"},
    ),
    "a layout": ("struct A { char a[@]; }; DEVICE int f() { return sizeof(A); }", {"f"}),
    "a conversion": (
        "struct A { constexpr operator int() { return @; } }; DEVICE int f() { return A(); }",
        {"f"},
    ),
    "an overload": (
        "inline DEVICE int f(A<@>) { return 0; } DEVICE int g() { return f(1); }",
        {"f", "g"},
    ),
    "a default argument": (
        "inline DEVICE int f(int a = @) { return a; } KERNEL void g() { f(); }",
        {"f", "g"},
    ),
    "a built-in": ("DEVICE void f() { __nv_atomic_load(); } DEVICE int g() { @; }", {"f", "g"}),
    "a device variable": ("DEVICE int a = @;", None),
    "a kernel's bounds": ("KERNEL __attribute__((launch_bounds(@))) void f() {}", None),
    "bounds for clusters": (
        "KERNEL __attribute__((launch_bounds(1, 1, 1))) void f() {} DEVICE int g() { @; }",
        None,
    ),
    "a launch": ("template <int> KERNEL void f() {} void g() { f<@><<<1, 1>>>(); }", None),
    "a lambda to launch": ("DEVICE void f() { launch([] DEVICE { @; }); }", None),
    "an operator": ("constexpr int operator+(A, A) { return @; }", None),
    "a name that the compiler looks up": ("constexpr int begin(A) { return @; }", None),
    "a pragma": ("\n#pragma pack(@)\nstruct A {};", None),
    "open brackets": ("void f() { @;", None),
}


def text(template, value):
    return template.replace("DEVICE", DEVICE).replace("KERNEL", KERNEL).replace("@", value).encode()


@pytest.mark.parametrize("case", CASES)
def test_a_difference_is_followed_to_the_functions_that_it_may_change(case):
    template, functions = CASES[case]
    content, candidates = marked(text(template, "1"), {"sm_86": text(template, "2")})
    names = re.findall(r"(\w+)\([^()]*\)[ a-z]*\{static char \w+_86 ", content.decode())
    assert (candidates, set(names)) == (["sm_86"] * bool(functions), functions or set())


def test_a_mark_names_each_architecture_that_differs():
    template = "DEVICE int f() { return @; }"
    others = {"sm_86": "1", "sm_89": "2", "sm_90a": "3"}
    content, candidates = marked(
        text(template, "1"), {code: text(template, value) for code, value in others.items()}
    )
    assert candidates == list(others)
    assert re.findall(rb"unequal\w+", content) == [b"unequal_89_90a"]


def test_declarations_in_another_order_share_nothing():
    first, second = b"constexpr int f(int);", b"constexpr int a = f(1);"
    assert marked(first + second, {"sm_86": second + first})[1] == []
