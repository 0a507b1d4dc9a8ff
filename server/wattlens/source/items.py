"""A file as it is written, cut into declarations. No macro is expanded, so no compile flag can change it."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple

from wattlens.source import chunks
from wattlens.source.lexer import IDENTIFIER, TOKEN, blank_comments

Kind = Literal["macro", "function", "operator", "type", "variable"]

_DIRECTIVE = re.compile(r"^[ \t\f]*#[ \t]*(\w*)(.*)", re.MULTILINE)
_HEADER_NAME = re.compile(r'\s*(?:"([^"]+)"|<([^>]+)>)')
_ACCESS = re.compile(r"\b(?:public|protected|private)\s*:(?!:)")
_TEMPLATE_HEAD = re.compile(r"\btemplate\s*<(?:[^<>]|<[^<>]*>)*>")
_CLASS_HEAD = re.compile(
    r"\b(?:struct|class|union)\s+(?:[^:{}()=]|::)*?(\w+)\s*(?:final\s*)?(?::[^:].*)?\Z", re.S
)
_TAGS = ("struct", "class", "union", "enum")
_DEEPEST_CLASS = 8
KEYWORDS = frozenset(
    """alignas alignof auto bool break case catch char class const constexpr continue decltype default delete do
    double else enum explicit extern final float for friend goto if inline int long mutable new noexcept operator
    override register restrict return short signed sizeof static struct switch template this throw try typedef
    typename union unsigned using virtual void volatile while __attribute__ __restrict __restrict__""".split()  # noqa: SIM905
)


def words_of(tokens: Sequence[str]) -> frozenset[str]:
    return frozenset(filter(IDENTIFIER.fullmatch, set(tokens))) - KEYWORDS


@dataclass(frozen=True, eq=False)
class Item:
    """A macro, a function, a type without its methods, or any other declaration."""

    kind: Kind
    names: tuple[str, ...]
    """By which other code reaches it."""
    scope: tuple[str, ...]
    """The namespaces and classes around it."""
    conditions: tuple[str, ...]
    """The tokens of the `#if` lines around it."""
    tokens: tuple[str, ...]
    offsets: tuple[int, ...]
    """Of the tokens, from its start."""
    is_member: bool = False

    @cached_property
    def content(self) -> tuple[object, ...]:
        """Equal if only comments, spacing or its place differ."""
        return self.scope, self.conditions, self.tokens

    @property
    def length(self) -> int:
        return self.offsets[-1] + len(self.tokens[-1])

    @cached_property
    def head(self) -> tuple[str, ...]:
        return self.tokens[: self.tokens.index("{")] if "{" in self.tokens else self.tokens

    @cached_property
    def words(self) -> frozenset[str]:
        return words_of(self.tokens)

    @cached_property
    def surroundings(self) -> frozenset[str]:
        """The classes and macros that it rests on without naming them in its body."""
        qualifiers = (name for name, following in pairwise(self.head) if following == "::")
        return words_of((*self.scope, *self.conditions, *qualifiers))

    @cached_property
    def is_exported(self) -> bool:
        return self.kind not in ("macro", "type") and (self.is_member or "static" not in self.head)

    @cached_property
    def joined(self) -> str:
        """For searching with patterns."""
        return f" {' '.join(self.tokens)} "


class Stretch(NamedTuple):
    """Some tokens of a file."""

    index_of_item: int
    """In `WrittenFile.placed`."""
    tokens: range


class WrittenFile:
    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def _code(self) -> str:
        return blank_comments(self.text)[0]

    @cached_property
    def _directives(self) -> list[re.Match[str]]:
        return list(_DIRECTIVE.finditer(self._code))

    @property
    def includes(self) -> list[tuple[str, bool]]:
        """Each name, in whichever branch of an `#if`, and whether it is in quotes."""
        names = (_HEADER_NAME.match(one[2]) for one in self._directives if one[1].startswith("include"))
        return [(name[1] or name[2], bool(name[1])) for name in names if name]

    @cached_property
    def placed(self) -> list[tuple[int, Item]]:
        """All but the macros, with their offsets, in order. A class comes before its methods."""
        pieces, position, is_spare = [], 0, False
        for directive in self._directives:
            code = self._code[position : directive.start()]
            # Both branches of an `#if` may open the same block, and only one may count.
            is_dropped = is_spare and code.count("{") != code.count("}")
            pieces += [" " * len(code) if is_dropped else code, " " * len(directive[0])]
            position = directive.end()
            if directive[1].startswith(("if", "el", "endif")):
                is_spare = directive[1].startswith("el")
        return list(self._declarations("".join((*pieces, self._code[position:])), 0, (), 0))

    @cached_property
    def items(self) -> list[Item]:
        macros = (
            _item(one[0], "", (), self._conditions_at(one.start()), False)
            for one in self._directives
            if one[1] in ("define", "undef")
        )
        return [*macros, *(item for _, item in self.placed)]

    @cached_property
    def _starts(self) -> list[int]:
        return [start for start, _ in self.placed]

    def stretch(self, first: int, last: int) -> Stretch | None:
        """The tokens that start in a range of the text. None unless one declaration holds them all."""
        for index in reversed(range(bisect_right(self._starts, first))):
            start, item = self.placed[index]
            tokens = range(*(bisect_left(item.offsets, at - start) for at in (first, last)))
            if tokens and not self._code[start + item.length : last].strip():
                return Stretch(index, tokens)
            if not item.is_member:
                break
        return None

    def item_of(self, stretch: Stretch) -> Item:
        return self.placed[stretch.index_of_item][1]

    def offset_of(self, stretch: Stretch) -> int:
        start, item = self.placed[stretch.index_of_item]
        return start + item.offsets[stretch.tokens.start]

    def tokens_between(self, first: int, last: int) -> Iterator[re.Match[str]]:
        return TOKEN.finditer(self._code, first, last)

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.text.split("\n"))]

    def line_of(self, offset: int) -> int:
        return bisect_right(self.line_starts, offset)

    def _declarations(
        self, plain: str, base: int, scope: tuple[str, ...], depth: int
    ) -> Iterator[tuple[int, Item]]:
        """`plain` is the stretch from `base` on, without directives."""
        for chunk in chunks.split(plain):
            start, inside = base + chunk.start, (*scope, *chunk.namespace)
            text = self._code[start : start + len(chunk.text)]
            head, brace, body = chunk.text.partition("{")
            members: list[tuple[int, Item]] = []
            owner = _CLASS_HEAD.search(_TEMPLATE_HEAD.sub("", head)) if "(" in body else None
            if owner and "(" not in head and depth < _DEEPEST_CLASS:
                body = _ACCESS.sub(lambda label: " " * len(label[0]), body[: max(0, body.rfind("}"))])
                within = self._declarations(body, start + len(head + brace), (*inside, owner[1]), depth + 1)
                members = [one for one in within if one[1].kind in ("function", "operator")]
                for at, member in members:
                    first = at - start
                    text = text[:first] + " " * member.length + text[first + member.length :]
            item = _item(text, head + brace, inside, self._conditions_at(start), depth > 0)
            if item.tokens:
                yield start, item
            yield from members

    @cached_property
    def _conditions(self) -> tuple[list[int], list[tuple[str, ...]]]:
        offsets: list[int] = [0]
        states: list[tuple[str, ...]] = [()]
        open_ones: list[tuple[str, ...]] = []
        for directive in self._directives:
            name = directive[1]
            if name.startswith("if"):
                open_ones.append(tuple(TOKEN.findall(directive[0])))
            elif name.startswith("el") and open_ones:
                open_ones[-1] += tuple(TOKEN.findall(directive[0]))
            elif name == "endif" and open_ones:
                open_ones.pop()
            else:
                continue
            offsets.append(directive.end())
            states.append(tuple(token for condition in open_ones for token in condition))
        return offsets, states

    def _conditions_at(self, offset: int) -> tuple[str, ...]:
        offsets, states = self._conditions
        return states[bisect_right(offsets, offset) - 1]


@lru_cache(maxsize=8192)
def _item(text: str, head: str, scope: tuple[str, ...], conditions: tuple[str, ...], is_member: bool) -> Item:
    """`head` runs up to and including the first brace, without directives. A macro has none."""
    matches = list(TOKEN.finditer(text))
    tokens = tuple(match[0] for match in matches)
    offsets = tuple(match.start() for match in matches)
    if not head:
        return Item("macro", tokens[2:3], scope, conditions, tokens, offsets)
    kind, names = _declared(TOKEN.findall(_TEMPLATE_HEAD.sub("", head)), tokens, scope)
    return Item(kind, tuple(names), scope, conditions, tokens, offsets, is_member)


def _declared(head: list[str], tokens: Sequence[str], scope: tuple[str, ...]) -> tuple[Kind, list[str]]:
    if "operator" in head:
        # It is used without being named, so the types that it takes stand for it.
        typed = (name for name, following in pairwise(head) if following not in (",", ")"))
        return "operator", sorted(words_of((*scope[-1:], *typed)))
    is_type = "typedef" in head or "using" in head
    called = _called(head)
    if called and not is_type:
        # What a macro defines is most likely named by one of its arguments.
        made = sorted(words_of(head)) if any(name.isupper() for name in called) else []
        # A range-based `for` calls these without naming them.
        implied = scope[-1:] if called[-1] in ("begin", "end") else ()
        return "function", list(dict.fromkeys((*called, *made, *implied)))
    is_type |= head[-1:] == ["{"] and "=" not in head and any(tag in head for tag in _TAGS)
    return "type" if is_type else "variable", list(dict.fromkeys(_declarators(tokens)))


def _called(head: list[str]) -> list[str]:
    """The names that parameters follow, up to any initialiser."""
    found: list[str] = []
    depth = 0
    for token, following, third in zip(head, head[1:], (*head[2:], ""), strict=False):
        depth += (token in ("(", "[")) - (token in (")", "]"))
        if depth == 0 and (token == "=" or (token == ":" and found)):
            break
        if depth == 0 and following == "(" and third != "*" and words_of([token]):
            found.append(token)
    return found


def _declarators(tokens: Sequence[str]) -> Iterator[str]:
    """Tags, enumerators, and the names of variables and typedefs."""
    depth, enum_depth, in_initialiser = 0, -1, False
    for before, token, following in zip(("", *tokens), tokens, (*tokens[1:], ""), strict=False):
        if token in ("{", "(", "["):
            depth += 1
        elif token in ("}", ")", "]"):
            depth -= 1
            enum_depth = -1 if depth < enum_depth else enum_depth
        elif token == "enum":
            enum_depth = depth + 1
        elif token in ("=", ",", ";") and depth == 0:
            in_initialiser = token == "="
        elif not in_initialiser and token not in KEYWORDS and IDENTIFIER.fullmatch(token):
            is_tag = before in _TAGS and following in ("{", ":", "final", "<")
            is_enumerator = depth == enum_depth and before in ("{", ",")
            is_declared = depth == 0 and following in (";", ",", "=", "[", "(", "{", "__attribute__")
            is_pointer = depth == 1 and before == "*" and following in (")", "[")
            if is_tag or is_enumerator or is_declared or is_pointer:
                yield token
