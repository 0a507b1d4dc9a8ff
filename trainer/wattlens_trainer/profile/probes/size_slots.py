"""Which of a function's values are recorded as the sizes of its nests."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from tree_sitter import Node

from wattlens.size_names import canonical
from wattlens.source.outline import LOOP_NODES, declared_name
from wattlens_trainer.profile.probes.callees import SIZE_METHODS
from wattlens_trainer.profile.probes.known_names import root_of, target_of
from wattlens_trainer.profile.probes.syntax import Syntax, declarations_in, part, unwrapped, walk

MOST_SIZES = 32
ARRAY = "wattlens_size_values"


@dataclass
class SizeSlots:
    """A size is a variable, a chain of fields, or a call such as `v.size()`."""

    syntax: Syntax
    body: Node
    parameters: list[str]
    names: list[str] = field(default_factory=list)
    """By slot."""
    chains: dict[int, str] = field(default_factory=dict)
    """Slots by node id. A chain may hold a null pointer, so it is read only where the program reads it."""
    _sizes: dict[int, dict[str, Node]] = field(default_factory=dict)
    _bounding: dict[int, set[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        sources, nests = list(self._sources()), list(_nests(self.body))
        for nest in nests:
            loops = (node for node in walk(nest) if node.type in LOOP_NODES)
            headers = [one for loop in loops for one in loop.named_children if one != part(loop, "body")]
            self._add(nest, self._reached(nest, headers, sources))
            self._bounding[nest.id] = set(self._sizes[nest.id])
        for name in self.parameters if nests else ():
            self.slot(name)
        # These may bound the loops of a callee.
        for nest in nests:
            calls = (part(node, "arguments") for node in walk(nest) if node.type == "call_expression")
            arguments = [one for listed in calls for one in listed.named_children if self.syntax.name(one)]
            self._add(nest, self._reached(nest, arguments, sources))

    def _add(self, nest: Node, sizes: Iterator[Node]) -> None:
        found = self._sizes.setdefault(nest.id, {})
        for node in sizes:
            name = self._name(node)
            if self.slot(name) is not None:
                found[name] = node
                if not self.syntax.name(node):
                    self.chains[node.id] = f"{ARRAY}[{self.slot(name)}]"

    def slot(self, name: str) -> int | None:
        if name not in self.names and len(self.names) < MOST_SIZES:
            self.names.append(name)
        return self.names.index(name) if name in self.names else None

    def is_nest(self, loop: Node) -> bool:
        return loop.id in self._sizes

    def variables_of(self, nest: Node) -> list[str]:
        """Those to read when it starts. Parameters are read when the function does."""
        bounds = self._sizes[nest.id].items()
        return [name for name, node in bounds if self.syntax.name(node) and name not in self.parameters]

    def masks(self, nest: Node) -> tuple[int, int]:
        """The slots that belong to it, and those of them that decide how often its loops run."""

        def mask(names: Collection[str]) -> int:
            return sum(1 << slot for slot, name in enumerate(self.names) if name in names)

        return mask({*self._sizes[nest.id], *self.parameters}), mask(self._bounding[nest.id])

    def _name(self, node: Node) -> str:
        return canonical(self.syntax.plain(node)).replace("(*", "").replace(").", ".")

    def _sources(self) -> Iterator[tuple[str, Node]]:
        """Each value that a variable is given."""
        for node in walk(self.body):
            target = target_of(node) if node.type == "assignment_expression" else None
            if target and (name := self.syntax.name(target)):
                yield name, part(node, "right")
            elif node.type == "init_declarator" and (declared := declared_name(node)[0]):
                yield self.syntax.plain(declared), part(node, "value")

    def _reached(self, nest: Node, pending: list[Node], sources: list[tuple[str, Node]]) -> Iterator[Node]:
        """What these nodes use, directly or through variables, and what stays the same while the nest runs."""
        syntax = self.syntax
        changed = {self._name(target) for target in map(target_of, walk(nest)) if target}
        changed |= {syntax.plain(name) for _, _, name in declarations_in(nest)}
        followed: set[str] = set()
        while pending:
            for node in self._candidates(pending.pop()):
                name, root = self._name(node), syntax.plain(root_of(_without_call(node)))
                if name in self.parameters or changed.isdisjoint((name, root)):
                    yield node
                if name not in followed:
                    followed.add(name)
                    pending += [one for to, one in sources if to == name and one.start_byte < nest.end_byte]

    def _candidates(self, node: Node) -> Iterator[Node]:
        if self._is_size(node):
            yield node
        elif node.type == "call_expression":
            yield from self._candidates(part(node, "arguments"))
        elif node.type not in (
            "field_expression",
            "subscript_expression",
            "lambda_expression",
            "sizeof_expression",
        ):
            for child in node.named_children:
                yield from self._candidates(child)

    def _is_size(self, node: Node) -> bool:
        holder = _without_call(node)
        if holder != node and (
            holder.type != "field_expression"
            or part(node, "arguments").named_child_count
            or self.syntax.plain(part(holder, "field")) not in SIZE_METHODS
        ):
            return False
        if holder.type != "field_expression":
            return self.syntax.name(holder) is not None
        while holder.type == "field_expression":
            holder = unwrapped(part(holder, "argument"))
        return holder.type == "this" or self.syntax.name(holder) is not None


def _without_call(node: Node) -> Node:
    return part(node, "function") if node.type == "call_expression" else node


def is_loop(node: Node) -> bool:
    """`do { } while (0)` is none."""
    test = node.child_by_field_name("condition") if node.type == "do_statement" else None
    return node.type in LOOP_NODES and not (test and (unwrapped(test).text or b"") in (b"0", b"false"))


def _nests(node: Node) -> Iterator[Node]:
    for child in node.named_children:
        if is_loop(child):
            yield child
        elif child.type not in ("lambda_expression", "function_definition"):
            yield from _nests(child)
