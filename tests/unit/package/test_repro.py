"""Finding where two builds start to differ."""

from rules_torch.commands.repro.compare import differences
from rules_torch.formats.execution_log import FileSet, Spawn


def chain(source="1", header="1", program="1", flag="-O2"):
    return [
        Spawn("Generate", "//:h", {"a.h": header}, FileSet({"a.in": source}), (flag,)),
        Spawn("Link", "//:a", {"a": program}, FileSet({"a.h": header})),
    ]


def causes(first, second):
    return [f"{each.spawn.mnemonic} {each.cause}" for each in differences(first, second)]


def test_equal_builds():
    assert causes(chain(), chain()[::-1]) == []


def test_only_the_first_of_a_chain_is_named():
    second = chain(header="2", program="2")
    assert causes(chain(), second) == ["Generate wrote a different a.h from equal inputs"]


def test_the_cause_is_told():
    assert causes(chain(), chain("2", "2")) == ["Generate was given a different a.in"]
    assert causes(chain(), chain(header="2", flag="-O3")) == [
        "Generate had a different command line: - -O2 + -O3"
    ]
    assert causes(chain()[:1], chain()) == ["Link ran only in the second build"]
