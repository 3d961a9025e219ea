"""The manual agrees with itself and with the code."""

import re

import pytest

from rules_torch import cli as command
from support import ROOT, manual


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)\)", (ROOT / "README.md").read_text()))
    assert listed == {page.name for page in ROOT.glob("docs/*.md")}


def test_links_lead_to_a_file_and_a_heading():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
    assert sum(len(manual.links(page)) for page in pages) > 100
    assert [(page.name, link) for page in pages for link in manual.broken_links(page)] == []


def test_a_broken_link_is_found(tmp_path):
    (tmp_path / "b.md").write_text("# `a_b`: It's C++\n## Twice\n## Twice\n```sh\n# Code\n```\n")
    good = ["b.md", "b.md#a_b-its-c", "b.md#twice-1", "#own", "https://example.com/#x"]
    bad = ["c.md", "b.md#code", "b.md#own", "#twice"]
    (tmp_path / "a.md").write_text("# Own\n" + " ".join(f"[a\nb]({link})" for link in good + bad))
    assert manual.broken_links(tmp_path / "a.md") == bad


@pytest.mark.parametrize("page", manual.PAGES, ids=lambda page: page.name)
def test_commands_and_configs_exist(page):
    text = page.read_text()
    commands = re.findall(r"(?m)(?:tools/command |(?:^|`)rules-torch |//tools:)([a-z_]+)", text)
    assert set(commands) <= command.commands().keys()
    rc = (ROOT / ".bazelrc").read_text() + (ROOT / "bazel/rules_torch.bazelrc").read_text()
    configs = re.findall(r"--config=([a-z][a-z0-9-]*)\b", text)
    assert {config for config in configs if f":{config} " not in rc} <= {"installed"}


def test_commands_are_read_from_shell_blocks_with_their_excuses(tmp_path):
    (tmp_path / "a.md").write_text(
        "```sh\n# Plain\na  # quick\n# its output\n\nb \\\n  c  # for sm90; takes hours\n"
        "cat > f <<END\nx\nEND\n```\n```toml\nd\n```\n```sh\n# Needs a GPU\ne\nf\n```\n"
    )
    assert manual.commands(tmp_path / "a.md") == [
        ("a", ""),
        ("b \\\n  c", "takes hours"),
        ("cat > f <<END\nx\nEND", ""),
        ("e", "needs a gpu"),
        ("f", "needs a gpu"),
    ]


@pytest.mark.parametrize("page", manual.PAGES, ids=lambda page: page.name)
def test_no_command_is_hidden_from_the_test_that_runs_them(page):
    others = "".join(text for language, text in manual.blocks(page) if language != "sh")
    assert (
        re.findall(r"(?m)^(?:\$ |rules-torch |tools/|bazel |pip |uv |python )(?!=).*", others) == []
    )


@pytest.mark.parametrize("page", manual.PAGES, ids=lambda page: page.name)
def test_commands_that_no_test_runs_have_options_that_exist(page):
    reference = (ROOT / "docs/reference/commands.md").read_text()
    rc = (ROOT / "bazel/rules_torch.bazelrc").read_text()
    ours = {"--config", *(f"--{name}" for name in re.findall(r"--flag_alias=(\w+)", rc))}
    for text, _ in (each for each in manual.commands(page) if each.excuse):
        for name, rest in re.findall(r"(?s)(?:rules-torch|tools/command) (?!bazel)(\w+)(.*)", text):
            section = reference.partition(f"\n## {name}\n")[2].partition("\n## ")[0]
            used = set(re.findall(r" (--[\w-]+)", rest.partition(" -- ")[0]))
            assert used - ours - set(re.findall(r"--[\w-]+", section)) == set(), text


def test_troubleshooting_quotes_messages_that_we_give():
    """Ours are in bold. The others are those of Bazel, the loader and CUDA."""
    quoted = re.findall(r"\*\*`(.+?)`\*\*", (ROOT / "docs/troubleshooting.md").read_text())
    files = [*ROOT.glob("bazel/**/*.bzl"), *ROOT.glob("tools/rules_torch/**/*.py")]
    source = "".join(path.read_text() for path in files)
    assert len(quoted) > 10
    assert [message for message in quoted if message not in source] == []
