"""Every relative link in the manual leads to a file, and to a heading that it has."""

import re
from collections import Counter
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]


def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def anchors_of(page):
    """As GitHub and VS Code name them."""
    tokens, seen, anchors = tokens_of(page), Counter(), set()
    for opening, inline in pairwise(tokens):
        if opening.type == "heading_open":
            words = "".join(one.content for one in inline.children if one.type in ("text", "code_inline"))
            name = re.sub(r"[^\w\- ]", "", words.lower()).replace(" ", "-")
            anchors.add(f"{name}-{seen[name]}" if seen[name] else name)
            seen[name] += 1
    return anchors


def links_in(page):
    inlines = (child for token in tokens_of(page) for child in token.children or ())
    targets = (one.attrGet("href") or one.attrGet("src") for one in inlines)
    return [target for target in targets if target and not urlsplit(target).scheme]


def broken_links(pages):
    anchors, broken = {}, []
    for page in pages:
        for link in links_in(page):
            name, _, anchor = map(unquote, link.partition("#"))
            target = (page.parent / name).resolve() if name else page
            if anchor and target.is_file() and target not in anchors:
                anchors[target] = anchors_of(target)
            if not target.exists() or (anchor and anchor not in anchors.get(target, ())):
                broken.append(f"{page.name}: {link}")
    return broken


def test_every_link_resolves():
    assert broken_links([ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("models/**/*.md")]) == []


def test_a_broken_link_is_found(tmp_path):
    (tmp_path / "a.md").write_text(
        "# The `x` loop's cost\n# Twice\n# Twice\n\n```\n# code\n[no link](c.md)\n```\n\n"
        "[1](#the-x-loops-cost) [2](a.md#twice-1) [3](#code) ![4](b.png)\n\n| t |\n|---|\n| [5](b.md#twice) |\n"
    )
    assert broken_links([tmp_path / "a.md"]) == ["a.md: #code", "a.md: b.png", "a.md: b.md#twice"]
