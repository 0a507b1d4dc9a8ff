"""Blanks out the long lists of literals in which programs keep images and weights.

Their syntax tree would take 300 bytes for each character, and no verdict rests on an array's values.
"""

from __future__ import annotations

import re
from itertools import accumulate

from wattlens.source.lexer import CHARACTER, STRING

_LONG = 20_000
_START = re.compile(r"(?:\]|\barray\s*<[^;{}]{1,200}>\s*\w+)\s*(?:=\s*)?\{")
_LITERAL = re.compile(f"{STRING}|{CHARACTER}")
_NO_DATA = re.compile(r"[^\w\s.,+\-{}]|\b[^\W\d](?<!\.[eEfF])")
_BRACE = re.compile(r"[{}]")


def without_data(text: str) -> str:
    """At the same length. `{1, 2, ... 9}` becomes `{[8]=0    }`, which gives the array the same length."""
    if len(text) < _LONG:
        return text
    parts: list[str] = []
    position = 0
    code = _LITERAL.sub(lambda literal: "0".ljust(len(literal[0])), text)
    for start in _START.finditer(code):
        stop = _NO_DATA.search(code, start.end())
        items = code[start.end() : stop.start() if stop else len(code)]
        if len(items) > _LONG and (end := _closing(items)) > _LONG:
            count = items.count(",", 0, end) + (not items[:end].rstrip().endswith(","))
            # Where commas do not count its elements, two designators leave the length open.
            is_flat = "{" not in items[:end] and '"' not in text[start.end() : start.end() + end]
            parts += (
                text[position : start.end()],
                (f"[{count - 1}]=0" if is_flat else "[0]=0,[1]=0").ljust(end),
            )
            position = start.end() + end
    return "".join((*parts, text[position:]))


def _closing(items: str) -> int:
    """The offset of the brace that ends the list, or 0."""
    depths = accumulate(1 if brace == "{" else -1 for brace in _BRACE.findall(items))
    return next(
        (brace.start() for brace, depth in zip(_BRACE.finditer(items), depths, strict=True) if depth < 0), 0
    )
