"""Scalars that a loop sets. Left shared, one would tie all the loop's iterations into their order."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence

from wattlens.ir import flow
from wattlens.ir import nodes as ir
from wattlens.ir.nodes import Expr, Node, Span, Stmt, Symbol
from wattlens.source.lexer import IDENTIFIER


def flat(*statements: Stmt | None) -> list[Stmt]:
    """Without braces, and with a statement for each name that is declared."""
    found: list[Stmt] = []
    for statement in filter(None, statements):
        is_group = isinstance(statement, ir.Block) and flow.loop_of(statement) is None
        found += flat(*statement.statements) if is_group and isinstance(statement, ir.Block) else [statement]
    return found


def mentions(node: Node | None, symbol: Symbol) -> bool:
    return any(isinstance(one, ir.Name | ir.Declare) and one.symbol is symbol for one in ir.walk(node))


def other_names(text: str, roots: Sequence[Node], symbols: Collection[Symbol]) -> set[str]:
    """The names that stand for anything but those variables: others, constants, functions and fields of `this`."""
    found = set()
    for node in (node for root in roots for node in ir.walk(root)):
        if isinstance(node, ir.Name):
            found |= set() if node.symbol in symbols else {node.symbol.name}
        elif isinstance(node, ir.Call):
            found.add(node.name)
        elif isinstance(node, ir.Constant | ir.Member):
            found.add(text[slice(*node.span)])
    return found


def names_in(text: str, spans: Iterable[Span]) -> set[str]:
    return {name for span in spans for name in IDENTIFIER.findall(text[slice(*span)])[:1]}


def assignment(statement: Stmt) -> tuple[Symbol, Expr] | None:
    """If it only gives a variable a new value."""
    match statement:
        case ir.Declare(symbol=symbol, value=ir.Expr() as value):
            return symbol, value
        case ir.Evaluate(expression=ir.Assign(op="", target=ir.Name(symbol=symbol), value=value)):
            return symbol, value
    return None


def assigned(*roots: Node | None) -> Iterator[Symbol]:
    """Once for each place that sets a variable or a part of it."""
    for node in (node for root in roots for node in ir.walk(root)):
        if isinstance(node, ir.Declare) and node.value:
            yield node.symbol
        elif isinstance(node, ir.Assign) and (symbol := flow.holder(node.target)):
            yield symbol


def counters(nodes: Iterable[Node]) -> Iterator[tuple[ir.Block, Symbol]]:
    """Each `for` among these nodes, with each variable that its head sets first."""
    for node in nodes:
        if isinstance(node, ir.Block) and flow.loop_of(node):
            yield from ((node, symbol) for symbol in assigned(*node.statements[:-1]))


def homes(symbol: Symbol, statements: Sequence[Stmt], is_a_body: bool = False) -> list[Stmt] | None:
    """The first user in each block whose every run sets the variable anew. None if a value lives longer."""
    users = [one for one in statements if mentions(one, symbol) and not _only_declares(one)]
    inner = [_homes_inside(symbol, user) for user in users]
    if all(found is not None for found in inner):
        return [home for found in inner for home in found or ()]
    is_own = any(isinstance(one, ir.Declare) and one.symbol is symbol for one in statements)
    return users[:1] if is_own or (is_a_body and symbol not in flow.needed(statements)) else None


def _only_declares(statement: Stmt) -> bool:
    return isinstance(statement, ir.Declare) and statement.value is None


def _homes_inside(symbol: Symbol, user: Stmt) -> list[Stmt] | None:
    if loop := flow.loop_of(user):
        start = ir.children(user)[:-1] if user is not loop else ()
        if not any(mentions(part, symbol) for part in (*start, loop.condition, loop.step)):
            return homes(symbol, flat(loop.body), True)
    elif isinstance(user, ir.If) and not mentions(user.condition, symbol):
        then, otherwise = (homes(symbol, flat(side), True) for side in (user.then, user.otherwise))
        return None if then is None or otherwise is None else then + otherwise
    return None
