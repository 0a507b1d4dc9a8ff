"""The syntax tree of the user's part of a preprocessed file, and the way to print it with changes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Literal

from tree_sitter import Node

from wattlens.source.lexer import CHARACTER, STRING
from wattlens.source.outline import declared_name, parse
from wattlens_trainer.profile.probes.preprocessed import Preprocessed

_DECLARING = frozenset(
    {
        "declaration",
        "field_declaration",
        "function_definition",
        "parameter_declaration",
        "optional_parameter_declaration",
        "for_range_loop",
    }
)
_CAST_OR_OPERAND = re.compile(
    rf"{STRING}|{CHARACTER}|(?:\breturn|[^\w\s>\]])\s*\(\s*(?P<name>[A-Za-z_]\w*)\s*\)(?=\s*[-+*&(])"
)
_ATTRIBUTE = re.compile(
    rf"{STRING}|{CHARACTER}|\b__attribute__\s*\(\((?P<list>(?:[^()]|\((?:[^()]|\([^()]*\))*\))*)\)\)"
)
_KEYWORD = re.compile(r"void|char|short|int|long|float|double|signed|unsigned|bool|_Bool|this")


def walk(root: Node) -> Iterator[Node]:
    """In source order."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(node.named_children)


def part(node: Node, field: str) -> Node:
    found = node.child_by_field_name(field)
    assert found is not None
    return found


def unwrapped(node: Node) -> Node:
    while node.type == "parenthesized_expression" and node.named_child_count == 1:
        node = node.named_children[0]
    return node


def operator_of(node: Node) -> str:
    found = node.child_by_field_name("operator")
    return found.type if found else ""


def declarations_in(root: Node) -> Iterator[tuple[Node, Node, Node]]:
    """Each declaration, with each of its declarators and that one's name."""
    for node in walk(root):
        if node.type in _DECLARING:
            for declarator in node.children_by_field_name("declarator"):
                if name := declared_name(declarator)[0]:
                    yield node, declarator, name


def _without_attributes(code: str) -> str:
    """The grammar knows only some of the places where GCC allows them."""
    return _ATTRIBUTE.sub(lambda match: re.sub(r"\S", " ", match[0]) if match["list"] else match[0], code)


class Syntax:
    def __init__(self, source: Preprocessed, language: Literal["c", "cpp"]) -> None:
        self.source, self.is_cpp = source, language == "cpp"
        code = _without_attributes(source.own)
        self.root = parse(self._disambiguated(code, parse(code, language)), language)

    def _disambiguated(self, code: str, first_reading: Node) -> str:
        """The grammar cannot tell `(a) * b` from `(T) *p`. A value's name becomes digits, and a cast a `~`."""
        values = {self.plain(name) for _, _, name in declarations_in(first_reading)}
        values |= {self.plain(part(one, "name")) for one in walk(first_reading) if one.type == "enumerator"}
        letters = list(code)
        position = 0
        while match := _CAST_OR_OPERAND.search(code, position):
            name, position = match["name"], match.end()
            if name and not _KEYWORD.fullmatch(name):
                start, end = match.span("name")
                opening = code.rindex("(", 0, start)
                follows_a_call = code[match.start()] == ")"
                if name in values:
                    letters[start:end] = "1" * len(name)
                elif not follows_a_call:
                    letters[opening : match.end()] = "~".ljust(match.end() - opening)
                position -= 1
        return "".join(letters)

    def plain(self, node: Node) -> str:
        """Its text on one line, fit to be repeated elsewhere."""
        text = self.source.own[node.start_byte : node.end_byte]
        return re.sub(r"\s*\n\s*", " ", text) if "\n" in text else text

    def key(self, node: Node) -> str:
        """Equal for two expressions that are spelled alike."""
        return "".join(self.plain(unwrapped(node)).split())

    def name(self, node: Node) -> str | None:
        """If it is a plain name."""
        text = self.plain(node) if node.type in ("identifier", "number_literal") else ""
        return text if text.isidentifier() else None

    def names_in(self, root: Node) -> set[str]:
        return {name for node in walk(root) if (name := self.name(node))}

    def is_cast(self, node: Node) -> bool:
        is_disguised = node.type == "unary_expression" and self.source.own[node.start_byte] == "("
        return is_disguised or node.type == "cast_expression"

    def text(self, node: Node, changes: Iterable[tuple[Node, str]] = ()) -> str:
        """As the compiler printed it, line markers included, with some parts replaced."""
        pieces, position = [], node.start_byte
        for inner, text in sorted(changes, key=lambda change: change[0].start_byte):
            pieces += [self.source.text[position : inner.start_byte], text]
            position = inner.end_byte
        return "".join([*pieces, self.source.text[position : node.end_byte]])
