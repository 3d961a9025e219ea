"""Reads the manual's pages."""

import re

from support import ROOT

# Those that people write, and that describe today's product.
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]

_BLOCK = re.compile(r"(?ms)^ *```(\w*)\n(.*?)^ *```$")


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
