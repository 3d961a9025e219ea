"""What the pinned compilers make of some files does not depend on the files' ages."""

import os
import subprocess

import pytest

from rules_torch.errors import Error
from rules_torch.pins import lock
from rules_torch.pins.fetch import file_ages
from support.packages import tree

ONCE = '#pragma once\n#include "part.h"\n'


@pytest.fixture(params=["gcc-11", "gcc-14-aarch64", "gcc-14-windows"])
def preprocess(request, tmp_path):
    driver = tree(request.param) / f"bin/{lock.named(request.param).facts['triple']}-gcc"

    def run(language, text):
        (tmp_path / "main").write_text(text)
        os.utime(tmp_path / "main", (1500, 1500))
        command = [driver, "-E", "-P", "-nostdinc", "-Werror", "-x", language, "main"]
        return subprocess.check_output(command, cwd=tmp_path, text=True).split()

    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "part.h").write_text(f"from_{folder}\n")
    (tmp_path / "a/all.h").write_text(ONCE)
    os.utime(tmp_path / "a/all.h", (1000, 1000))
    return run


@pytest.mark.parametrize("language", ["c", "c++"])
def test_content_alone_decides_whether_two_headers_are_one(preprocess, tmp_path, language):
    both = '#include "a/all.h"\n#include "b/all.h"\n'
    first, second = tmp_path / "a/all.h", tmp_path / "b/all.h"
    for link in (second.hardlink_to, second.symlink_to):
        link(first)
        assert preprocess(language, both) == ["from_a"]
        second.unlink()
    other = ONCE.replace("#include ", "#include\t")
    for text, expected in [(ONCE, ["from_a"]), (other, ["from_a", "from_b"])]:
        for age in (1000, 2000):
            second.write_text(text)
            os.utime(second, (age, age))
            assert preprocess(language, both) == expected


def test_no_file_is_newer_than_another(preprocess):
    assert preprocess("c", '#pragma GCC dependency "a/part.h"\nbuilt\n') == ["built"]


def test_an_unknown_compiler_is_refused_and_left_whole(tmp_path):
    (tmp_path / "cc1").write_bytes(b"other code")
    with pytest.raises(Error, match="0 times, not once"):
        file_ages.ignore(tmp_path / "cc1")
    assert (tmp_path / "cc1").read_bytes() == b"other code"
