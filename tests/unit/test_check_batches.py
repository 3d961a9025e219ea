"""What counts as a difference between a batch and its files."""

import pytest

from rules_torch.commands.check_batches import differences, ptx
from rules_torch.commands.check_batches.objects import Definition, comparable

FMT = "_ZN3fmt3v116detail5writeEv"


def defines(name, content, *targets):
    return {name: [(name, Definition(content, tuple(enumerate(targets))))]}


@pytest.mark.parametrize(
    ("name", "in_batch", "differs"),
    [
        ("_Z1fv", (b"code", "g"), False),
        ("_Z1fv", (b"other registers", "g"), True),
        ("_Z1fv", (b"code", "h"), True),
        (FMT, (b"other registers", "g"), False),
        (FMT, (b"code", "h"), True),
        ("_ZTSZ4initEUlvE_", (b"another counter", "g"), False),
        ("_Z5printN3fmt6bufferE", (b"other registers", "g"), True),
    ],
)
def test_only_fmt_and_the_names_of_types_may_have_other_bytes(name, in_batch, differs):
    members = {"a.cpp": {}, "b.cpp": defines(name, b"code", "g")}
    found = list(differences.find(defines(name, *in_batch), members))
    assert found == [differences.Difference("b.cpp", [name], ["a.cpp"])] * differs


@pytest.mark.parametrize(
    ("one", "other", "are_equal"),
    [
        ("_ZZ1fvE6once_9", "_ZZ1fvE7once_10", True),
        ("_ZGVZ1fvE6once_2", "_ZGVZ1fvE6once_4", True),
        ("_ZZ2f1vE6once_2", "_ZZ2f2vE6once_2", False),
        ("_ZZ1fvE6once_2", "_ZZ1fvE6else_2", False),
        ("_ZN1n6once_2E", "_ZN1n6once_4E", False),
    ],
)
def test_only_the_counter_of_a_functions_variable_is_left_out(one, other, are_equal):
    assert (comparable(one, False) == comparable(other, False)) == are_equal


@pytest.mark.parametrize("name", ["$str", "_Z1kv"])
def test_a_kernels_strings_are_compared_without_their_numbers(tmp_path, name):
    def read(number, text):
        path = tmp_path / "k.ptx"
        path.write_text(
            f".global .align 1 .b8 {name}${number}[2] = {{{ord(text)}, 0}};\n"
            f".visible .entry _Z1kv()\n{{\n mov.u64 %rd1, {name}${number};\n}}\n"
        )
        return ptx.read(path)

    alone = {"a.cu": {}, "b.cu": read(9, "x")}
    assert not list(differences.find(read(10, "x"), alone))
    assert [each.symbols for each in differences.find(read(10, "y"), alone)] == [[f"{name}$9"]]
