"""What the names in a file stand for, as far as syntax tells. Types are left to the compiler."""

from __future__ import annotations

import re
from typing import NamedTuple

from tree_sitter import Node

from wattlens.source.outline import CLASS_NODES, declared_name, has_word, inner_declarator
from wattlens_trainer.profile.probes.syntax import Syntax, declarations_in, unwrapped, walk

_BIT_FIELD = re.compile(r"\b([A-Za-z_]\w*)\s*:\s*\(?\d+\)?\s*[;,]")
_SCOPES = frozenset({"function_definition", "lambda_expression", "parameter_list"})


class Local(NamedTuple):
    is_reference: bool
    is_static: bool
    is_const: bool
    dimensions: int
    is_parameter: bool


def last_word(text: str) -> str:
    """`a::b<int>` gives b."""
    return re.sub(r"<.*>", "", text).rsplit("::", 1)[-1].removeprefix("template ").strip()


def declarator_kinds(declarator: Node | None) -> list[str]:
    """From the name outwards."""
    kinds = []
    while declarator is not None and declarator.type.endswith("_declarator"):
        if declarator.type not in ("init_declarator", "parenthesized_declarator", "attributed_declarator"):
            kinds.append(declarator.type.removesuffix("_declarator").removeprefix("abstract_"))
        declarator = inner_declarator(declarator)
    return kinds[::-1]


def local_of(declaration: Node, declarator: Node) -> Local:
    kinds = declarator_kinds(declarator)
    return Local(
        is_reference=kinds[:1] == ["reference"],
        is_static=has_word(declaration, "static", "extern", "thread_local", "__thread"),
        is_const=has_word(declaration, "constexpr") or (has_word(declaration, "const") and not kinds),
        dimensions=next((at for at, kind in enumerate(kinds) if kind != "array"), len(kinds)),
        is_parameter=declaration.type.endswith("parameter_declaration"),
    )


def target_of(node: Node) -> Node | None:
    """What an assignment or an increment changes."""
    field = {"assignment_expression": "left", "update_expression": "argument"}.get(node.type)
    target = node.child_by_field_name(field) if field else None
    return unwrapped(target) if target else None


def root_of(node: Node) -> Node:
    """The `a` of `a.b[i].c`."""
    node = unwrapped(node)
    while node.type in ("field_expression", "subscript_expression", "pointer_expression"):
        inner = node.child_by_field_name("argument")
        if inner is None:
            break
        node = unwrapped(inner)
    return node


class KnownNames:
    def __init__(self, syntax: Syntax) -> None:
        self._syntax = syntax
        self.variables: set[str] = set()
        """Globals and, in C++, fields: what a function can name without declaring it. Constants are left out."""
        self.fields: set[str] = set()
        self.globals: set[str] = set()
        self.references: set[str] = set()
        self.functions: set[str] = set()
        self.may_change_arguments: set[str] = set()
        """Functions that take a reference that is not const."""
        self.types: set[str] = set()
        self.assigned: set[str] = set()
        self.counters: set[str] = set()
        """What the header of some `for` steps."""
        self.bit_fields = set(_BIT_FIELD.findall(syntax.source.text))
        for declaration, declarator, name in declarations_in(syntax.root):
            self._declare(declaration, declarator, last_word(syntax.plain(name)))
        for node in walk(syntax.root):
            self._note(node)

    @property
    def has_own_operators(self) -> bool:
        return any(name.startswith("operator") for name in self.functions)

    def _declare(self, declaration: Node, declarator: Node, name: str) -> None:
        if _is_in_a_function(declaration):
            return
        if declared_name(declarator)[1]:
            self.functions.add(name)
            if any(
                "reference" in declarator_kinds(inner) and not has_word(parameter, "const")
                for parameter, inner, _ in declarations_in(declarator)
            ) or re.search(r"&\s*[,)]", self._syntax.plain(declarator)):
                self.may_change_arguments.add(name)
            return
        local, is_field = local_of(declaration, declarator), declaration.type == "field_declaration"
        (self.fields if is_field else self.globals).add(name)
        if local.is_reference:
            self.references.add(name)
        is_constant = local.is_const and (local.is_static or not is_field)
        if not is_constant and (self._syntax.is_cpp or not is_field):
            self.variables.add(name)

    def _note(self, node: Node) -> None:
        syntax = self._syntax
        if target := target_of(node):
            self.assigned.add(syntax.plain(root_of(target)) if _is_named(target) else "")
        elif node.type == "for_statement" and (step := node.child_by_field_name("update")):
            targets = filter(None, map(target_of, walk(step)))
            self.counters.update(filter(None, map(syntax.name, targets)))
        elif node.type in CLASS_NODES or node.type in ("alias_declaration", "enum_specifier"):
            self.types.update(last_word(syntax.plain(one)) for one in node.children_by_field_name("name"))
        elif node.type in (
            "type_definition",
            "type_parameter_declaration",
            "optional_type_parameter_declaration",
        ):
            self.types.update(syntax.plain(one) for one in walk(node) if one.type == "type_identifier")


def _is_named(target: Node) -> bool:
    """A variable, or a field of one."""
    while target.type == "field_expression" and target.children[1].type == ".":
        target = unwrapped(target.children[0])
    return target.type in ("identifier", "number_literal")


def _is_in_a_function(node: Node) -> bool:
    parent = node.parent
    while parent is not None and parent.type not in _SCOPES:
        parent = parent.parent
    return parent is not None
