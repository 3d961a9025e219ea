"""The docs agree with the code."""

import re

import pytest

from rules_torch import cli as command
from support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)\)", PAGES[0].read_text()))
    assert listed == {page.name for page in PAGES[1:]}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_commands_and_configs_exist(page):
    text = page.read_text()
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []
    commands = re.findall(r"(?m)(?:tools/command |(?:^|`)rules-torch |//tools:)([a-z_]+)", text)
    assert set(commands) <= command.commands().keys()
    rc = (ROOT / ".bazelrc").read_text() + (ROOT / "bazel/rules_torch.bazelrc").read_text()
    configs = re.findall(r"--config=([a-z][a-z0-9-]*)\b", text)
    assert {config for config in configs if f":{config} " not in rc} <= {"cu129", "installed"}
