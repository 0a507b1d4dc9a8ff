"""The parameters and local variables that a stretch of a function uses, from its tokens as written."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from wattlens.source.items import Item, words_of
from wattlens.source.lexer import IDENTIFIER

Declarations = dict[str, tuple[str, ...]]
"""By name: the type, then the declarator with its initialiser, then the statements that assign to it."""

_STATEMENT_WORDS = ("return", "else", "goto", "case", "delete", "throw", "do", "new")
_ASSIGNS = re.compile(r"(?:[-+*/%&|^]|<<|>>)?=|\+\+|--")
_AFTER_NAME = ("", "=", "[", "(", "{", ")")


@lru_cache(maxsize=4096)
def declarations_used(function: Item, stretch: range) -> Declarations:
    """Those that the stretch names, and those that they name in turn."""
    visible: Declarations = {}
    for statement in _statements_in_scope(function, stretch.start):
        declared = dict(_declared(statement))
        visible.update(declared)
        for name in () if declared else _assigned(statement):
            if name in visible:
                visible[name] += tuple(statement)
    used: Declarations = {}
    pending = set(function.tokens[stretch.start : stretch.stop])
    while names := (pending & visible.keys()) - used.keys():
        used.update({name: visible[name] for name in names})
        pending = {token for name in names for token in visible[name]}
    return dict(sorted(used.items()))


def _statements_in_scope(function: Item, end: int) -> Iterator[Sequence[str]]:
    """Each parameter, and each statement before `end` that is not in a block that has ended."""
    head, tokens = function.head, function.tokens
    if "(" in head and ")" in head:
        yield from _split(head[head.index("(") + 1 : len(head) - 1 - head[::-1].index(")")], in_types=True)
    blocks: list[list[Sequence[str]]] = [[]]
    start, depth = len(head) + 1, 0
    opened: list[tuple[int, int]] = []
    for at in range(start, end):
        token = tokens[at]
        if token == "{":
            blocks.append([])
            opened.append((start, depth))
            start, depth = at + 1, 0
        elif token == "}" and opened:
            blocks.pop()
            start, depth = opened.pop()
            # The braces of an initialiser or a lambda are part of their statement.
            start = start if depth or tokens[at + 1] in (";", ",", "(") else at + 1
        elif token in ("(", ")"):
            depth = depth + 1 if token == "(" else max(0, depth - 1)
        elif token == ";" and depth == 0:
            blocks[-1].append(tokens[start:at])
            start = at + 1
    for block in blocks:
        yield from block


def _assigned(statement: Sequence[str]) -> list[str]:
    """The variables that it sets as a whole. An earlier loop's counters and sums say nothing of this one."""
    if statement and statement[0] in ("for", "while", "do"):
        return []
    neighbours = zip(("", *statement), statement, statement[1:], strict=False)
    return [
        name
        for before, name, after in neighbours
        if _ASSIGNS.fullmatch(after) and before not in (".", "->", "*")
    ]


def _split(tokens: Sequence[str], in_types: bool = False) -> Iterator[Sequence[str]]:
    """At the commas outside any brackets. In types, `<` is a bracket too."""
    start = depth = angles = 0
    is_type = True
    for at, token in enumerate(tokens):
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if depth == 0 and is_type:
            angles += (token == "<") - (len(token) if token in (">", ">>", ">>>") else 0)
            is_type = token != "="
        if token == "," and depth == 0 and angles <= 0:
            yield tokens[start:at]
            start, is_type = at + 1, in_types
    yield tokens[start:]


def _declared(statement: Sequence[str]) -> Iterator[tuple[str, tuple[str, ...]]]:
    if not statement or statement[0] in _STATEMENT_WORDS or not IDENTIFIER.fullmatch(statement[0]):
        return
    first, *others = _split(statement)
    at = _name_in(first)
    if not at or first[at - 1] == "::":
        return
    type_ = tuple(first[:at])
    while type_ and type_[-1] in ("*", "&", "&&", "("):
        type_ = type_[:-1]
    yield first[at], tuple(first)
    for other in others:
        if (at := _name_in(other)) is not None:
            yield other[at], (*type_, *other)


def _name_in(declarator: Sequence[str]) -> int | None:
    """None as soon as it reads like an expression."""
    angles = 0
    for at, (token, following) in enumerate(zip(declarator, (*declarator[1:], ""), strict=False)):
        angles += (token == "<") - (len(token) if token in (">", ">>", ">>>") else 0)
        if angles or token in (">", ">>", ">>>", "::", "*", "&", "&&") or (token, following) == ("(", "*"):
            continue
        if not IDENTIFIER.fullmatch(token):
            return None
        opens_a_pointer = tuple(declarator[at + 1 : at + 3]) == ("(", "*") and at == 0
        if following in _AFTER_NAME and words_of([token]) and not opens_a_pointer:
            return at
    return None
