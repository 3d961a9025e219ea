"""What counts as a difference between a batch and its files."""

import pytest
from rules_torch.commands.check_batches import judge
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
        ("_Z5printN3fmt6bufferE", (b"other registers", "g"), True),
    ],
)
def test_only_the_functions_of_fmt_may_have_other_bytes(name, in_batch, differs):
    members = {"a.cpp": {}, "b.cpp": defines(name, b"code", "g")}
    found = list(judge.differences(defines(name, *in_batch), members))
    assert found == [judge.Difference("b.cpp", [name], ["a.cpp"])] * differs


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
