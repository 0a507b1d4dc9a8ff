"""The way into this package: statements in, their static control part out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import count
from operator import mul

import islpy as isl

from wattlens.ir import flow
from wattlens.ir import nodes as ir
from wattlens.ir.nodes import Expr, Stmt, Symbol
from wattlens.ir.poly import Poly
from wattlens.ir.types import Scalar, same_layout
from wattlens.port.selection import Selection
from wattlens_trainer.tune.scop import sets, subscripts, variables
from wattlens_trainer.tune.scop.accesses import LEAVES_ITS_ROW, Access, Walker
from wattlens_trainer.tune.scop.constants import Constants
from wattlens_trainer.tune.scop.integers import Integers, path_of
from wattlens_trainer.tune.scop.limits import limited_sizes
from wattlens_trainer.tune.scop.model import (
    Array,
    Counter,
    Memory,
    NotStaticError,
    Reference,
    Scop,
    Statement,
)
from wattlens_trainer.tune.scop.places import Places
from wattlens_trainer.tune.scop.temporaries import Temporaries
from wattlens_trainer.tune.scop.unseen import read_unseen


@dataclass
class _Draft:
    nodes: tuple[Stmt, ...]
    counters: tuple[Counter, ...]
    position: tuple[int, ...]
    where: isl.Set
    accesses: list[Access]
    stand_ins: dict[Symbol, Expr]


def read_scop(selection: Selection) -> Scop:
    """Raises NotStaticError."""
    return _Reader(selection).scop()


class _Reader:
    def __init__(self, selection: Selection) -> None:
        self._selection, self._roots = selection, variables.flat(*selection.statements)
        nodes = [node for root in selection.statements for node in ir.walk(root)]
        targets = (path_of(node.target) for node in nodes if isinstance(node, ir.Assign))
        changing = {*filter(None, targets), *((symbol,) for symbol in flow.declared(*self._roots))}
        elsewhere = set(ir.walk(selection.function.body)).difference(nodes)
        self._places = Places(
            {node.symbol for node in elsewhere if isinstance(node, ir.Name)}.union(
                *(node.symbols for node in elsewhere if isinstance(node, ir.Opaque))
            )
        )
        self._constants = Constants(selection)
        self._integers = Integers(changing, self._constants.name_of, self._note_size)
        live = (selection.live | read_unseen(selection, elsewhere)) - flow.declared(*self._roots)
        self._walker = Walker(self._integers, self._places, live)
        found = Temporaries(self._roots, live, self._integers.is_fixed)
        self._counters, self._homes = found.counters, found.homes
        self._privates = self._walker.privates = found.privates
        self._values = self._integers.values = found.values
        self._drafts: list[_Draft] = []
        self._tuples: dict[Array, str] = {}

    def _note_size(self, node: Expr) -> None:
        assert isinstance(node.type, Scalar)
        self._places.variable(node).types.add(node.type)

    def scop(self) -> Scop:
        self._block(self._roots, (), count())
        drafts = [draft for draft in self._drafts if not draft.where.is_empty()]
        if not any(access.is_write for draft in drafts for access in draft.accesses):
            raise NotStaticError(self._roots[0], "writes nothing that outlasts it")
        for access in (access for draft in drafts for access in draft.accesses):
            if flow.holder(access.node) in self._counters:
                raise NotStaticError(
                    access.node, "is a counter, used outside its loop", "declare the counter in the loop"
                )
        lengths = self._row_lengths([access for draft in drafts for access in draft.accesses])
        statements = [self._statement(f"S{number}", draft, lengths) for number, draft in enumerate(drafts)]
        sizes = list(self._integers.sizes.values())
        size_bits, requirements = limited_sizes(sizes, self._walker.requirements)
        return Scop(
            statements,
            sizes,
            list(self._places.memories.values()),
            requirements,
            {**self._constants.inside_macros(), **self._constants.behind_own, **self._integers.fixed},
            list(self._places.pointers.values()),
            self._constants.own,
            size_bits,
        )

    def _block(self, statements: Sequence[Stmt], position: tuple[int, ...], numbers: Iterator[int]) -> None:
        statements = [one for one in statements if not self._is_dropped(one)]
        start = 0
        while start < len(statements):
            first, end, shared = statements[start], *self._run(statements, start)
            loop = flow.loop_of(first)
            if len(shared) == 1 and (element := self._final_element(shared[0], statements[start:end])):
                self._kept_in(shared[0], element, statements[start:end], position, numbers)
            elif loop and not shared:
                with self._walker.looping(first, loop):
                    self._block(variables.flat(loop.body), (*position, next(numbers)), numbers)
            elif (
                not shared
                and isinstance(first, ir.If)
                and (holds := self._walker.affine_test(first.condition)) is not None
            ):
                for side, where in ((first.then, holds), (first.otherwise, holds.complement())):
                    with self._walker.only(where):
                        self._block(variables.flat(side), position, numbers)
            else:
                self._add(statements[start:end], (*position, next(numbers)))
            start = end

    def _is_dropped(self, statement: Stmt) -> bool:
        given = variables.assignment(statement)
        if given and given[0] in self._values:
            return True
        if isinstance(statement, ir.Declare) and statement.value is None:
            return statement.symbol in self._privates | self._counters | self._values.keys()
        held = self._walker.stand_ins
        match statement:
            case _ if given and given[0] in held:
                return self._text(given[1]) == self._text(held[given[0]])
            case ir.Evaluate(expression=ir.Assign(op="", target=target, value=ir.Name(symbol=symbol))):
                return held.get(symbol) is target
        return False

    def _text(self, node: ir.Node) -> str:
        return self._selection.function.text[slice(*node.span)]

    def _run(self, statements: Sequence[Stmt], start: int) -> tuple[int, list[Symbol]]:
        """The end of the statements that private variables tie to this one, and those variables."""
        end, shared, at = start + 1, [], start
        while at < end:
            for symbol in (one for one in self._homes.get(statements[at], ()) if one in self._privates):
                shared.append(symbol)
                users = (index for index, one in enumerate(statements) if variables.mentions(one, symbol))
                end = max(end, 1 + max(users))
            at += 1
        return end, shared

    def _final_element(self, symbol: Symbol, run: Sequence[Stmt]) -> Expr | None:
        """The `c[i][j]` of `sum = 0; for (…) sum += …; c[i][j] = sum;`, if it can hold the sum all along."""
        last, given = getattr(run[-1], "expression", None), variables.assignment(run[0])
        if not (isinstance(last, ir.Assign) and not last.op and given and any(map(flow.loop_of, run))):
            return None
        element = last.target
        if not (
            given[0] is symbol
            and isinstance(element, ir.Index | ir.Member)
            and same_layout(element.type, symbol.type)
        ):
            return None
        if path_of(element) or not self._privates.isdisjoint(flow.named(element)):
            return None
        *others, store = self._walker.accesses(run[1:])
        others += [access for access in self._walker.accesses(run[:1]) if access.is_write]
        related = [access for access in others if access.array == store.array]
        lengths = self._row_lengths([store, *related])
        outer = [counter.atom.name for counter in self._walker.counters]
        own = self._relation("S", outer, store, lengths)[1]
        is_alone = all(own.is_disjoint(self._relation("S", outer, other, lengths)[1]) for other in related)
        return element if is_alone else None

    def _kept_in(
        self,
        symbol: Symbol,
        element: Expr,
        run: Sequence[Stmt],
        position: tuple[int, ...],
        numbers: Iterator[int],
    ) -> None:
        self._privates.remove(symbol)
        self._walker.stand_ins[symbol] = element
        self._block(run, position, numbers)
        del self._walker.stand_ins[symbol]
        self._privates.add(symbol)

    def _add(self, nodes: Sequence[Stmt], position: tuple[int, ...]) -> None:
        walker = self._walker
        stand_ins = {**self._values, **walker.stand_ins}
        self._drafts.append(
            _Draft(tuple(nodes), walker.counters, position, walker.where, walker.accesses(nodes), stand_ins)
        )

    def _row_lengths(self, accesses: Sequence[Access]) -> dict[Memory, list[Poly]]:
        offsets: dict[Memory, list[Poly]] = defaultdict(list)
        for access in accesses:
            if access.subscripts and (offset := access.subscripts[0].poly) is not None:
                offsets[access.array.memory].append(offset)
        lengths = {memory: subscripts.row_lengths(found) for memory, found in offsets.items()}
        for memory, found in lengths.items():
            memory.pitch = reduce(mul, found, Poly.of(1))
        return lengths

    def _relation(
        self, name: str, outer: Sequence[str], access: Access, lengths: dict[Memory, list[Poly]]
    ) -> tuple[tuple[Poly, ...] | None, isl.Map]:
        polys: list[Poly | None] = []
        values: list[isl.PwAff | None] = []
        for number, (poly, affine) in enumerate(access.subscripts):
            rows = [] if number else lengths.get(access.array.memory, [])
            parts = None if poly is None else subscripts.split(poly, rows, access.where)
            if parts is None and (affine is None or rows):
                raise NotStaticError(
                    access.node, "has a subscript that is not affine, even as a row and a column"
                )
            if parts:
                self._walker.require(
                    parts.in_rows, access.where, access.counters, access.node, LEAVES_ITS_ROW
                )
            polys += parts.subscripts if parts else [None]
            values += map(sets.linear, parts.subscripts) if parts else [affine]
        elements, where = [f"e{number}" for number in range(len(values))], access.where
        for element, value in zip(elements, values, strict=True):
            assert value is not None
            where = where.intersect(sets.named(element).eq_set(value))
        where = sets.without(where, (one.atom.name for one in access.counters[len(outer) :]))
        array = self._tuples.setdefault(access.array, f"A{len(self._tuples)}")
        known = tuple(poly for poly in polys if poly is not None)
        return known if len(known) == len(polys) else None, sets.as_map(
            where, (name, outer), (array, elements)
        )

    def _require_distinct_names(self, draft: _Draft, kept: set[Symbol], replaced: set[Symbol]) -> None:
        """A variant drops braces and moves expressions, so a variable that it keeps could hide another name."""
        parts: list[ir.Node] = list(draft.nodes)
        while more := [
            value for one in flow.named(*parts) if (value := draft.stand_ins.get(one)) and value not in parts
        ]:
            parts += more
        others = variables.other_names(self._selection.function.text, parts, kept | replaced)
        # A counter may be written as an expression of the sizes.
        others |= variables.names_in(
            self._selection.function.text, (one.span for one in self._integers.sizes.values())
        )
        inner = flow.declared(*(one for one in draft.nodes if not isinstance(one, ir.Declare)))
        side_by_side = [one.name for one in kept - inner]
        others |= {name for name in side_by_side if side_by_side.count(name) > 1}
        if hidden := sorted((others - self._constants.own) & {one.name for one in kept}):
            raise NotStaticError(draft.nodes[0], f"uses the name {hidden[0]} for two things", "rename one")

    def _statement(self, name: str, draft: _Draft, lengths: dict[Memory, list[Poly]]) -> Statement:
        outer = [counter.atom.name for counter in draft.counters]
        references = []
        for access in draft.accesses:
            polys, relation = self._relation(name, outer, access, lengths)
            polys = None if len(access.counters) > len(outer) else polys
            references.append(
                Reference(
                    access.node,
                    access.array,
                    access.is_read,
                    access.is_write,
                    access.is_certain,
                    polys,
                    relation,
                    access.rows,
                )
            )
        own = {counter.symbol for counter in draft.counters} | draft.stand_ins.keys()
        declared = flow.declared(*draft.nodes)
        used = (one for one in flow.named(*draft.nodes) if one in self._privates | self._counters)
        privates = tuple(one for one in used if one not in own | declared)
        self._require_distinct_names(draft, {*privates, *declared} - own, own)
        return Statement(
            name,
            draft.nodes,
            draft.counters,
            draft.position,
            sets.as_set(draft.where, outer).set_tuple_name(name),
            references,
            privates,
            draft.stand_ins,
            frozenset(self._values),
            ", ".join(one.atom.name for one in self._integers.sizes.values()),
        )
