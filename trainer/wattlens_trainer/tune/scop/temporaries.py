"""Sorts the variables that loops set: counters, names for an expression, and private ones. Any other is shared."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence

from wattlens.ir import flow
from wattlens.ir import nodes as ir
from wattlens.ir.nodes import Expr, Stmt, Symbol
from wattlens.ir.types import Array, Pointer, Scalar, is_integer
from wattlens.port import c_types
from wattlens_trainer.tune.scop import variables
from wattlens_trainer.tune.scop.integers import path_of
from wattlens_trainer.tune.scop.model import NotStaticError


class Temporaries:
    def __init__(
        self, roots: Sequence[Stmt], live: Collection[Symbol], is_fixed: Callable[[Expr], bool]
    ) -> None:
        """Raises NotStaticError."""
        self._nodes, self._is_fixed = [node for root in roots for node in ir.walk(root)], is_fixed
        counters = list(variables.counters(self._nodes))
        self._counting = {
            node
            for loop, symbol in counters
            for node in ir.walk(loop)
            if isinstance(node, ir.Name) and node.symbol is symbol
        }
        """The uses of counters inside their own loops."""
        self.counters = {symbol for _, symbol in counters}
        self.privates: set[Symbol] = set()
        self.homes: dict[Stmt, list[Symbol]] = defaultdict(list)
        """The private variables whose use starts at a statement."""
        self.values: dict[Symbol, Expr] = {}
        assignments, declared = Counter(variables.assigned(*roots)), flow.declared(*roots)
        for symbol in sorted({*assignments, *declared} - self.counters, key=lambda one: one.name):
            is_array = isinstance(symbol.type, Array) and symbol in declared and c_types.is_plain(symbol.type)
            is_plain = is_array or (isinstance(symbol.type, Scalar | Pointer) and not symbol.address_taken)
            is_local = symbol.storage == "local" and symbol not in live
            if is_plain and is_local and (homes := variables.homes(symbol, roots)) is not None:
                self.privates.add(symbol)
                for home in homes:
                    self.homes[home].append(symbol)
        for home in sorted(self.homes, key=lambda one: one.span):
            given = variables.assignment(home)
            if (
                given
                and given[0] in self.homes[home]
                and assignments[given[0]] == 1
                and self._only_names(*given)
            ):
                self.values[given[0]] = given[1]
                self.privates.remove(given[0])
            if any(isinstance(one.type, Pointer) and one in self.privates for one in self.homes[home]):
                raise NotStaticError(
                    home, "sets a pointer that moves, or that is read from memory", "index the array itself"
                )

    def _only_names(self, symbol: Symbol, value: Expr) -> bool:
        """An index, an address, or an element that is only read and that an inner loop would else be tied to."""
        if isinstance(symbol.type, Pointer):
            is_element = isinstance(value, ir.AddressOf) and isinstance(value.operand, ir.Index)
            parts = ir.children(value.operand) if is_element and isinstance(value, ir.AddressOf) else (value,)
            return all(self._is_steady(part) for part in parts if isinstance(part, Expr))
        if (
            is_integer(symbol.type)
            and symbol.type.bits >= 32
            and is_integer(value.type)
            and self._is_steady(value)
        ):
            return True
        loops = (node for node in self._nodes if isinstance(node, ir.Loop) and node.span[0] > value.span[0])
        is_cheap = not any(isinstance(node, ir.Binary) and node.op in ("/", "%") for node in ir.walk(value))
        is_tying = any(variables.mentions(loop, symbol) for loop in loops)
        return (
            isinstance(symbol.type, Scalar)
            and is_cheap
            and is_tying
            and self._is_steady(value, may_load=True)
        )

    def _is_steady(self, node: Expr, may_load: bool = False) -> bool:
        """Whether it gives the same wherever it is evaluated, with the counters as they are."""
        if isinstance(node, ir.Name) and (node in self._counting or node.symbol in self.values):
            return True
        if path_of(node):
            return isinstance(node.type, Array) or self._is_fixed(node)
        is_element = isinstance(node, ir.Index | ir.Member)
        is_known = is_element and (isinstance(node.type, Array) or (may_load and self._is_only_read(node)))
        is_extreme = isinstance(node, ir.Call) and node.effect in ("min", "max")
        is_arithmetic = isinstance(node, ir.Constant | ir.Unary | ir.Binary | ir.Cast | ir.Conditional)
        parts = (part for part in ir.children(node) if isinstance(part, Expr))
        return (is_known or is_extreme or is_arithmetic) and all(
            self._is_steady(one, may_load) for one in parts
        )

    def _is_only_read(self, element: Expr) -> bool:
        """No name that leads to it is in a store's target, or has been given to a pointer."""
        targets = [node.target for node in self._nodes if isinstance(node, ir.Assign)]
        given = filter(None, (variables.assignment(node) for node in self._nodes if isinstance(node, Stmt)))
        pointed = [value for symbol, value in given if isinstance(symbol.type, Pointer)]
        written = {one for one in flow.named(*targets, *pointed) if not isinstance(one.type, Scalar)}
        names = flow.named(element)
        return written.isdisjoint(names) and not any(
            isinstance(one.type, Pointer) and one in self.values for one in names
        )
