"""Whether two accesses to one region can touch the same element in different iterations of a loop."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from math import gcd

from wattlens.analysis import solver
from wattlens.analysis.bounds import Bounds
from wattlens.analysis.counts import loop_of
from wattlens.analysis.regions import shared_steps
from wattlens.analysis.trace import Access, Claim, LoopRun, Reach, Remark
from wattlens.ir import conditions
from wattlens.ir.conditions import (
    FALSE,
    Choice,
    Condition,
    Quotient,
    Test,
    all_of,
    any_of,
    compare,
    condition_atoms,
    condition_loops,
    conjuncts,
    negate,
    tests,
    with_operands,
)
from wattlens.ir.poly import ZERO, Atom, Loops, Monomial, Poly

_MAX_TESTS_IN_GUARD = 12
_NEIGHBOURING_ROWS = 3
_CASES_FOR_A_ROW = 20
# A smaller constant factor is more likely an interleaving than a row's length.
_LEAST_CONSTANT_ROW = 16
_LEAST_COLUMNS = 4


@dataclass
class Outcome:
    conflicts: bool
    assumptions: list[Remark] = field(default_factory=list)
    doubt: Remark | None = None
    """Why a conflict is only possible, not certain."""
    relation: list[Condition] = field(default_factory=list)
    """The pairs of iterations that conflict."""
    claims: list[Claim] = field(default_factory=list)
    """The assumptions again, to be checked."""


class Tester:
    """For one loop. With `around`, the two iterations may also lie in different iterations of that outer loop."""

    def __init__(self, loop: LoopRun, around: LoopRun | None = None) -> None:
        self.loop = loop
        self.varying: Loops = frozenset((around or loop).nest())
        self._twins: dict[Atom, Poly] = {}
        self._domains: dict[tuple[int, bool], list[tuple[Condition, set[Atom]]]] = {}
        self.rows_known: dict[tuple[Condition, ...], dict[tuple[Poly, Poly], bool]] = {}
        """By domain: whether a column stays within a stride."""
        self.distance = self.twin(Poly.of(loop.counter)) - Poly.of(loop.counter)

    def varies(self, value: Poly | Atom) -> bool:
        return not self.varying.isdisjoint(value.loops)

    def is_twin(self, monomial: Monomial) -> bool:
        return any(twin.atom in monomial for twin in self._twins.values())

    def twin(self, poly: Poly) -> Poly:
        """The same value in the second iteration."""
        self._make_twins(poly.atoms)
        return poly.substitute(self._twins)

    def _twin_condition(self, condition: Condition) -> Condition:
        self._make_twins(condition_atoms(condition))
        return conditions.substitute(condition, self._twins)

    def _make_twins(self, atoms: Iterable[Atom]) -> None:
        for atom in sorted(atoms):
            if atom not in self._twins and self.varies(atom):
                definition = atom.definition
                if isinstance(definition, Quotient):
                    definition = Quotient(
                        self.twin(definition.dividend), self.twin(definition.divisor), definition.floor
                    )
                elif isinstance(definition, Choice):
                    condition, then, otherwise = definition
                    definition = Choice(
                        self._twin_condition(condition), self.twin(then), self.twin(otherwise)
                    )
                twin = Atom(
                    atom.name,
                    atom.kind,
                    atom.loops,
                    nonnegative=atom.nonnegative,
                    maximum=atom.maximum,
                    definition=definition,
                )
                self._twins[atom] = Poly.of(twin)

    def _domain(self, access: Access, is_second: bool) -> list[tuple[Condition, set[Atom]]]:
        key = (id(access.guard), is_second)
        if key not in self._domains:
            parts = [
                part
                for guard in (*access.guard, *(run.reached for run in access.nest))
                for part in conjuncts(guard)
            ]
            small = [part for part in parts if sum(1 for _ in tests(part)) <= _MAX_TESTS_IN_GUARD]
            renamed = map(self._twin_condition, small) if is_second else small
            self._domains[key] = [(part, with_operands(condition_atoms(part))) for part in renamed]
        return self._domains[key]

    def test(self, first: Access, second: Access) -> Outcome:
        steps = shared_steps(first.place.shape, second.place.shape)
        if steps is None:
            return Outcome(False)
        pairs = [
            (one, other)
            for one, other in zip(first.place.path[:steps], second.place.path, strict=False)
            if isinstance(one, Poly) and isinstance(other, Poly)
        ]
        if any(self._plainly_apart(one, other) for one, other in pairs):
            return Outcome(False)
        if any(
            not self.varying & condition_loops(guard) and negate(guard) in second.guard
            for guard in first.guard
        ):
            # They lie on the two sides of a test that goes the same way throughout.
            return Outcome(False)
        pairs = [(one, self.twin(other)) for one, other in pairs]
        differences = [one - other for one, other in pairs]
        domain = self._relevant(self._domain(first, False) + self._domain(second, True), differences)
        splitter = _Splitter(self, domain, pairs, first)
        outcome = Outcome(True)
        for may_assume in (False, True):
            relation = [*splitter.equal(may_assume), *domain]
            if may_assume and not splitter.assumed:
                break
            if (
                self._is_same_iteration(relation)
                or solver.solve([*relation, compare("!=", self.distance, ZERO)]) is None
            ):
                claims = [
                    claim for split in splitter.assumed for claim in self._claims(*split, first, second)
                ]
                return Outcome(False, [remark for remark, _, _ in splitter.assumed], claims=claims)
            outcome = Outcome(True, [], splitter.doubt(), relation)
        return outcome

    def _claims(
        self, remark: Remark, stride: Poly, column: Poly, first: Access, second: Access
    ) -> list[Claim]:
        if not column.terms:
            return [Claim((Reach(stride, first.guard, first.nest),), "!=", remark)]
        originals = {twin.atom: Poly.of(atom) for atom, twin in self._twins.items() if twin.atom}
        own = Poly({term: value for term, value in column.terms.items() if originals.keys().isdisjoint(term)})
        return within_stride(remark, stride, (first, own), (second, (own - column).substitute(originals)))

    def _is_same_iteration(self, relation: list[Condition]) -> bool:
        """Whether the relation plainly says so, or is plainly empty."""
        for part in (part for condition in relation for part in conjuncts(condition)):
            if isinstance(part, Test) and part.op == "=" and len(part.poly.terms) == 2:
                slope, _ = part.poly.split(self.loop.counter)
                if slope.constant and part.poly == self.distance * -slope.constant:
                    return True
        return FALSE in relation

    def _plainly_apart(self, one: Poly, other: Poly) -> bool:
        if one != other:
            return (one - other).constant is not None and not self.varies(one)
        slope, rest = one.split(self.loop.counter)
        return bool(slope.constant) and not self.varies(rest)

    def _relevant(
        self, domain: list[tuple[Condition, set[Atom]]], differences: list[Poly]
    ) -> list[Condition]:
        """Guards on unrelated data can only hide a conflict by never holding, so they are left out."""
        reached = with_operands(self.distance.atoms.union(*(difference.atoms for difference in differences)))
        pending, kept = domain, []
        while linked := [item for item in pending if not reached.isdisjoint(item[1])]:
            pending = [item for item in pending if reached.isdisjoint(item[1])]
            for condition, atoms in linked:
                kept.append(condition)
                reached |= atoms
        return list(dict.fromkeys(kept))


class _Splitter:
    """Turns `difference == 0` into linear conditions, by splitting `row * stride + column` into its parts.

    That is exact for any split in which the columns differ by less than the stride.
    """

    def __init__(
        self, tester: Tester, domain: list[Condition], pairs: list[tuple[Poly, Poly]], access: Access
    ) -> None:
        self._tester = tester
        self._domain = domain
        self._subscripts = [subscript for pair in pairs for subscript in pair]
        self._differences = [one - other for one, other in pairs]
        self._may_assume = False
        self._is_within = tester.rows_known.setdefault(tuple(domain), {})
        self._access = access
        self.assumed: list[tuple[Remark, Poly, Poly]] = []
        """With the stride, and the difference of columns that is taken to stay within it."""
        self._equations: list[Poly] = []

    def equal(self, may_assume: bool) -> list[Condition]:
        """When the two accesses have the same subscripts."""
        self._may_assume, self._equations = may_assume, []
        return [self._is_zero(difference) for difference in self._differences]

    def _is_zero(self, difference: Poly) -> Condition:
        splits = [(stride, *difference.divide(stride)) for stride in self._strides(difference)]
        splits = [split for split in splits if split[1].terms]
        for stride, row, column in splits:
            if self._within(column, stride):
                return all_of((self._is_zero(row), self._is_zero(column)))
        for stride, row, column in splits:
            is_positive = compare(">", stride, ZERO)
            if self._within(column, stride * _NEIGHBOURING_ROWS, is_positive):
                shifts = range(1 - _NEIGHBOURING_ROWS, _NEIGHBOURING_ROWS)
                near = any_of(
                    all_of((self._is_zero(row - by), self._is_zero(column + stride * by))) for by in shifts
                )
                otherwise = all_of((negate(is_positive), compare("==", difference, ZERO)))
                return any_of((all_of((is_positive, near)), otherwise))
        if self._may_assume:
            for stride, row, column in sorted(
                splits + self._constant_split(difference),
                key=lambda split: (-max(map(len, split[0].terms)), len(split[0].terms)),
            ):
                if assumption := self._assumption(stride, row, column):
                    self.assumed.append((assumption, stride, column))
                    return all_of((self._is_zero(row), self._is_zero(column)))
        self._equations.append(difference)
        return compare("==", difference, ZERO)

    def _strides(self, difference: Poly) -> list[Poly]:
        found: dict[Poly, None] = {}
        for atom in sorted(filter(self._tester.varies, difference.atoms)):
            stride, _ = difference.split(atom)
            if stride.constant is None and not self._tester.varies(stride):
                lead = max(stride.terms.items(), key=lambda term: (len(term[0]), term[0]))[1]
                stride = stride if lead > 0 else -stride
                common = gcd(*map(int, stride.terms.values()))
                found.update({stride: None, stride.divide(Poly.of(common))[0]: None})
                if () in stride.terms and self._starts_an_inner_loop(atom):
                    # With `k` from `j`, `j * pitch + k` steps by `pitch + 1`, but its rows are `pitch` apart.
                    found[stride - stride.terms[()]] = None
        # A product of sizes, as between colour planes, is a multiple of each of them.
        products = [
            monomial for stride in (*found, difference) for monomial in stride.terms if len(monomial) > 1
        ]
        factors = {
            atom for monomial in products if not any(map(self._tester.varies, monomial)) for atom in monomial
        }
        found.update(dict.fromkeys(map(Poly.of, sorted(factors))))
        return sorted(found, key=lambda stride: max(map(len, stride.terms)))

    def _starts_an_inner_loop(self, counter: Atom) -> bool:
        rooms = (room for run in self._access.nest for room, _ in run.limits)
        return any(
            atom.loops == counter.loops and atom.kind == "counter" for room in rooms for atom in room.atoms
        )

    def _within(self, column: Poly, stride: Poly, *more: Condition) -> bool:
        if (column, stride) not in self._is_within:
            self._is_within[column, stride] = self._proves_within(column, stride, *more)
        return self._is_within[column, stride]

    def _proves_within(self, column: Poly, stride: Poly, *more: Condition) -> bool:
        if any(monomial and monomial not in self._mentioned for monomial in stride.terms):
            return False
        bounds = self._bounds
        if bounds.proves_nonnegative(stride - column - 1) and bounds.proves_nonnegative(stride + column - 1):
            return True
        if any(monomial and monomial not in self._mentioned for monomial in column.terms):
            return False
        outside = any_of((compare(">=", column, stride), compare("<=", column, -stride)))
        try:
            return solver.solve([outside, *self._domain, *more], _CASES_FOR_A_ROW) is None
        except solver.SolverError:
            return False

    @cached_property
    def _bounds(self) -> Bounds:
        return Bounds(part for known in solver.with_definitions(self._domain) for part in conjuncts(known))

    @cached_property
    def _mentioned(self) -> set[Monomial]:
        """A product that no condition mentions can be anything, as far as the solver knows."""
        known = solver.with_definitions(
            [*self._domain, *(compare("==", part, ZERO) for part in self._differences)]
        )
        known = known[: len(self._domain)] + known[len(self._domain) + len(self._differences) :]
        found = {monomial for condition in known for test in tests(condition) for monomial in test.poly.terms}
        return found | {
            (atom,) for part in self._differences for atom in part.atoms if atom.maximum is not None
        }

    def _constant_split(self, difference: Poly) -> list[tuple[Poly, Poly, Poly]]:
        """`a[i * 1024 + j]` with `j < n`, where only `n` can make a row too long."""
        varying = {
            monomial: value
            for monomial, value in difference.terms.items()
            if self._tester.varies(Poly({monomial: 1}))
        }
        originals = [
            abs(int(value)) for monomial, value in varying.items() if not self._tester.is_twin(monomial)
        ]
        twins = [abs(int(value)) for monomial, value in varying.items() if self._tester.is_twin(monomial)]
        length = min(max(originals, default=0), max(twins, default=0))
        if length < _LEAST_CONSTANT_ROW:
            return []
        stride = Poly.of(length)
        row, column = _split(difference, stride)
        if any(term and abs(int(value)) * _LEAST_COLUMNS > length for term, value in column.terms.items()):
            return []
        open_ended = [atom for atom in column.atoms if atom.kind == "counter" and _has_open_limit(atom)]
        at_start = (compare("==", Poly.of(atom), ZERO) for atom in open_ended)
        return (
            [(stride, row, column)] if open_ended and self._proves_within(column, stride, *at_start) else []
        )

    def _assumption(self, stride: Poly, row: Poly, column: Poly) -> Remark | None:
        """Only where the source says nothing that could make it false."""
        name, spans = self._access.place.name, (self._access.span,)
        if any(
            atom.kind == "counter" or isinstance(atom.definition, Choice)
            for atom in with_operands(stride.atoms)
        ):
            return None
        if not self._tester.varies(row):
            return None
        sizes = tuple(atom.name for atom in sorted(stride.atoms))
        if not column.terms:
            return Remark("nonzero-stride", f"{stride!r} is not 0", spans, sizes)
        quotients = (atom.definition for atom in row.atoms if self._tester.varies(atom))
        if any(isinstance(one, Quotient) and one.divisor.atoms & stride.atoms for one in quotients):
            # The multiple of `n` in `i % n` is no row.
            return None
        own = self._tester.distance.atoms
        if len(own & row.atoms) == 1 and own & column.atoms:
            # One access steps by the stride and the other by elements, so these are no rows.
            return None
        atoms = with_operands(column.atoms)
        is_shifted = any(
            monomial and not self._tester.varies(Poly({monomial: 1})) for monomial in column.terms
        )
        if is_shifted or any(self._tester.varies(atom) and atom.kind in ("load", "opaque") for atom in atoms):
            return None
        is_tied = stride.constant is None and not is_free(stride, self._domain, atoms)
        if (
            is_tied and not self._fits_unless_a_size_is_negative(column, stride)
        ) or self._starts_before_its_row(stride):
            return None
        return Remark("row-in-bounds", f"each row of {name} fits within its stride, {stride!r}", spans, sizes)

    def _fits_unless_a_size_is_negative(self, column: Poly, stride: Poly) -> bool:
        """As when `x` runs from `border` to `w - border`."""
        atoms = with_operands(atom for condition in self._domain for atom in condition_atoms(condition))
        sizes = [
            atom for atom in sorted(atoms) if atom.kind in ("input", "load") and not self._tester.varies(atom)
        ]
        return self._proves_within(column, stride, *(compare(">=", Poly.of(size), ZERO) for size in sizes))

    def _starts_before_its_row(self, stride: Poly) -> bool:
        """`a[i * ld + j - 1]` with `j` from 0 leaves its row whatever `ld` is."""
        for subscript in self._subscripts:
            row, column = _split(subscript, stride)
            is_plain = all(atom.kind == "counter" for atom in column.atoms) and self._tester.varies(column)
            if (
                row.terms
                and is_plain
                and column.terms.get((), 0) < 0
                and solver.solve([compare("<", column, ZERO), *self._domain]) is not None
            ):
                return True
        return False

    def doubt(self) -> Remark | None:
        name, varies = self._access.place.name, self._tester.varies
        bounded = with_operands(atom for condition in self._domain for atom in condition_atoms(condition))
        for equation in self._equations:
            atoms = sorted(with_operands(equation.atoms), key=lambda atom: (atom not in equation.atoms, atom))
            if data := [atom for atom in atoms if varies(atom) and atom.kind in ("load", "opaque")]:
                return Remark(
                    "indirect",
                    f"the element of {name} that it uses depends on {data[0].name}, which may repeat a value; "
                    "it is parallel if no two iterations use the same one",
                )
            known = {
                monomial
                for condition in self._domain
                for test in tests(condition)
                for monomial in test.poly.terms
            }
            is_product = any(
                len(monomial) > 1 and (monomial not in known or any(map(varies, monomial)))
                for monomial in equation.terms
            )
            if is_product or any(varies(atom) and not _is_linear(atom) for atom in atoms):
                return Remark(
                    "subscript",
                    f"the subscripts of {name} could not be shown to differ between iterations; "
                    "an assert that relates the loop's bounds to the stride may settle it",
                )
            if free := [
                atom for atom in atoms if atom.kind in ("input", "load", "opaque") and atom not in bounded
            ]:
                return Remark(
                    "offset",
                    f"whether iterations share an element of {name} depends on {free[0].name}; "
                    "an assert on its range may settle it",
                )
        return None


def within_stride(remark: Remark, stride: Poly, *columns: tuple[Access, Poly]) -> list[Claim]:
    """That the columns of two accesses differ by less than a stride."""
    return [
        Claim(
            (Reach(stride - 1 - ours, one.guard, one.nest), Reach(theirs, other.guard, other.nest)),
            ">=",
            remark,
        )
        for (one, ours), (other, theirs) in (columns, columns[::-1])
    ]


def _split(value: Poly, stride: Poly) -> tuple[Poly, Poly]:
    """Row and column. A constant goes to the nearest row."""
    row, column = value.divide(stride)
    rows = round(column.terms.get((), 0) / stride.constant) if stride.constant else 0
    return row + rows, column - stride * rows


def is_free(stride: Poly, guards: Iterable[Condition], taken: set[Atom]) -> bool:
    """Whether nothing ties some part of a stride to the loop's bounds."""
    tied = set(taken)
    for test in (test for guard in guards for test in tests(guard)):
        if len(atoms := with_operands(test.poly.atoms)) > 1:
            tied |= atoms
    return any(atom.kind != "derived" and atom not in tied for atom in with_operands(stride.atoms))


def _has_open_limit(counter: Atom) -> bool:
    rooms = [with_operands(room.atoms) for room, _ in loop_of(counter).limits]
    return bool(rooms) and all(
        atoms and all(atom.kind in ("input", "load") for atom in atoms) for atoms in rooms
    )


def _is_linear(atom: Atom) -> bool:
    if isinstance(atom.definition, Quotient):
        dividend, divisor, _ = atom.definition
        return divisor.constant is not None and all(len(monomial) < 2 for monomial in dividend.terms)
    return atom.kind == "counter" or isinstance(atom.definition, Choice)
