"""A file gives the same program with only what it reaches of the libraries' headers."""

import subprocess
import sys

import pytest

from rules_torch.actions.cc.trim import attempt
from support import ROOT
from support.packages import binutil, tree

# Each case is a library's header and the body of `main`. All that has `dead` in its name must go.
# Wherever it can, a missing declaration changes what is printed, and is no error.
CASES = {
    "overloads": (
        """namespace n { inline int f(int) { return 1; } inline int f(double) { return 2; }
        inline int dead(int) { return dead(1); } struct Dead { int f(); }; }
        namespace other { inline int f(char dead) { return 3; } }""",
        "say(n::f(1)); say(n::f(1.0));",
    ),
    "arguments' namespaces": (
        """template <class T> int f(T) { return 1; }
        namespace n { struct A {}; inline int f(A) { return 2; }
        struct Dead {}; inline int g(Dead&) { return 3; } } inline int g(int) { return 4; }""",
        "say(f(n::A())); say(g(1));",
    ),
    "a name that hides another": (
        """constexpr int x = 1, y = 1, z = 1;
        namespace n { constexpr int x = 2; constexpr int y = 2; constexpr int z = 2; int g();
        struct A { int f() { return x; } int h(); }; }
        inline int n::g() { return y; } inline int n::A::h() { return z; }""",
        "say(n::A().f()); say(n::g()); say(n::A().h());",
    ),
    "directives, aliases and inline namespaces": (
        """inline int f(...) { return 1; }
        namespace a { inline int f(int) { return 2; } }
        namespace b { using namespace a; inline int f(char) { return 3; } }
        namespace c { inline namespace v { inline int f(int) { return 4; } } using ::f; }
        namespace c { namespace v { inline int f(char) { return 5; } } }
        namespace d { inline int f(long) { return 6; } } namespace e = d;""",
        "say(b::f('x')); say(c::f(1)); say(c::f('x')); { using namespace e; say(f(1L)); }",
    ),
    "traits": (
        """struct A { int size(); using part = int; int dead(); };
        template <class T> constexpr int has = requires(T t) { t.size(); typename T::part; };
        template <class T> constexpr int dead_trait = 1;""",
        "say(has<A>);",
    ),
    "specializations": (
        """namespace n { struct A {}; struct B {}; struct Dead {}; using Alias = B;
        template <class T> struct Box {}; template <class T> using Same = Box<T>;
        template <class T, class = void> struct Id { static const int n = 0; };
        template <> struct Id<A> { static const int n = 1; };
        template <> struct Id<Alias> { static const int n = 2; };
        template <> struct Id<Dead*> { static const int n = 3; };
        struct Other {}; template <class Other> struct Id<Other**> { static const int n = 4; }; }
        template <class T> struct n::Id<n::Same<T>> { static const int n = 5; };""",
        "using namespace n; say(Id<A>::n); say(Id<B>::n); say(Id<int**>::n); say(Id<Box<A>>::n);",
    ),
    "an alias of a class that nothing else names": (
        """template <class T> struct Pool {}; template <class T, class U = int> struct text {};
        namespace n { template <class T> using text = ::text<Pool<T>, T>;
        using word = text<int>; }""",
        "say(__is_same(n::word, text<int>));",
    ),
    "conversions for operators": (
        """namespace n { struct Out {}; struct Any { template <class T> Any(T) {} };
        struct Made { Made(int, int = 0) {} }; struct Heir : Made { using Made::Made; };
        struct Dead { explicit Dead(int); Dead(const Dead&); Dead(int, int); };
        template <class T> struct DeadBox {};
        inline int operator<<(Out, const Made&) { return 1; }
        inline int operator>>(Out, Heir) { return 2; }
        inline int operator+(Out, Any) { return 3; }
        int operator<<(Out, const Dead&); template <class T> int operator+(DeadBox<T>, Out); }""",
        "n::Out out; say(out << 1); say(out >> 1); say(out + 1.0);",
    ),
    "virtual functions and data": (
        """struct Base { virtual int hidden() { return 1; } virtual int f() { return hidden(); }
        int unnamed = 7; Base(int); void dead(); static constexpr int dead_size = 3; };
        inline Base::Base(int) {} inline void Base::dead() {}
        struct Heir : Base { using Parent = Base; using Parent::Parent; int hidden(); };
        inline int Heir::hidden() { return 2; }""",
        "say(Heir(1).f()); say(sizeof(Heir));",
    ),
    "code that runs unasked": (
        """struct Entry { Entry(int n) { say(n); } }; constexpr int two = 2;
        static Entry a(1); static Entry b(two); inline Entry c{3}; const Entry d = 4;
        namespace { Entry e(two); } struct Holder { static inline Entry entry = 5; };
        struct { Entry entry = 6; } f; struct Named { Entry entry = 7; } g;
        template <class T> Entry h = 0; template <> inline Entry h<int> = 8;
        __attribute__((constructor)) static void first() { say(9); }
        static int dead(int n); static int dead(int n) { return n; }""",
        "",
    ),
    "names that the compiler looks up": (
        """namespace n { struct Range { int a[2] = {1, 2}; };
        inline int* begin(Range& r) { return r.a; } inline int* end(Range& r) { return r.a + 2; }
        struct Pair { int x = 0; template <int N> int get() { return 5; } };
        constexpr int operator""_n(unsigned long long) { return 6; } }
        namespace std { template <class> struct tuple_size;
        template <unsigned long, class> struct tuple_element { using type = int; };
        template <> struct tuple_size<n::Pair> { static const int value = 1; }; }""",
        "for (int i : n::Range()) say(i); auto [x] = n::Pair(); say(x);"
        'using n::operator""_n; say(1_n);',
    ),
    "odd shapes": (
        """template <int N, bool = N < 3> int a() { return 1; } inline int (b)() { return 2; }
        template <class T> requires requires(T t) { t + 1; } int c(T) { return 3; }
        template <class T> int c(T) requires (sizeof(T) > 99) { return 0; }
        inline int d() try { return 4; } catch (...) { return 0; } inline int e() { return 5; }
        struct F { int x, y; F() : x{6}, y(0) {} int dead() { return '}' + 1'0; } };
        inline const char* text = nullptr, *more = R"x(}"
        # 1 ")x"; enum Colour { red, green }; enum Dead { dead_one };
        inline int not_explicit() { return 7; } inline int dead_noexcept() { return 0; }""",
        "say(a<1>() + b() + c(1) + d() + e() + F().x + green + not_explicit());",
    ),
    "namespaces of one name": (
        """namespace a::detail { inline int f(...) { return 1; } inline int f(int) { return 2; } }
        namespace b::detail { inline int f(int dead) { return 3; } }
        namespace c { using namespace a; namespace d = detail; inline int g(); }
        inline int c::g() { return detail::f(1) + d::f(1); }""",
        "say(::a::detail::f(1)); say(c::g()); say(c::d::f(1));",
    ),
    "a lambda's namespace": (
        """template <class T> int f(T, long) { return 1; }
        namespace n { inline auto make() { return [] {}; }
        template <class T> int f(T, int) { return 2; } }
        namespace m { inline int g() { return 3; } template <class T> int f(T, char dead); }""",
        "say(f(n::make(), 1)); say(m::g());",
    ),
    "overloads for classes that nothing names": (
        """template <class T> struct Dead {}; inline int f(int) { return 1; }
        template <class T> struct Spelt { Spelt(int) {} };
        template <class T> struct Listed { Listed(int, int) {} }; struct Two { long a, b; };
        namespace n { inline int f(...) { return 2; } template <class T> int f(const Dead<T>&);
        template <class T> int g(...) { return 3; }
        template <class T> int g(const Spelt<T>&) { return 4; }
        inline int h(Two, ...) { return 5; } template <class T> int h(Listed<T>, T) { return 6; } }
        struct Unused {}; namespace m { int f(Unused&); }
        namespace m { template <class T> constexpr int finds = requires(T t) { f(t); }; }""",
        "say(n::f(1)); say(n::g<int>(1)); say(n::h({1, 2}, 3)); say(m::finds<int>);",
    ),
    "an operator that hides another": (
        """namespace a { struct A {}; template <class T> int operator+(T, long) { return 1; } }
        inline int operator+(a::A, int) { return 2; }
        namespace n { struct Unused {}; struct Dead {}; int operator+(Unused&, int);
        int operator+(Dead&, int); inline int f() { return a::A() + 1; } }""",
        "say(n::f());",
    ),
    "nested classes and friends": (
        """namespace n { struct Dead { struct In {}; }; struct Box { using In = int; };
        template <class> class DeadFriend; class Friend; }
        template <class T> struct Id { static const int n = 0; };
        template <> struct Id<n::Dead::In> { static const int n = 1; };
        template <> struct Id<n::Box::In> { static const int n = 2; };
        class A { int x = 3; friend class n::Friend; template <class> friend class n::DeadFriend; };
        class n::Friend { public:
        template <class T> static constexpr int sees = requires { T().x; }; };""",
        "say(Id<int>::n); say(n::Friend::sees<A>);",
    ),
    "plain data": (
        """inline int run(int n) { say(n); return n; }
        struct A { operator int() { return run(3); } };
        static int a = run(1); const int b[] = {(run)(2)}; static int c = A{};
        static const int dead[] = {sizeof(int), (1 << 2) | 1};""",
        "",
    ),
    "pragmas and lines": (
        """constexpr int times = 2; inline void dead() {\n#pragma GCC unroll 2
        for (int i = 0; i < 2; ++i);
        \n#pragma pack(push, 1)\n} struct A { char c; int i; };\n#pragma pack(pop)
        inline void dead_too() {} inline int line() {\n#pragma GCC unroll times
        for (int i = 0; i < 2; ++i) if (i) return __builtin_LINE(); return 0; }""",
        "say(sizeof(A)); say(line());",
    ),
}


def gcc():
    driver = binutil("gcc")
    sysroot = f"--sysroot={tree('sysroot-2.28')}/sysroot"
    return [str(driver), f"-B{str(driver).removesuffix('gcc')}", sysroot, "-std=c++20", "-w"]


def preprocessed(folder, header, text, library="ATen"):
    for name, content in {
        "include/ATen/Functions.h": "",
        f"include/{library}/library.h": header,
        "main.cpp": 'extern "C" int printf(const char*, ...);\n'
        'inline void say(int n) { printf("%d ", n); }\n'
        f"#include <ATen/Functions.h>\n#include <{library}/library.h>\n{text}",
    }.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content + "\n")
    return subprocess.check_output([*gcc(), "-E", "-Iinclude", "main.cpp"], cwd=folder)


def compiled(folder, source, *flags):
    (folder / "a.ii").write_bytes(source)
    subprocess.run([*gcc(), "a.ii", *flags, "-o", "a"], cwd=folder, check=True)
    return folder / "a"


def printed(folder, source):
    return subprocess.check_output(compiled(folder, source, "-fno-use-linker-plugin", "-fno-rtti"))


@pytest.mark.parametrize("case", CASES)
def test_a_program_prints_the_same_without_what_it_does_not_reach(tmp_path, case):
    header, main = CASES[case]
    source = preprocessed(tmp_path, header, f"int main() {{ {main} }}")
    text = attempt.trimmed(source).text
    assert printed(tmp_path, text) == printed(tmp_path, source) != b""
    assert b"dead" not in text.lower()


def test_the_standard_library_gives_the_same_functions(tmp_path):
    headers = [
        "algorithm",
        "functional",
        "iostream",
        "map",
        "memory",
        "optional",
        "sstream",
        "variant",
        "vector",
    ]
    main = """int main() {
        std::map<std::string, std::vector<std::variant<int, double>>> all{{"a", {2, 1.5, 1}}};
        std::function<void()> sort = [&] { std::ranges::sort(all["a"]); };
        sort();
        auto out = std::make_shared<std::ostringstream>();
        for (auto& [name, values] : all) std::visit([&](auto x) { *out << name << x; }, values[0]);
        std::cout << std::optional(out->str()).value();
    }"""
    source = preprocessed(tmp_path, "\n".join(f"#include <{each}>" for each in headers), main)
    text = attempt.trimmed(source).text
    assert len(text.split()) < 0.8 * len(source.split())
    symbols = [
        subprocess.check_output(
            [binutil("nm"), "-gPS", compiled(tmp_path, each, "-c", "-ffunction-sections")]
        )
        for each in (source, text)
    ]
    assert symbols[0] == symbols[1]


def test_an_explicit_instantiation_has_all_members(tmp_path):
    header = "template <class T> struct A { void unnamed() {} };"
    text = attempt.trimmed(preprocessed(tmp_path, header, "template struct A<int>;")).text
    assert b"unnamed" in subprocess.check_output([binutil("nm"), compiled(tmp_path, text, "-c")])


def test_other_headers_and_small_files_are_left_whole(tmp_path):
    source = preprocessed(tmp_path, "inline void dead() {}", "", library="own")
    assert attempt.trimmed(source).text == source
    assert attempt.trimmed(source.replace(b"Functions.h", b"Small.h")).text == b""
    assert attempt.trimmed(source + b"void open() {").text == b""


def test_what_another_file_reaches_stays(tmp_path):
    header = "inline void launch() {} inline void dead() {}"
    host = attempt.trimmed(preprocessed(tmp_path, header, "void f() { launch(); }"))
    device = attempt.trimmed(preprocessed(tmp_path, header, ""), host.keys).text
    assert b"launch" in device
    assert b"dead" not in device


def run_action(folder, source, compiler=None):
    (folder / "a.ii").write_bytes(source)
    command = [sys.executable, "-m", "rules_torch.actions.cc.trim", "a.ii", "a.o"]
    command += compiler or gcc()
    environment = {"PYTHONPATH": ROOT / "tools"}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def test_a_file_that_needs_more_is_compiled_whole(tmp_path):
    header = "void dead(struct Late*);"
    result = run_action(tmp_path, preprocessed(tmp_path, header, "Late* late;"))
    assert result.returncode == 0
    assert result.stderr == "note: a.ii took longer, since it needs its headers whole.\n"
    assert sorted(path.name for path in tmp_path.glob("a.*")) == ["a.ii", "a.o"]


def test_an_error_is_shown_once(tmp_path):
    result = run_action(tmp_path, preprocessed(tmp_path, "", "int n = missing;"))
    assert result.returncode == 1
    assert result.stderr.count("main.cpp:5:9: error: 'missing' was not declared") == 1


def test_a_killed_compiler_does_not_lead_to_another_object(tmp_path):
    compiler = ["/bin/sh", "-c", "echo >> calls; kill -9 $$"]
    result = run_action(tmp_path, preprocessed(tmp_path, "", ""), compiler)
    assert (result.returncode, result.stderr) == (1, "/bin/sh: Killed\n")
    assert (tmp_path / "calls").read_text() == "\n"
