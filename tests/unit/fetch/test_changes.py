"""Which files of a user's tree differ from the pinned ones."""

from rules_torch.pins.fetch import edited_sources


def test_new_and_edited_sources_are_found_behind_links(tmp_path):
    trees = {
        "pinned": {"same.cpp": "a", "edited.cu": "a", "gone.c": "a", "header.h": "a"},
        "own": {"same.cpp": "a", "edited.cu": "b", "new.cc": "a", "header.h": "b"},
    }
    for tree, files in trees.items():
        (tmp_path / tree / "src").mkdir(parents=True)
        for name, text in files.items():
            (tmp_path / tree / "src" / name).write_text(text)
    (tmp_path / "own/src/up").symlink_to("..")
    (tmp_path / "own/src/dangling.c").symlink_to("nowhere")
    (tmp_path / "repository").mkdir()
    (tmp_path / "repository/src").symlink_to(tmp_path / "own/src")

    found = edited_sources.survey(tmp_path / "repository", tmp_path / "pinned")
    assert found.changed == ["src/dangling.c", "src/edited.cu", "src/new.cc"]
    assert found.sources == [*found.changed, "src/same.cpp"]
    assert found.folders == [".", "src"]
