"""Values for the sizes that the source leaves open."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from wattlens.analysis.facts import Facts
from wattlens.analysis.trace import LoopRun
from wattlens.analysis.work import ROW_BYTES
from wattlens.findings import Size
from wattlens.ir.conditions import Choice, Quotient, operands, with_operands
from wattlens.ir.poly import Atom, Poly

_BY_NAME = [
    (re.compile(pattern), value)
    for pattern, value in (
        (r"(.*_)?(rad|radius)|half_?(win|window|size|width)", 2),
        (r"k_?(size|sz|w|h|width|height)|(kernel|filter|mask|pool)_?(size|width|height|w|h|dim)", 3),
        (r"(n|num)?_?taps|order", 64),
        (r"inc_?\w?|(.*_)?stride(_?[xywh])?|groups|dilation|pad(ding)?(_?[xywh])?|batch(_?size)?|step", 1),
        (r"(n|num)?_?channels(\(\))?|ch|cn|nc", 3),
        (r"(n|num)?_?(bins|levels)", 256),
        (r"(n|num)?_?(classes|clusters|features|dims?|centers|centroids)", 32),
        (r"(block|tile|chunk)(_?(size|sz|len))?|bs", 32),
        (r"(n|num)?_?threads|omp_num_threads", 4),
        (
            r"(n|t|num|max|total)?_?(time_?)?(steps|iters?|iterations|epochs|sweeps|frames|reps|runs)|tmax",
            100,
        ),
    )
]
_IMAGE_WIDTH = re.compile(r"(.*_)?(w|width|cols)")
_IMAGE_HEIGHT = re.compile(r"(.*_)?(h|height|rows)")
_WINDOW, _TAPS, _STEPS, _IRREGULAR_TRIPS, _CHANNELS = 5, 64, 100, 16, 3
# By how many open sizes multiply: to about a million elements, and at most about a billion iterations.
_EXTENT_BY_DATA = {1: 1 << 20, 2: 1024, 3: 128, 4: 32}
_EXTENT_BY_WORK = {1: 1 << 20, 2: 4096, 3: 1024, 4: 128, 5: 64}
_SMALLEST_EXTENT = 16


def canonical(name: str) -> str:
    return name.replace(" ", "").replace("->", ".").removeprefix("this.")


def _short(name: str) -> str:
    return name.rsplit(".", 1)[-1]


def open_atoms(polys: Iterable[Poly]) -> list[Atom]:
    """Those that are not worked out from others."""
    found: set[Atom] = set()
    pending = {atom for poly in polys for atom in poly.atoms}
    while pending:
        atom = pending.pop()
        if isinstance(atom.definition, Quotient):
            pending |= operands(atom)
        elif isinstance(atom.definition, Choice):
            pending |= atom.definition.then.atoms | atom.definition.otherwise.atoms
        elif atom.kind != "counter":
            found.add(atom)
    return sorted(found)


def given_size(name: str, given: Mapping[str, Size]) -> Size | None:
    """`w` also sets `im.w`."""
    names = (name, _short(name), name.removesuffix(".size()"))
    found = [given[key] for key in names if key in given]
    return min(found, key=lambda size: ("set", "comment", "call-site").index(size.origin)) if found else None


def defaults(facts: Facts) -> tuple[dict[str, int], set[str]]:
    """A value for each open size of a function's loops, by its role; and the sizes that are extents of data."""
    values: dict[str, int] = {}
    extents: dict[str, int] = {}
    for nest in facts.nests:
        roles = _roles(nest, facts)
        for name, value in roles.items():
            values.setdefault(name, value)
    for nest in facts.nests:
        for name, value in _extents(nest, facts, values).items():
            extents[name] = min(value, extents.get(name, value))
    return {**values, **extents}, set(extents)


def _roles(nest: LoopRun, facts: Facts) -> dict[str, int]:
    counts, found = facts.work.counts, {}
    streams = list(facts.work.all_streams(nest))
    trips = {loop: counts.trips(loop) for loop in nest.nest()}
    names = {_short(atom.name).lower() for atom in open_atoms(trips.values())}
    windows = [loop for loop in trips if _is_window(loop, facts, nest)]
    for loop, count in trips.items():
        atoms = open_atoms([count])
        is_repetition = (
            loop.inner
            and streams
            and not any(stream.moves_in(loop) and loop in stream.strides for stream in streams)
            and not facts.judgement(loop).is_safe
        )
        for atom in atoms:
            short, slope = _short(atom.name).lower(), sum(count.split(atom)[0].terms.values())
            by_name = next((value for pattern, value in _BY_NAME if pattern.fullmatch(short)), None)
            if atom in counts.guesses:
                value: int | None = (
                    _STEPS if is_repetition and not loop.outer else _IRREGULAR_TRIPS if loop.outer else None
                )
            elif loop in windows and len(atoms) == 1 and slope > 0:
                width = _WINDOW if len(windows) > 1 or len(loop.outer) > 1 else _TAPS
                value = by_name or max(1, int(width / slope))
            elif by_name is not None:
                value = by_name
            elif _is_divisor(atom, count):
                value = 2
            elif short == "c" and {"w", "h"} <= names:
                value = _CHANNELS
            elif is_repetition and len(atoms) == 1:
                value = _STEPS
            elif (
                atom.kind == "load"
                and any(one.kind == "counter" for one in with_operands([atom]))
                and not loop.inner
            ):
                value = _IRREGULAR_TRIPS
            else:
                value = None
            if value is not None:
                found.setdefault(atom.name, value)
    for atom in open_atoms(trips.values()):
        slopes = [sum(count.split(atom)[0].terms.values()) for count in map(_dividend, trips.values())]
        if min(slopes) < 0 and max(slopes) <= 0:
            # It is only ever subtracted: where a range starts, or a window's width.
            found.setdefault(atom.name, _CHANNELS if _short(atom.name).lower() == "size" else 0)
    return found


def _dividend(count: Poly) -> Poly:
    return count.substitute(
        {
            atom: _dividend(atom.definition.dividend)
            for atom in count.atoms
            if isinstance(atom.definition, Quotient)
        }
    )


def _is_divisor(atom: Atom, count: Poly) -> bool:
    quotients = (one.definition for one in with_operands(count.atoms))
    return any(isinstance(one, Quotient) and one.divisor.atom is atom for one in quotients)


def _is_window(loop: LoopRun, facts: Facts, nest: LoopRun) -> bool:
    """Its counter is added to another's in a subscript, and it is the one that does not pick the output."""
    streams = list(facts.work.all_streams(loop))
    if loop.limits and any(atom.kind == "counter" for atom in facts.work.counts.trips(loop).atoms):
        return False
    for stream in streams:
        stride = stream.strides.get(loop)
        for other, other_stride in stream.strides.items():
            if stride and other is not loop and _is_multiple(other_stride, stride):
                picks = {
                    run: any(one.stores and run in one.strides for one in facts.work.all_streams(nest))
                    for run in (loop, other)
                }
                if (picks[other] and not picks[loop]) or (
                    picks[other] == picks[loop] and other in loop.outer and other_stride in (stride, -stride)
                ):
                    return True
    return False


def _is_multiple(stride: Poly, unit: Poly) -> bool:
    """Equal, or equal but for a convolution's step."""
    times, rest = stride.divide(unit)
    return not rest.terms and (
        times.constant in (1, -1) or (times.atom is not None and "stride" in times.atom.name.lower())
    )


def _extents(nest: LoopRun, facts: Facts, settled: Mapping[str, int]) -> dict[str, int]:
    work = facts.work
    iterations = [work.counts.iterations(loop, nest) for loop in nest.nest()]
    names = {atom.name for atom in open_atoms(iterations)} - settled.keys()

    def degree(polys: Iterable[Poly]) -> int:
        monomials = (monomial for poly in polys for monomial in _dividend(poly).terms)
        return max(
            (
                sum(any(one.name in names for one in open_atoms([Poly.of(atom)])) for atom in monomial)
                for monomial in monomials
            ),
            default=0,
        )

    data, total = degree(part for use in work.arrays(nest) for part in use.bytes), degree(iterations)
    extent = min(_EXTENT_BY_DATA.get(max(1, data), _SMALLEST_EXTENT), _EXTENT_BY_WORK.get(max(1, total), 32))
    values = dict.fromkeys(sorted(names), extent)
    widths = [name for name in names if _IMAGE_WIDTH.fullmatch(_short(name).lower())]
    heights = [name for name in names if _IMAGE_HEIGHT.fullmatch(_short(name).lower())]
    if widths and heights and total == 2:
        values.update({**dict.fromkeys(widths, 1920), **dict.fromkeys(heights, 1080)})
    return values


def stride_default(atom: Atom, longest: int) -> int:
    """For a size that only spaces accesses out."""
    if atom is ROW_BYTES:
        return 4 * max(longest, 1024)
    short = _short(atom.name).lower()
    is_element_step = re.fullmatch(r"inc_?\w?|stride(_?[xy])?|s|cn|ch|(n|num)?_?channels(\(\))?", short)
    return (
        (_CHANNELS if "c" in short[:2] and not short.startswith("inc") else 1)
        if is_element_step
        else max(longest, 1024)
    )
