"""The reference is what Bazel extracts from the rules today."""

from dev.reference import __main__ as reference


def test_the_reference_is_current():
    written = {path.name: path.read_text() for path in reference.FOLDER.iterdir()}
    assert written == reference.render(), "run `tools/command reference`"
