"""What a statement reads and writes, and the loops and tests that lead there."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import islpy as isl

from wattlens.ir import flow
from wattlens.ir import nodes as ir
from wattlens.ir.library import PURE_EFFECTS
from wattlens.ir.nodes import Expr, Function, Node, Stmt, Symbol
from wattlens.ir.poly import ZERO, Atom, Poly
from wattlens.ir.types import Scalar, is_integer
from wattlens_trainer.tune.scop import sets, variables
from wattlens_trainer.tune.scop.integers import Integers
from wattlens_trainer.tune.scop.model import Array, Counter, NotStaticError, Requirement, Row
from wattlens_trainer.tune.scop.places import Places, Sum

LEAVES_ITS_ROW = "leaves its row, so that rows cannot be told apart"
_WRAPS = "does not fit its type, and would wrap round"


class Subscript(NamedTuple):
    poly: Poly | None
    affine: isl.PwAff | None
    """Set where `poly` is not."""


@dataclass
class Access:
    node: Expr
    array: Array
    subscripts: list[Subscript]
    is_read: bool
    is_write: bool
    is_certain: bool
    where: isl.Set
    counters: tuple[Counter, ...]
    rows: tuple[Row, ...]


class Walker:
    """It keeps where the code that is being read runs."""

    def __init__(self, integers: Integers, places: Places, live: Collection[Symbol]) -> None:
        self._integers, self._places, self._live = integers, places, live
        self.where = sets.everything()
        self.requirements: list[Requirement] = []
        self.privates: Collection[Symbol] = ()
        self.stand_ins: dict[Symbol, Expr] = {}
        self._is_certain = True
        self._found: list[Access] = []

    @property
    def counters(self) -> tuple[Counter, ...]:
        return tuple(self._integers.counters.values())

    def accesses(self, statements: Collection[Stmt]) -> list[Access]:
        self._found = []
        for statement in statements:
            self._statement(statement)
        return self._found

    def require(
        self,
        holds: isl.Set,
        where: isl.Set,
        counters: Collection[Counter],
        node: Node,
        otherwise: str,
        is_about_a_type: bool = False,
    ) -> None:
        broken = sets.without(where.subtract(holds), (one.atom.name for one in counters))
        if not broken.is_empty():
            self.requirements.append(Requirement(broken.complement(), node, otherwise, is_about_a_type))

    def _settle(self, where: isl.Set) -> None:
        while self._integers.in_range:
            holds, node = self._integers.in_range.pop(0)
            self.require(holds, where, self.counters, node, _WRAPS)

    def affine_test(self, condition: Expr) -> isl.Set | None:
        holds = self._integers.test_if_affine(condition)
        self._settle(self.where)
        return holds

    @contextmanager
    def only(self, where: isl.Set | None) -> Iterator[None]:
        """None is a part that data decide."""
        before = self.where
        self.where = before if where is None else before.intersect(where).coalesce()
        try:
            yield
        finally:
            self.where = before

    @contextmanager
    def looping(self, statement: Stmt, loop: ir.Loop) -> Iterator[Counter]:
        symbol, start, step = self._header(statement, loop)
        try:
            first = self._integers.affine(start)
            self._integers.note_conversion(first, start, ir.Name(symbol.type, start.span, symbol))
            self._settle(self.where)
            counter = Counter(symbol, Atom(f"c{len(self.counters)}", "counter"), step)
            self._integers.counters[symbol] = counter
            assert loop.condition is not None
            goes_on = self._integers.test(loop.condition)
        except NotStaticError as error:
            raise NotStaticError(error.node, f"{error.reason}, but bounds a loop", error.fix) from error
        runs = _runs(counter, first, goes_on).intersect(self.where)
        if not sets.as_set(runs, [one.atom.name for one in self.counters]).is_bounded():
            raise NotStaticError(
                loop.condition, "does not end the loop at all sizes", "test the counter with < or >"
            )
        name = counter.atom.name
        # The test is also made at the start, and once after the last iteration.
        after = sets.renamed(runs, name, "last").intersect(
            sets.named(name).eq_set(sets.named("last").add(sets.number(step)))
        )
        self._settle(
            sets.without(after, ["last"]).union(sets.named(name).eq_set(first).intersect(self.where))
        )
        with self.only(runs):
            yield counter
        del self._integers.counters[symbol]

    def _header(self, statement: Stmt, loop: ir.Loop) -> tuple[Symbol, Expr, int]:
        setup = variables.flat(*statement.statements[:-1]) if isinstance(statement, ir.Block) else []
        start = variables.assignment(setup[0]) if len(setup) == 1 else None
        step = start and loop.step and self._step(loop.step, start[0])
        if not (start and step and loop.condition and loop.tests_first):
            raise NotStaticError(
                loop,
                "does not count from a start to a bound in constant steps",
                "write it as for (i = first; i < end; i++)",
            )
        symbol = start[0]
        if not is_integer(symbol.type) or symbol.type.bits < 32 or symbol.type.volatile:
            raise NotStaticError(setup[0], "is not a counter of 32 bits or more", "make it an int")
        if symbol in variables.assigned(loop.body, loop.condition):
            raise NotStaticError(loop, f"changes its counter {symbol.name} in its body")
        if symbol in self._live or symbol.address_taken or symbol.storage not in ("local", "parameter"):
            raise NotStaticError(
                loop,
                f"leaves a value in {symbol.name} that may be read later",
                "declare the counter in the loop",
            )
        return symbol, start[1], step

    def _step(self, step: Expr, symbol: Symbol) -> int | None:
        match step:
            case ir.Assign(op="+" | "-" as op, target=ir.Name(symbol=target), value=by) if target is symbol:
                pass
            case ir.Assign(
                op="",
                target=ir.Name(symbol=target),
                value=ir.Binary(op="+" | "-" as op, left=ir.Name(symbol=old), right=by),
            ) if target is old is symbol:
                pass
            case _:
                return None
        size = self._integers.built_in(by)
        return size and (size if op == "+" else -size)

    @contextmanager
    def _perhaps(self, where: isl.Set | None = None) -> Iterator[None]:
        was_certain, self._is_certain = self._is_certain, False
        with self.only(where):
            yield
        self._is_certain = was_certain

    def _bound_of(self, condition: Expr, outcome: bool) -> isl.Set:
        """Where a test of data may have that outcome, by those of its parts that are tests of counters."""
        if isinstance(condition, ir.Binary) and condition.op == ("&&" if outcome else "||"):
            first = self._bound_of(condition.left, outcome)
            with self.only(first):
                return first.intersect(self._bound_of(condition.right, outcome))
        holds = self.affine_test(condition)
        return sets.everything() if holds is None else holds if outcome else holds.complement()

    def _branches(self, condition: Expr, then: Node | None, otherwise: Node | None) -> None:
        holds = self.affine_test(condition)
        self._expression(condition)
        for side, outcome in ((then, True), (otherwise, False)):
            where = (
                self._bound_of(condition, outcome)
                if holds is None
                else holds
                if outcome
                else holds.complement()
            )
            with self._perhaps(where):
                if isinstance(side, Stmt):
                    self._statement(side)
                elif side:
                    self._expression(side)

    def _statement(self, node: Stmt) -> None:
        if loop := flow.loop_of(node):
            with self._perhaps(), self.looping(node, loop):
                self._statement(loop.body)
        elif isinstance(node, ir.Block):
            for part in node.statements:
                self._statement(part)
        elif isinstance(node, ir.If):
            self._branches(node.condition, node.then, node.otherwise)
        elif isinstance(node, ir.Evaluate):
            self._expression(node.expression)
        elif isinstance(node, ir.Declare) and node.symbol in self._integers.values:
            pass
        elif isinstance(node, ir.Declare) and (node.symbol in self.privates or node.symbol in self.stand_ins):
            if node.value:
                self._expression(node.value)
                self._place(ir.Name(node.symbol.type, node.span, node.symbol), False, True)
        elif isinstance(node, ir.Declare):
            raise NotStaticError(node, "declares what is not a plain temporary", "declare it before the loop")
        else:
            raise NotStaticError(node, "is control flow that is not a counted loop or an if")

    def _expression(self, node: Expr) -> None:
        match node:
            case ir.Constant():
                pass
            case ir.Name(symbol=symbol) if symbol in self._integers.counters:
                pass
            case ir.Name(symbol=symbol) if symbol in self._integers.values and isinstance(node.type, Scalar):
                self._expression(self._integers.values[symbol])
            case ir.Name() | ir.Index() | ir.Member() | ir.Call(name="vector::size"):
                self._place(node, True, False)
            case ir.Assign(op="", target=ir.Name(symbol=symbol)) if symbol in self._integers.values:
                pass
            case ir.Assign(op=op, target=target, value=value):
                self._expression(value)
                self._place(target, bool(op), True)
            case ir.Conditional(condition=condition, then=then, otherwise=otherwise):
                self._branches(condition, then, otherwise)
            case ir.Binary(op="&&", left=left, right=right):
                self._branches(left, right, None)
            case ir.Binary(op="||", left=left, right=right):
                self._branches(left, None, right)
            case ir.Call() if not _is_pure(node):
                raise NotStaticError(
                    node,
                    "is a call that may touch memory, or whose body is not known",
                    "write it out in the loop",
                )
            case ir.Call() if _has_a_default_that_varies(node):
                raise NotStaticError(node, "has a default argument that is not a constant", "pass it")
            case ir.Unary() | ir.Binary() | ir.Cast() | ir.Call() | ir.Aggregate():
                for part in ir.children(node):
                    assert isinstance(part, Expr)
                    self._expression(part)
            case _:
                raise NotStaticError(node, "is not plain arithmetic")

    def _place(self, node: Expr, is_read: bool, is_write: bool) -> None:
        holder = flow.holder(node)
        if holder in self.privates:
            while isinstance(node, ir.Index | ir.Member):
                if isinstance(node, ir.Index) and node.index:
                    self._expression(node.index)
                node = node.base
            return
        if not isinstance(node.type, Scalar) or node.type.volatile:
            raise NotStaticError(node, "is not a plain number", "work on numbers, one field at a time")
        place = self._places.of(self.stand_ins.get(holder, node) if holder else node, self._integers)
        try:
            subscripts = [self._subscript(terms) for terms in place.subscripts]
        except NotStaticError as error:
            raise NotStaticError(error.node, f"{error.reason}, but is in a subscript", error.fix) from error
        self._settle(self.where)
        for row, subscript in zip(place.rows, subscripts[1:], strict=True):
            self._require_its_row(node, row, subscript)
        place.memory.is_written |= is_write
        place.memory.types.add(node.type)
        array = Array(place.memory, place.fields)
        self._found.append(
            Access(
                node,
                array,
                subscripts,
                is_read,
                is_write,
                self._is_certain,
                self.where,
                self.counters,
                place.rows,
            )
        )

    def _require_its_row(self, node: Expr, row: Row, subscript: Subscript) -> None:
        """Programs do walk a whole matrix from one row, as `G[0][k]`."""
        column = subscript.affine if subscript.poly is None else sets.linear(subscript.poly)
        if column is not None:
            self.require(column.nonneg_set(), self.where, self.counters, node, LEAVES_ITS_ROW)
        if column is not None and row.length is not None:
            in_row = column.lt_set(sets.number(row.length))
            self.require(in_row, self.where, self.counters, node, LEAVES_ITS_ROW, is_about_a_type=True)

    def _subscript(self, terms: Sum) -> Subscript:
        polys = [self._integers.polynomial(term) for _, term in terms]
        if all(poly is not None for poly in polys):
            return Subscript(
                sum((poly * sign for (sign, _), poly in zip(terms, polys, strict=True) if poly), ZERO), None
            )
        total = sets.number(0)
        try:
            for sign, term in terms:
                total = total.add(self._integers.affine(term).mul(sets.number(sign)))
        except NotStaticError as error:
            if isinstance(error.node, ir.Binary) and error.node.op == "*":
                for _, term in terms:
                    self._integers.require_a_polynomial(term)
            raise
        return Subscript(None, total)


def _runs(counter: Counter, first: isl.PwAff, goes_on: isl.Set) -> isl.Set:
    """From the start, up to the first value that fails the test."""
    name, sign = counter.atom.name, sets.number(1 if counter.step > 0 else -1)
    distance = sets.named(name).sub(first).mul(sign)
    reached = distance.nonneg_set().intersect(distance.mod_val(abs(counter.step)).zero_set())
    stops = sets.renamed(reached.subtract(goes_on), name, "stop")
    beyond = stops.intersect(sets.named(name).sub(sets.named("stop")).mul(sign).nonneg_set())
    return reached.subtract(sets.without(beyond, ["stop"])).coalesce()


def _has_a_default_that_varies(call: ir.Call) -> bool:
    """A default has no text in the call, so it has the call's span."""
    parts = (
        part for one in call.arguments if call.function and one.span == call.span for part in ir.walk(one)
    )
    return any(isinstance(part, ir.Name) for part in parts)


def _is_pure(call: ir.Call, callers: tuple[Function, ...] = ()) -> bool:
    function = call.function
    if function is None or function in callers:
        return call.effect in PURE_EFFECTS
    for node in ir.walk(function.body):
        is_outside = isinstance(node, ir.Name) and not (
            node.symbol.storage in ("local", "parameter") and isinstance(node.symbol.type, Scalar)
        )
        is_throw = isinstance(node, ir.Jump) and node.kind == "throw"
        if is_outside or is_throw or isinstance(node, ir.Opaque | ir.Index):
            return False
        if isinstance(node, ir.Call) and not _is_pure(node, (*callers, function)):
            return False
    return True
