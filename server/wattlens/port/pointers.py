"""Which arrays each pointer of the extracted C may point into, wherever in a function it is used."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from wattlens.ir import nodes as ir
from wattlens.ir.nodes import Expr, Function, Node, Symbol
from wattlens.ir.types import Array, Pointer

# The extracted function's array parameters; None is a function's own variable.
Targets = frozenset[Symbol | None]
OWN: Targets = frozenset((None,))
NOTHING: Targets = frozenset()


class Pointers:
    def __init__(self, function: Function, arguments: Mapping[Symbol, Targets]) -> None:
        self.function = function
        self.variables: dict[Symbol, Targets] = dict(arguments)
        self._callees: dict[tuple[Function, tuple[Targets, ...]], Pointers] = {}
        self._assignments = list(_assignments(function.body))
        before = None
        while before != self.variables:
            before = dict(self.variables)
            for symbol, _, value in self._assignments:
                self.variables[symbol] = self.variables.get(symbol, NOTHING) | self.of(value)

    def of(self, node: Expr) -> Targets:
        if isinstance(node.type, Array):
            return self.around(node)
        if not isinstance(node.type, Pointer):
            return NOTHING
        match node:
            case ir.Name(symbol=symbol):
                return self.variables.get(symbol, NOTHING)
            case ir.AddressOf(operand=operand):
                return self.around(operand)
            case ir.Call():
                return self.callee(node).returned
            case ir.Conditional(then=then, otherwise=otherwise):
                return self.of(then) | self.of(otherwise)
            case ir.Sequence(result=result) | ir.Assign(target=result):
                return self.of(result)
        return NOTHING.union(*(self.of(part) for part in ir.children(node) if isinstance(part, Expr)))

    def around(self, place: Expr) -> Targets:
        """The arrays that a place may lie in."""
        if isinstance(place, ir.Member):
            return self.around(place.base)
        return self.of(place.base) if isinstance(place, ir.Index) else OWN

    def callee(self, call: ir.Call) -> Pointers:
        assert call.function is not None
        key = call.function, tuple(map(self.of, call.arguments))
        if key not in self._callees:
            self._callees[key] = Pointers(
                call.function, dict(zip(call.function.parameters, key[1], strict=False))
            )
        return self._callees[key]

    @property
    def returned(self) -> Targets:
        jumps = (node for node in ir.walk(self.function.body) if isinstance(node, ir.Jump))
        return NOTHING.union(*(self.of(jump.value) for jump in jumps if jump.value))

    def touched(self, node: Node | None) -> Targets:
        """The arrays that running it may read or write."""
        if isinstance(node, ir.AddressOf) and isinstance(node.operand, ir.Index):
            return NOTHING.union(*map(self.touched, ir.children(node.operand)))
        found = NOTHING.union(*map(self.touched, ir.children(node))) if node else NOTHING
        if isinstance(node, ir.Call) and node.function:
            return found | self.callee(node).touched(node.function.body)
        return (
            found | self.of(node.base)
            if isinstance(node, ir.Index) and not isinstance(node.type, Array)
            else found
        )

    @property
    def assigned(self) -> Targets:
        """The arrays that its text, or a callee's, stores to, whether or not that can ever run."""
        nodes = list(ir.walk(self.function.body))
        own = (self.around(node.target) for node in nodes if isinstance(node, ir.Assign))
        callees = (
            self.callee(node).assigned for node in nodes if isinstance(node, ir.Call) and node.function
        )
        return NOTHING.union(*own, *callees)

    def only_trades_starts(self) -> bool:
        """Whether every choice between arrays, here and in the callees, is between their first elements."""
        nodes = list(ir.walk(self.function.body))
        choices = [node for node in nodes if isinstance(node, ir.Conditional) and len(self.of(node)) > 1]
        sources = [source for choice in choices for source in _sources(choice)]
        assigned = [symbol for symbol, _, _ in self._assignments] + list(self.function.parameters)
        sources += [
            one for one in assigned if assigned.count(one) > 1 and len(self.variables.get(one, ())) > 1
        ]
        callees = (self.callee(node) for node in nodes if isinstance(node, ir.Call) and node.function)
        return all(source and self.is_at_start(source) for source in sources) and not any(
            len(callee.returned) > 1 or callee.chooses for callee in callees
        )

    @property
    def chooses(self) -> bool:
        """Whether it, or a callee, picks between pointers at all."""
        nodes = list(ir.walk(self.function.body))
        picks = (
            node for node in nodes if isinstance(node, ir.Conditional) or getattr(node, "op", None) == ""
        )
        return any(isinstance(node, Expr) and len(self.of(node)) > 1 for node in picks) or any(
            self.callee(node).chooses for node in nodes if isinstance(node, ir.Call) and node.function
        )

    def is_at_start(self, symbol: Symbol, seen: frozenset[Symbol] = frozenset()) -> bool:
        values = [(op, value) for one, op, value in self._assignments if one is symbol]
        names = [name for _, value in values for name in _sources(value)]
        return not any(op for op, _ in values) and all(
            name is not None and (name in seen or self.is_at_start(name, seen | {symbol})) for name in names
        )


def _assignments(body: Node) -> Iterator[tuple[Symbol, str, Expr]]:
    for node in ir.walk(body):
        if isinstance(node, ir.Declare) and isinstance(node.symbol.type, Pointer) and node.value:
            yield node.symbol, "", node.value
        elif (
            isinstance(node, ir.Assign)
            and isinstance(node.type, Pointer)
            and isinstance(node.target, ir.Name)
        ):
            yield node.target.symbol, node.op, node.value


def _sources(value: Expr) -> list[Symbol | None]:
    """The variables that it copies; None if it is worked out."""
    if isinstance(value, ir.Conditional):
        return _sources(value.then) + _sources(value.otherwise)
    return [value.symbol] if isinstance(value, ir.Name) else [] if isinstance(value, ir.Constant) else [None]
