"""What counts as a difference between a batch and its files."""

import pytest
from rules_torch.commands.check_batches import judge
from rules_torch.commands.check_batches.objects import Definition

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
