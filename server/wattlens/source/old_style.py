"""Rewrites the heads of pre-standard C functions, which the grammar reads only in part."""

from __future__ import annotations

import re

from wattlens.source.chunks import Chunk
from wattlens.source.lexer import IDENTIFIER

_HEAD = re.compile(r"([\w\s*]{0,200}?)\b(\w+)\s*\(((?:\s*\w+\s*,)*\s*\w*\s*)\)\s*((?:[^;{}=]+;\s*)*)(?=\{)")
_TOP_LEVEL_COMMA = re.compile(r",(?![^()]*\))")
_NO_TYPE = ("static", "extern", "inline", "register")


def modernised(chunk: Chunk) -> Chunk:
    """`f(a, n) float *a; {` becomes `int f(float *a, int n) {`. The body stays at the same offsets."""
    head = _HEAD.match(chunk.text) if chunk.text.endswith("}") else None
    if head is None:
        return chunk
    returns, name, listed, declarations = head.groups()
    names = [word for word in IDENTIFIER.findall(listed) if word != "void"]
    has_type = any(word not in _NO_TYPE for word in IDENTIFIER.findall(returns))
    if has_type and not names:
        return chunk
    declared = {}
    for declaration in filter(str.strip, declarations.split(";")):
        first, *others = _TOP_LEVEL_COMMA.split(declaration)
        base = re.split(rf"[*(]|\b(?:{'|'.join(names)})\b", first, maxsplit=1)[0]
        typed = base if any(word not in _NO_TYPE for word in base.split()) else "int "
        for declarator in (first[len(base) :], *others):
            declared.update(dict.fromkeys(IDENTIFIER.findall(declarator)[:1], typed + declarator))
    parameters = ", ".join(" ".join(declared.get(word, f"int {word}").split()) for word in names)
    returns = returns if has_type else f"{returns.rstrip('* ')} int {'*' * returns.count('*')}"
    rewritten = f"{returns}{name}({parameters})".lstrip().ljust(head.end())
    return chunk._replace(
        start=chunk.start + head.end() - len(rewritten), text=rewritten + chunk.text[head.end() :]
    )
