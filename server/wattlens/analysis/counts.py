"""Trip counts and extents as plain polynomials, for pricing. Unlike the verdicts' values, these are approximate."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from fractions import Fraction

from wattlens.analysis.trace import LoopRun
from wattlens.ir.conditions import Choice, Quotient, with_operands
from wattlens.ir.poly import ONE, Atom, Poly

_ROUNDED_FROM = 16


def loop_of(counter: Atom) -> LoopRun:
    (loop,) = counter.loops
    assert isinstance(loop, LoopRun)
    return loop


def count_name(loop: LoopRun) -> str:
    """For a trip count that no size in the source stands for."""
    return "inner_iterations" if loop.outer else "iterations"


def _follows_a_counter(poly: Poly) -> bool:
    return any(atom.kind == "counter" for atom in with_operands(poly.atoms))


def _depends_on_data(room: Poly) -> bool:
    """As the distance between two entries of a table of offsets does."""
    return sum(atom.kind in ("load", "opaque") and bool(atom.loops) for atom in room.atoms) > 1


class Counts:
    """For the loops of one function."""

    def __init__(self, observed: Mapping[LoopRun, float], names: Mapping[Atom, str]) -> None:
        self.observed = dict(observed)
        """Mean trip counts from a real run, which stand in for what the source says."""
        self.names = names
        """Derived values that count as open sizes, because a run can give them by these names."""
        self._smooth = {atom: Poly.of(Atom(name, "input")) for atom, name in names.items()}
        self._trips: dict[LoopRun, Poly] = {}
        self._iterations: dict[tuple[LoopRun, LoopRun], Poly] = {}
        self.guessed: set[LoopRun] = set()
        """The loops whose trip counts depend on data."""
        self.guesses: set[Atom] = set()
        """Stand-ins for those counts."""

    def smooth(self, poly: Poly) -> Poly:
        """Without rounding, and without clamping at borders."""
        derived = [atom for atom in poly.atoms if atom.kind == "derived"]
        return poly.substitute({atom: self._smooth_atom(atom) for atom in derived}) if derived else poly

    def _smooth_atom(self, atom: Atom) -> Poly:
        if atom not in self._smooth:
            result = Poly.of(atom)
            match atom.definition:
                case Quotient(dividend, divisor, _) if divisor.constant:
                    result = self.smooth(dividend) * Fraction(1, divisor.constant)
                case Choice(_, then, otherwise) if (
                    then.atom and otherwise.atom and then.atom.name == otherwise.atom.name
                ):
                    # One path forgot a size that the other kept.
                    result = then
                case Choice(_, then, otherwise) if then.constant is None or otherwise.constant is None:
                    sides = sorted(
                        (then, otherwise),
                        key=lambda side: (not _follows_a_counter(side), side.constant is not None),
                    )
                    if _follows_a_counter(sides[0]) or sides[1].constant == 0:
                        result = self.smooth(sides[0])
            self._smooth[atom] = result
        return self._smooth[atom]

    def trips(self, loop: LoopRun) -> Poly:
        """In terms of sizes and of outer loops' counters."""
        if loop not in self._trips:
            self._trips[loop] = self._count(loop)
        return self._trips[loop]

    def _count(self, loop: LoopRun) -> Poly:
        if (mean := self.observed.get(loop)) is not None:
            return Poly.of(round(mean) if mean >= _ROUNDED_FROM else Fraction(mean).limit_denominator(1000))
        if loop.limits and not _depends_on_data(loop.limits[0][0]):
            counts = [self._within(*limit) for limit in loop.limits]
            return next((count for count in counts if count.constant is not None), counts[0])
        if loop.ceiling and not _depends_on_data(loop.ceiling[0]):
            # Data end it somewhere below a known limit.
            self.guessed.add(loop)
            return self._within(*loop.ceiling) * Fraction(1, 2)
        guess = Atom(count_name(loop), "input")
        self.guesses.add(guess)
        self.guessed.add(loop)
        return Poly.of(guess)

    def _within(self, exact_room: Poly, stride: Poly) -> Poly:
        room, by = self.smooth(exact_room), stride.constant
        if by and room.constant is not None:
            return Poly.of(max(0, room.constant // by + 1))
        if by:
            return (room + 1) * Fraction(1, by)
        name, loops = f"({room + 1!r})/({stride!r})", room.loops | stride.loops
        return Poly.of(Atom(name, "derived", loops, definition=Quotient(room + stride, stride, True)))

    def iterations(self, loop: LoopRun, root: LoopRun) -> Poly:
        """Of `loop`, in one run of `root`, if every branch leads there."""
        if (loop, root) not in self._iterations:
            total = ONE
            for run in reversed(loop.path_from(root)):
                total = total.sum_over(run.counter, self.trips(run))
            self._iterations[loop, root] = total
        return self._iterations[loop, root]

    def extent(self, offset: Poly, loops: Iterable[LoopRun]) -> Poly:
        """How many values a sum of counters takes. `loops` run from outer to inner."""
        inner_first = list(loops)[::-1]
        return self._highest(offset, inner_first) + self._highest(-offset, inner_first) + 1

    def _highest(self, offset: Poly, inner_first: list[LoopRun]) -> Poly:
        for loop in inner_first:
            slope, rest = offset.split(loop.counter)
            offset = rest + slope * (self.trips(loop) - 1) if sum(slope.terms.values()) > 0 else rest
        return offset
