"""Which variables a piece of code names, sets, and needs the earlier values of."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from wattlens.ir import nodes as ir
from wattlens.ir.nodes import Node, Stmt, Symbol
from wattlens.ir.types import Array


def in_order(root: Node | None) -> Iterator[Node]:
    """`root` and everything under it, parents first and as written."""
    if root is not None:
        yield root
        for child in ir.children(root):
            yield from in_order(child)


def named(*roots: Node | None) -> list[Symbol]:
    nodes = (node for root in roots for node in in_order(root))
    return list(dict.fromkeys(node.symbol for node in nodes if isinstance(node, ir.Name)))


def declared(*roots: Node | None) -> set[Symbol]:
    return {node.symbol for root in roots for node in ir.walk(root) if isinstance(node, ir.Declare)}


def free(*roots: Node | None) -> list[Symbol]:
    own = declared(*roots)
    return [symbol for symbol in named(*roots) if symbol not in own]


def holder(place: Node) -> Symbol | None:
    """The variable that a place is, or is a part of."""
    while isinstance(place, ir.Member) or (
        isinstance(place, ir.Index) and isinstance(place.base.type, Array)
    ):
        place = place.base
    return place.symbol if isinstance(place, ir.Name) else None


def changed(*roots: Node | None) -> set[Symbol]:
    """Assigned, or open to being assigned through their address."""
    nodes = [node for root in roots for node in ir.walk(root)]
    places = [node.target for node in nodes if isinstance(node, ir.Assign)]
    places += [node.operand for node in nodes if isinstance(node, ir.AddressOf)]
    return {symbol for place in places if (symbol := holder(place))}


def statements(body: Stmt) -> list[Stmt]:
    """Those directly in a body."""
    is_plain_block = type(body) is ir.Block and loop_of(body) is None
    return list(body.statements) if isinstance(body, ir.Block) and is_plain_block else [body]


def loop_of(statement: Stmt) -> ir.Loop | None:
    """The loop that a statement is: a `for` is a block that also holds what it initialises."""
    last = statement.statements[-1] if isinstance(statement, ir.Block) and statement.statements else statement
    return last if isinstance(last, ir.Loop) and last.span == statement.span else None


def jumps_out(root: Node, in_loop: bool = False, in_switch: bool = False) -> Iterator[ir.Jump]:
    """The jumps that can leave `root`; any `goto` counts."""
    if isinstance(root, ir.Jump):
        is_caught = (root.kind == "continue" and in_loop) or (root.kind == "break" and (in_loop or in_switch))
        if not is_caught:
            yield root
    for child in ir.children(root):
        if child is not None:
            yield from jumps_out(
                child, in_loop or isinstance(root, ir.Loop), in_switch or isinstance(root, ir.Switch)
            )


def needed(roots: Iterable[Node]) -> set[Symbol]:
    """The variables that running these in order may read before it has assigned them."""
    found: set[Symbol] = set()
    assigned: set[Symbol] = set()
    for root in roots:
        _follow(root, assigned, found)
    return found


def _follow(node: Node | None, assigned: set[Symbol], found: set[Symbol]) -> None:
    match node:
        case None:
            pass
        case ir.Name(symbol=symbol):
            found.update({symbol} - assigned)
        case (
            ir.Assign(op="", target=ir.Name(symbol=symbol), value=value)
            | ir.Declare(symbol=symbol, value=value)
        ):
            _follow(value, assigned, found)
            assigned.add(symbol)
        case ir.If(_, test, then, otherwise) | ir.Conditional(_, _, test, then, otherwise):
            _follow(test, assigned, found)
            sides = set(assigned), set(assigned)
            _follow(then, sides[0], found)
            _follow(otherwise, sides[1], found)
            assigned |= sides[0] & sides[1]
        case ir.Loop() | ir.Switch() | ir.Binary(op="&&" | "||"):
            # Any part may be skipped, and may be left by a jump.
            for part in ir.children(node):
                _follow(part, set(assigned), found)
        case ir.Label():
            assigned.clear()
        case _:
            for part in ir.children(node):
                _follow(part, assigned, found)
