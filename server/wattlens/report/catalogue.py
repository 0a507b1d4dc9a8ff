"""What each diagnostic's code means. The texts live in docs/codes.md, which is installed with the package."""

import re
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from wattlens.shipped import DOCS_DIR

PAGE = DOCS_DIR / "codes.md"

_ENTRY = re.compile(r"^### ([a-z0-9-]+)\n(.*?)(?=^##+ |\Z)", re.MULTILINE | re.DOTALL)


class Entry(NamedTuple):
    line: int
    """Of its heading, from 1."""
    markdown: str


@cache
def entries() -> Mapping[str, Entry]:
    text = PAGE.read_text(encoding="utf-8")
    return {
        match[1]: Entry(text.count("\n", 0, match.start()) + 1, match[2].strip())
        for match in _ENTRY.finditer(text)
    }


@cache
def link(code: str) -> str:
    """An editor opens the page as text, where it knows lines but no anchors."""
    entry = entries().get(code)
    return f"{PAGE.as_uri()}#L{entry.line if entry else 1}"
