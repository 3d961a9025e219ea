"""`wheel` gives the program that the project's own steps would, and nothing of the machine."""

import os
import shutil
import stat
import uuid
import zipfile

import pytest

from rules_torch.projects.machine import folder
from support import canary
from support.consumers import environment, pip_install, run
from support.projects import CPU, MODULE, binaries, build, evaluate, plain, refusal, wheel

# Past the size of those that are compiled at once.
LARGE = "".join(f"extern int unused_{n}_{'x' * 140};\n" for n in range(10000))


def value(source, *options):
    return evaluate(build(source, *CPU, *options)[0])


@pytest.mark.parametrize(
    ("change", "header", "options"),
    [
        ("module.extra_compile_args = ['-DMODE=native']", "#ifdef MODE", []),
        ("", "#ifdef CHECKED", ["--env=CFLAGS=-DCHECKED"]),
        ("", "#if defined NDEBUG && defined __OPTIMIZE__", []),
        ("module.extra_compile_args = ['-march=native']", "#ifndef __AVX__", []),
        ("module.extra_compile_args = ['@flags']", "#if FROM_FILE == 3", []),
        (
            "assert '--fast' in sys.argv; sys.argv.remove('--fast')",
            "#if 1",
            ["-C=--build-option=--fast"],
        ),
    ],
)
def test_flags_reach_the_compiler(tmp_path, change, header, options):
    files = {"value.h": f"{header}\n#define VALUE 7\n#endif\n", "flags": "'-DFROM_FILE=1 + 2'"}
    assert value(plain(tmp_path / "source", change, files), *options) == "7"


def test_a_macro_stays_text_on_its_way_through_bazel(tmp_path):
    change = "module.define_macros = [('TEXT', '\"$(location x)\\x1b é\"')]"
    change += "\nmodule.extra_compile_args = ['-frandom-seed=$(location x)\\x1b\"é']"
    header = f"{LARGE}#define VALUE sizeof TEXT\n"
    assert value(plain(tmp_path / "source", change, {"value.h": header})) == "18"


def test_fast_math_does_not_change_the_importers_arithmetic(tmp_path):
    built, _ = build(plain(tmp_path / "s", "module.extra_link_args = ['-ffast-math']"), *CPU)
    assert evaluate(built, "float('1e-310') * float('1') > 0") == "True"


def test_a_header_that_is_written_for_each_module_gives_each_its_own(tmp_path):
    change = """
        modules = [Extension(f"tiny.m{n}._C", ["module.c"]) for n in (32, 64)]
        def one(self, each):
            Path("value.h").write_text(f"#include \\"large.h\\"\\n#define VALUE {each.name[6:8]}")
            build_ext.build_extension(self, each)
        Build.build_extension = one
    """
    built, _ = build(plain(tmp_path / "source", change, {"large.h": LARGE}), *CPU)
    names = "tiny.m32._C, tiny.m64._C"
    assert evaluate(built, "tiny.m32._C.value, tiny.m64._C.value", names) == "32 64"


def test_a_generator_is_compiled_and_run_and_a_probe_gets_the_true_answer(tmp_path):
    change = """
        works = subprocess.call(["cc", "-c", "probe.c"]) == 0
        subprocess.check_call(["make", "value.h", f"WORKS={int(works)}"])
    """
    files = {
        "Makefile": "value.h: tool\n\t./tool > $@\n"
        "tool: tool.c\n\t$(CC) -DWORKS=$(WORKS) $< -o $@\n",
        "large.h": f'{LARGE}const char* salt = "{uuid.uuid4()}";',
        "probe.c": '#include "large.h"\nint x = undeclared;',
        "tool.c": '#include <stdio.h>\n#include "large.h"\n'
        'int main() { printf("#define VALUE %d", 5 + WORKS); }',
        "value.h": None,
    }
    source = plain(tmp_path / "source", change, files)
    assert wheel(source, *CPU, f"--plan={tmp_path}/plan.json").returncode == 0
    assert value(source) == "5"


def test_helper_libraries_are_linked_and_found(tmp_path):
    change = """
        subprocess.check_call(["sh", "-ec", '''
            cc -fPIC -c two.c; ar rcs libtwo.a two.o
            mkdir tiny/lib; cc -fPIC -shared three.c -o tiny/lib/libthree.so
        '''])
        module.libraries, module.library_dirs = ["two", "three"], [".", "tiny/lib"]
        more["package_data"] = {"tiny": ["lib/*"]}
    """
    files = {
        "three.c": "int three(void) { return 3; }",
        "two.c": f'{LARGE}const char* salt = "{uuid.uuid4()}"; int two(void) {{ return 2; }}',
        "value.h": "int two(void), three(void);\n#define VALUE two() * three()\n",
    }
    assert value(plain(tmp_path / "source", change, files)) == "6"


def test_a_file_gives_the_same_bytes_whether_it_is_compiled_at_once_or_by_bazel(tmp_path):
    source = plain(tmp_path / "source")
    here = build(source, *CPU, "--", "--disk_cache=")[0].read_bytes()
    (source / "value.h").write_text(f"#define VALUE 1\n{LARGE}")
    assert build(source, *CPU)[0].read_bytes() == here


def test_cython_is_installed_and_run(tmp_path):
    change = "from Cython.Build import cythonize; modules = cythonize('tiny/_C.pyx')"
    files = {"tiny/_C.pyx": "value = 8", "pyproject.toml": "build-system.requires = ['cython']"}
    assert value(plain(tmp_path / "source", change, files)) == "8"


def test_the_sources_ages_are_kept(tmp_path):
    change = """
        if Path("value.txt").stat().st_mtime > Path("value.h").stat().st_mtime + 1:
            shutil.copy("value.txt", "value.h")
    """
    source = plain(tmp_path / "source", change, {"value.txt": "#define VALUE 2"})
    os.utime(source / "value.h", (1e9, 1e9))
    assert value(source) == "2"
    assert value(shutil.make_archive(tmp_path / "sdist", "gztar", tmp_path, "source")) == "2"


def test_a_new_header_that_hides_an_old_one_is_noticed(tmp_path):
    files = {"value.h": None, "second/value.h": "#define VALUE 2", "first/README": ""}
    source = plain(tmp_path / "source", "module.include_dirs = ['first', 'second']", files)
    assert value(source) == "2"
    (source / "first/value.h").write_text("#define VALUE 3")
    assert value(source) == "3"


def test_a_subfolder_sees_its_neighbours_and_changes_none(tmp_path):
    change = "module.include_dirs = ['../include']; Path('../notes/new').write_text('x')"
    files = {"value.h": None, "../include/value.h": "#define VALUE 2", "../notes/old": ""}
    (tmp_path / "python").mkdir()
    assert value(plain(tmp_path / "python", change, files)) == "2"
    assert os.listdir(tmp_path / "notes") == ["old"]


@pytest.mark.skipif(not shutil.which("git"), reason="this machine has no git")
def test_a_subfolder_sees_its_repository_as_it_is(tmp_path):
    change = """
        more["version"] = subprocess.check_output(["git", "describe", "--dirty"], text=True).strip()
        subprocess.check_call(["git", "tag", "from-the-build"])
    """
    source = plain(tmp_path / "top/python", change, {"../README": ""})
    (tmp_path / "top/index.md").symlink_to("README")
    git = ["git", "-C", tmp_path / "top", "-c", "user.name=a", "-c", "user.email=a@example.com"]
    for words in ("init -q", "add .", "commit -qm a", "tag -am a 3.5", "worktree add -q ../other"):
        run(*git, *words.split())
    for each in (source, tmp_path / "other/python"):
        assert build(each, *CPU)[0].name.startswith("tiny-3.5+cpu")
    assert run(*git, "tag") == "3.5\n"


def test_the_wheel_keeps_modes_copies_and_tags(tmp_path):
    change = """
        from setuptools.command.bdist_wheel import bdist_wheel
        class Tagged(bdist_wheel):
            def get_tag(self):
                return "cp310", "abi3", super().get_tag()[2]
        def both(self):
            build_ext.run(self)
            shutil.copy(self.get_ext_fullpath("tiny._C"), self.build_lib)
        Build.run, module.py_limited_api = both, True
        more = dict(cmdclass={"bdist_wheel": Tagged, "build_ext": Build}, version="1!2.0rc1+cpu")
        more["package_data"] = {"tiny": ["helper"]}
    """
    source = plain(tmp_path / "source", change, {"tiny/helper": "#!/bin/sh\n"})
    (source / "tiny/helper").chmod(0o755)
    (source / "setup.cfg").write_text("\ufeff[metadata]\r\nauthor = Someone\r\n")
    built, _ = build(source, *CPU)
    assert built.name == "tiny-1!2.0rc1+cpu.torch2.6-cp310-abi3-manylinux_2_28_x86_64.whl"
    assert sorted(binaries(built)) == ["_C.abi3.so", "tiny/_C.abi3.so"]
    assert zipfile.ZipFile(built).getinfo("tiny/helper").external_attr >> 16 & stat.S_IXUSR


def test_the_date_the_folder_and_its_order_do_not_change_the_bytes(tmp_path):
    change = """
        import datetime
        module.sources = glob.glob("*.c")
        module.define_macros = [("WHERE", f'"{os.getcwd()} {datetime.datetime.now()}"')]
    """
    files = {f"{name}.c": f"const char* {name}(void) {{ return WHERE; }}" for name in "abcdef"}
    first = build(plain(tmp_path / "one/source", change, files), *CPU)[0]
    other = plain(tmp_path / "two/elsewhere", change, dict(reversed(files.items())))
    assert (
        build(other, *CPU, TMPDIR=tmp_path, TZ="Asia/Tokyo")[0].read_bytes() == first.read_bytes()
    )
    assert bytes(folder.FIXED) in zipfile.ZipFile(first).read(min(binaries(first)))


def test_the_build_reaches_neither_the_users_pip_nor_the_store(tmp_path):
    change = """
        subprocess.check_call(["pip", "uninstall", "-y", "setuptools"])
        subprocess.check_call([sys.executable, "-m", "pip", "install", "six"])
        import six, torch
        try:
            open(torch.__path__[0] + "/include/ATen/ATen.h", "a").close()
        except PermissionError:
            Path("value.h").write_text("#define VALUE 9")
    """
    assert value(plain(tmp_path / "source", change)) == "9"


def test_a_project_that_would_download_its_wheel_gets_none(tmp_path):
    change = """
        import urllib.request, urllib.error
        try:
            urllib.request.urlopen("file:///built/tiny.whl")
        except urllib.error.HTTPError:
            Path("value.h").write_text("#define VALUE 4")
    """
    assert value(plain(tmp_path / "source", change)) == "4"


def test_an_old_setuptools_is_advised_and_works(tmp_path):
    source = plain(tmp_path / "source", "import pkg_resources")
    assert "add --with 'setuptools<70'" in refusal(source, *CPU)
    assert value(source, "--with=setuptools<70") == "1"


def test_a_requirement_that_excludes_the_torch_is_refused_and_can_be_replaced(tmp_path):
    source = plain(tmp_path / "source", "more['install_requires'] = ['torch<2.5']")
    assert "requires torch<2.5, and the wheel is built against torch 2.6.0" in refusal(source, *CPU)
    built, _ = build(source, *CPU, "--torch-requirement=torch==2.6.0")
    assert canary.requirements(built) == ["torch==2.6.0"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("module.libraries = ['jpeg']", "The library jpeg is neither pinned nor the project's"),
        ("module.extra_compile_args = ['-include', '/etc/shells']", "/etc/shells"),
        (
            "shutil.copy('/bin/sh', 'tiny/sh'); more['package_data'] = {'': ['sh']}",
            "has tiny/sh, which",
        ),
        ("module.sources += ['gone.c']", "gone.c: No such file"),
        ("os.environ['NEEDED']", "add --env NEEDED"),
        ("import absent", "Give the package that has absent with --with"),
        ("modules = []", "the project compiles nothing for torch 2.6.0"),
        ("os._exit(0)", "It ended with status 0, and made nothing"),
    ],
)
def test_a_failure_says_what_to_do(tmp_path, change, message):
    assert message in refusal(plain(tmp_path / "source", change), *CPU, NEEDED="not passed on")


def test_a_header_of_this_machine_is_never_read(tmp_path):
    (tmp_path / "a/b/c/d").mkdir(parents=True)
    (tmp_path / "value.h").write_text("#define VALUE 1")
    change = f"module.include_dirs = [{str(tmp_path)!r}]"
    said = refusal(plain(tmp_path / "a/b/c/d", change, {"value.h": None}), *CPU)
    assert "value.h: No such file" in said
    files = {"value.h": f'#include "{tmp_path}/value.h"'}
    assert "which belongs to this machine" in refusal(plain(tmp_path / "a/b/c/d", "", files), *CPU)


def test_the_first_error_is_shown_and_the_log_has_the_warnings(tmp_path):
    warnings = "".join(f"void f{n}(void) {{ int unused{n}; }}\n" for n in range(40))
    source = plain(tmp_path / "source", "", {"module.c": f"{warnings}int x = undeclared;{MODULE}"})
    said = refusal(source, *CPU)
    assert "failed:\n  module.c:41:9: error: 'undeclared'" in said and "unused0" not in said
    with open(said.split("The whole log is ")[1].strip()) as log:
        assert "unused0" in log.read()
    assert "unused0" in wheel(source, *CPU, "-v").stderr


def test_a_folder_that_the_user_names_is_read_and_its_place_is_not_in_the_wheel(tmp_path):
    change = "module.include_dirs = [os.environ['DEPENDENCY']]"
    source = plain(tmp_path / "a/b/c/d", change, {"value.h": None})
    wheels = []
    for name, value in ("one", 1), ("two", 1), ("two", 2):
        (tmp_path / name).mkdir(exist_ok=True)
        (tmp_path / name / "value.h").write_text(f"char* at = __FILE__;\n#define VALUE {value}")
        built, _ = build(source, *CPU, f"--env=DEPENDENCY={tmp_path / name}")
        assert evaluate(built) == str(value)
        wheels.append(built.read_bytes())
    assert wheels[0] == wheels[1]
    assert "value.h: No such file" in refusal(source, *CPU, "--env=DEPENDENCY=/usr/include")


@pytest.mark.parametrize("torch", ["2.6", "2.16"])
def test_a_usual_build_needs_no_whole_torch_and_python_starts_quietly(tmp_path, torch):
    change = """
    import datetime, importlib.metadata, torch.utils.cpp_extension as builder
    assert issubclass(datetime.datetime, datetime.date)
    assert importlib.metadata.version("setuptools")
    assert not subprocess.run([sys.executable, "-c", ""], capture_output=True).stderr
    assert os.path.isfile(builder.include_paths()[0] + "/ATen/ATen.h")
    """
    _, said = build(plain(tmp_path / "source", change), *CPU, f"--torch={torch}")
    assert "all of torch" not in said


def test_a_project_that_needs_a_newer_gcc_is_told_the_flag_that_gives_it(tmp_path):
    change = "module.sources, module.extra_compile_args = ['m.cpp'], ['-std=c++20']"
    value = '#include <format>\n#include <iostream>\n#define VALUE std::format("{:5}", 1).size()'
    source = plain(tmp_path / "source", change, {"m.cpp": MODULE, "value.h": value})
    assert "end the command with -- --gcc=13" in refusal(source, *CPU)
    assert evaluate(build(source, *CPU, "--", "--gcc=13")[0]) == "5"


def test_a_library_of_a_package_is_linked_required_and_found(tmp_path):
    value = "#include <oneapi/tbb/version.h>\n"
    value += "#define VALUE (TBB_runtime_interface_version() == TBB_INTERFACE_VERSION)"
    change = "module.sources, module.libraries = ['m.cpp'], ['tbb']"
    source = plain(tmp_path / "source", change, {"m.cpp": MODULE, "value.h": value})
    built, _ = build(source, "--torch=none", *CPU[1:], "--with=tbb-devel==2021.13.1")
    assert canary.requirements(built) == ["tbb==2021.13.1"]
    pip_install(python := environment(tmp_path / "env"), built)
    assert run(python, "-c", "import tiny._C; print(tiny._C.value)") == "1\n"


def test_a_makefile_can_ask_python3_config(tmp_path):
    change = """
    said = subprocess.getoutput("python3-config --includes --extension-suffix")
    assert os.path.isfile(said.split()[0][2:] + "/Python.h") and ".cpython-312-" in said, said
    """
    build(plain(tmp_path / "source", change), *CPU)


def test_settings_with_a_byte_order_mark_and_an_old_metadata_version_are_kept(tmp_path):
    files = {"pyproject.toml": '\ufeff[build-system]\r\nrequires = ["setuptools<70"]\r\n'}
    built, _ = build(plain(tmp_path / "source", "", files), *CPU)
    text = zipfile.ZipFile(built).read("tiny-1.0+cpu.torch2.6.dist-info/METADATA")
    assert text.startswith(b"Metadata-Version: 2.1\n")


@pytest.mark.parametrize(("torch", "standard"), [("2.13", "201703"), ("2.16", "202002")])
def test_the_standard_is_raised_only_where_torchs_headers_refuse_it(tmp_path, torch, standard):
    change = """
    import torch
    module.sources, module.extra_compile_args = ["m.cpp"], ["-std=c++17"]
    module.include_dirs = [torch.__path__[0] + "/include"]
    """
    source = plain(
        tmp_path / "source", change, {"m.cpp": MODULE, "value.h": "#define VALUE __cplusplus"}
    )
    assert evaluate(build(source, *CPU, f"--torch={torch}")[0]) == standard
