"""Parses one chunk, and lists what it declares without working out any type."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from typing import Literal, NamedTuple

import tree_sitter
from tree_sitter import Node

from wattlens.ir.nodes import Span
from wattlens.source.data_tables import without_data
from wattlens.source.languages import Language
from wattlens.source.lexer import IDENTIFIER
from wattlens.source.limits import DECLARATION_CHARACTERS, LOOP_DEPTH, SYNTAX_DEPTH, is_too_large

LOOP_NODES = frozenset({"for_statement", "while_statement", "do_statement", "for_range_loop"})
CLASS_NODES = frozenset({"struct_specifier", "class_specifier", "union_specifier"})
NAME_NODES = frozenset(
    {
        "identifier",
        "field_identifier",
        "type_identifier",
        "primitive_type",
        "qualified_identifier",
        "operator_name",
        "operator_cast",
        "destructor_name",
        "template_function",
        "template_method",
        "structured_binding_declarator",
    }
)
_LOOP_WORD = re.compile(r"\b(?:for|while)\b")
_NEVER_REPEATS = re.compile(r"\(\s*(?:0|false)\s*\)")
_KERNEL_WORD = re.compile(r"\b(?:__global__|__device__)\b")
# The grammar cannot read the stars of `new float*[n]`; lowering counts them in the text.
_NEW_POINTERS = re.compile(r"\bnew\s+[\w:\s]+\*[*\s]*\[")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")

Kind = Literal["variable", "function", "typedef", "struct", "enum", "enumerator"]


class LimitError(Exception):
    def __init__(self, code: str, reason: str, offset: int = 0) -> None:
        self.code, self.reason, self.offset = code, reason, offset


@cache
def _grammar(language: Language) -> tree_sitter.Language:
    grammar = import_module(f"tree_sitter_{'c' if language == 'opencl' else language}")
    return tree_sitter.Language(grammar.language())


def parse(text: str, language: Language) -> Node:
    """Each character becomes one byte, so that a node's offsets index `text`."""
    text = text if text.isascii() else _NOT_ASCII.sub("x", text)
    if "new" in text:
        text = _NEW_POINTERS.sub(lambda match: match[0].replace("*", " "), text)
    # A parser is cheap to make, and threads cannot share one.
    return tree_sitter.Parser(_grammar(language)).parse(text.encode()).root_node


def _require_shallow(root: Node, text: str) -> None:
    """Operators and statements nest without brackets too. Only large nodes can hold a deep one."""
    if root.descendant_count <= SYNTAX_DEPTH and text.count("for") + text.count("while") <= LOOP_DEPTH:
        return
    pending = [(root, 0, 0)]
    while pending:
        node, depth, loops = pending.pop()
        loops += node.type in LOOP_NODES
        if depth > SYNTAX_DEPTH:
            raise LimitError(
                "nesting-limit", f"its syntax is nested more than {SYNTAX_DEPTH:,} deep", node.start_byte
            )
        if loops > LOOP_DEPTH:
            raise LimitError(
                "nesting-limit", f"loops are nested more than {LOOP_DEPTH} deep", node.start_byte
            )
        # A loop has at least four nodes of its own.
        harmless = min(SYNTAX_DEPTH - depth, 4 * (LOOP_DEPTH - loops))
        cursor = node.walk()
        has_child = node.descendant_count > harmless and cursor.goto_first_child()
        while has_child:
            if (child := cursor.node) and child.descendant_count >= harmless:
                pending.append((child, depth + 1, loops))
            has_child = cursor.goto_next_sibling()


@dataclass(eq=False)
class Entry:
    name: str
    kind: Kind
    node: Node
    declarator: Node | None
    outline: Outline
    namespace: tuple[str, ...]
    """Enclosing classes count as namespaces."""
    template: Node | None = None
    """Its own template parameters; a method defined outside its class has the class's here."""
    in_class: bool = False

    @property
    def body(self) -> Node | None:
        return self.node.child_by_field_name("body")

    @cached_property
    def interface(self) -> tuple[tuple[str, ...], str]:
        return self.namespace, self.outline.source(self.declarator or self.node)


class LoopSite(NamedTuple):
    span: Span
    header_end: int
    depth: int


class Outline:
    def __init__(
        self, text: str, namespace: tuple[str, ...], unclosed: int, language: Language, modelled: bool = False
    ) -> None:
        self.modelled = modelled
        """It comes from `library_types`, not from the user."""
        self.text = text + "}" * unclosed
        self.namespace = namespace
        self.unclosed = unclosed
        self.language = language
        if is_too_large(parsed := without_data(self.text)):
            raise LimitError(
                "size-limit", f"a declaration has more than {DECLARATION_CHARACTERS:,} characters"
            )
        self.root = parse(parsed, language)
        _require_shallow(self.root, text)
        try:
            self.entries = list(self.declared_by(self.root, namespace))
        except RecursionError:
            raise LimitError("nesting-limit", "a declaration is nested too deep") from None
        self.has_loops = _LOOP_WORD.search(text) is not None

    def source(self, node: Node) -> str:
        return self.text[node.start_byte : node.end_byte]

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(IDENTIFIER.findall(self.text))

    @cached_property
    def interface(self) -> tuple[tuple[str, ...], str, bool]:
        """All of it that matters to code which does not enter its functions."""
        if len(self.entries) != 1 or not self.definitions or self.unclosed or "auto" in self.words:
            return self.namespace, self.text, self.has_loops
        body = self.entries[0].body
        assert body is not None
        return self.namespace, self.text[: body.start_byte], self.has_loops

    @cached_property
    def interface_words(self) -> frozenset[str]:
        return frozenset(IDENTIFIER.findall(self.interface[1]))

    @cached_property
    def definitions(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.kind == "function" and entry.body]

    @property
    def first_error(self) -> Span:
        """Or the first line, when only closing braces are missing."""
        node = self.root
        while node.type != "ERROR" and (
            inner := next((part for part in node.children if part.has_error), None)
        ):
            node = inner
        start = min(node.start_byte, len(self.text) - self.unclosed - 1) if node.has_error else 0
        return start, min(max(node.end_byte, start + 1), (self.text + "\n").index("\n", start + 1))

    def runs_on_gpu(self, entry: Entry) -> bool:
        head = self.text[entry.node.start_byte : (entry.body or entry.node).start_byte]
        return self.language == "opencl" or (bool(_KERNEL_WORD.search(head)) and "__host__" not in head)

    def contains_loops(self, node: Node) -> bool:
        return self.has_loops and _LOOP_WORD.search(self.text, node.start_byte, node.end_byte) is not None

    @cached_property
    def loops(self) -> list[LoopSite]:
        """Every loop, in source order. `do { } while (0)` is none."""
        nodes = {}
        for word in _LOOP_WORD.finditer(self.text):
            keyword = self.root.descendant_for_byte_range(*word.span())
            node = keyword and keyword.parent
            if node and node.type in LOOP_NODES and not self.never_repeats(node):
                nodes[node.start_byte] = node
        sites: list[LoopSite] = []
        ends: list[int] = []
        for start, node in sorted(nodes.items()):
            while ends and ends[-1] <= start:
                ends.pop()
            body = node.child_by_field_name("body")
            before_body = body and body.prev_sibling
            sites.append(LoopSite((start, node.end_byte), (before_body or node).end_byte, len(ends)))
            ends.append(node.end_byte)
        return sites

    def never_repeats(self, loop: Node) -> bool:
        condition = loop.child_by_field_name("condition") if loop.type == "do_statement" else None
        return condition is not None and _NEVER_REPEATS.fullmatch(self.source(condition)) is not None

    def declared_by(
        self, node: Node, namespace: tuple[str, ...], template: Node | None = None, in_class: bool = False
    ) -> Iterator[Entry]:
        kind = node.type

        def entry(name: Node, what: Kind, declarator: Node | None = None) -> Entry:
            *scopes, last = self.qualified_name(name)
            return Entry(last, what, node, declarator, self, (*namespace, *scopes), template, in_class)

        if kind in ("translation_unit", "ERROR", "declaration_list", "linkage_specification"):
            for child in node.named_children:
                yield from self.declared_by(child, namespace)
        elif kind in ("template_declaration", "friend_declaration"):
            friend = kind == "friend_declaration"
            for child in node.named_children:
                if not (friend and child.type in CLASS_NODES):
                    parameters = node.child_by_field_name("parameters")
                    scope = namespace[:-1] if friend else namespace
                    yield from self.declared_by(child, scope, parameters, in_class and not friend)
        elif kind == "alias_declaration" and (name := node.child_by_field_name("name")):
            yield entry(name, "typedef")
        elif kind in CLASS_NODES and (body := node.child_by_field_name("body")):
            name = node.child_by_field_name("name")
            inner = (*namespace, self.class_name(node))
            if name:
                yield entry(name, "struct")
            for member in body.named_children:
                if self.language in ("cpp", "cuda"):
                    yield from self.declared_by(member, inner, None, in_class=True)
                elif nested := member.child_by_field_name("type"):
                    yield from self.declared_by(nested, namespace)
        elif kind == "enum_specifier" and (body := node.child_by_field_name("body")):
            if name := node.child_by_field_name("name"):
                yield entry(name, "enum")
            is_scoped = name and node.children[1].type in ("class", "struct")
            scope = (*namespace, self.source(name)) if name and is_scoped else namespace
            for item in body.named_children:
                if name := item.child_by_field_name("name"):
                    yield Entry(self.source(name), "enumerator", item, None, self, scope, None, in_class)
        elif kind in ("declaration", "field_declaration", "type_definition", "function_definition"):
            if specifier := node.child_by_field_name("type"):
                yield from self.declared_by(specifier, namespace, template, in_class)
            for declarator in node.children_by_field_name("declarator"):
                name, is_function = declared_name(declarator)
                if name and kind == "type_definition":
                    yield entry(name, "typedef", declarator)
                elif name and is_function:
                    yield entry(name, "function", declarator)
                elif name and (not in_class or has_word(node, "static")):
                    yield entry(name, "variable", declarator)

    def class_name(self, specifier: Node) -> str:
        name = specifier.child_by_field_name("name")
        return self.qualified_name(name)[-1] if name else f"(unnamed {hash(self.source(specifier)):x})"

    def qualified_name(self, node: Node) -> list[str]:
        """`a::b<int>::c` gives a, b, c. A leading `::` gives an empty first part."""
        if node.type == "qualified_identifier":
            scope, name = node.child_by_field_name("scope"), node.child_by_field_name("name")
            return (self.qualified_name(scope) if scope else [""]) + (
                self.qualified_name(name) if name else []
            )
        if node.type.startswith("template_") and (name := node.child_by_field_name("name")):
            return self.qualified_name(name)
        if node.type in ("dependent_name", "dependent_type") and node.named_children:
            return self.qualified_name(node.named_children[0])
        text = self.source(node)
        return [text.replace(" ", "") if node.type in ("operator_name", "destructor_name") else text]


def inner_declarator(declarator: Node) -> Node | None:
    inner = declarator.child_by_field_name("declarator")
    if inner is None and declarator.type.endswith(
        ("reference_declarator", "parenthesized_declarator", "attributed_declarator")
    ):
        return next((child for child in declarator.named_children if child.type != "ms_call_modifier"), None)
    return inner


def declared_name(declarator: Node | None) -> tuple[Node | None, bool]:
    """The name inside a declarator, and whether it names a function."""
    is_function = False
    while declarator is not None and declarator.type not in NAME_NODES:
        if declarator.type != "parenthesized_declarator":
            is_function = declarator.type == "function_declarator"
        declarator = inner_declarator(declarator)
    return declarator, is_function or (declarator is not None and declarator.type == "operator_cast")


def has_word(node: Node, *words: str) -> bool:
    """Whether one of the node's own specifiers or qualifiers is among `words`."""
    for child in node.children:
        keyword = child.children[0] if child.type in _SPECIFIER_NODES and child.child_count else child
        if keyword.type in words:
            return True
    return False


_SPECIFIER_NODES = frozenset({"type_qualifier", "storage_class_specifier", "virtual_specifier"})


def function_declarator(declarator: Node | None) -> Node | None:
    """The part of a declarator that holds the declared function's own parameters."""
    found = None
    while declarator is not None:
        if declarator.type.endswith("function_declarator"):
            found = declarator
        declarator = inner_declarator(declarator)
    return found
