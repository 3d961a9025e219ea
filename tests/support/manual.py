"""Reads the manual's pages."""

import re
from typing import NamedTuple

from support import ROOT

# Those that people write, and that describe today's product.
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]

_BLOCK = re.compile(r"(?ms)^ *```(\w*)\n(.*?)^ *```$")
# A line, with those that a backslash or a here-document adds.
_COMMAND = re.compile(r"(?m)^ *(?![ #\n])(?:.*<<-?'?(\w+)(?s:.*?)\n *\1$|(?:.*\\\n)*.*)")
_EXCUSE = re.compile(r"(?im)(?:^| )# (?:.*\W)?(takes hours|needs .+)$")


class Command(NamedTuple):
    """`excuse` says why no test can run it: "takes hours", "needs a GPU" or the like."""

    text: str
    excuse: str


def blocks(page):
    """The language and the text of each code block."""
    return _BLOCK.findall(page.read_text())


def commands(page):
    """Those of its `sh` blocks. An excuse ends a command's line, or is a block's first line."""
    found = []
    for block in (text for language, text in blocks(page) if language == "sh"):
        for match in _COMMAND.finditer(block):
            excuse = _EXCUSE.match(block.lstrip()) or _EXCUSE.search(match[0])
            text = re.sub(r" +# .*$", "", match[0].strip())
            found += [Command(text, excuse[1].lower() if excuse else "")] * bool(text)
    return found


def _prose(page):
    return _BLOCK.sub("", page.read_text())


def links(page):
    return re.findall(r"\]\((?!https?:)([^)]+)\)", _prose(page))


def _anchors(page):
    """As GitHub makes them from the headings."""
    titles = re.findall(r"(?m)^#+ (.*)", _prose(page))
    names = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
    return {
        f"{name}-{earlier}" if (earlier := names[:place].count(name)) else name
        for place, name in enumerate(names)
    }


def broken_links(page):
    def resolves(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in _anchors(target))

    return [link for link in links(page) if not resolves(link)]
