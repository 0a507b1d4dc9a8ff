"""The test in front of a variant: all that it rests on, so that the original runs where any of that fails."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from itertools import combinations

import islpy as isl

from wattlens.ir.integers import limits
from wattlens.ir.types import INT, LONG, Pointer, Scalar
from wattlens.port.text import grouped
from wattlens_trainer.tune.scop import sets
from wattlens_trainer.tune.scop.model import Memory, Scop
from wattlens_trainer.tune.variants.dependences import IllegalError
from wattlens_trainer.tune.variants.expressions import as_c
from wattlens_trainer.tune.variants.magnitudes import peak, peak_in
from wattlens_trainer.tune.variants.spelling import Spelling

MACROS = {
    "TUNED_APART": """(a, a_end, b, b_end) \\
    ((const char *)(a_end) <= (const char *)(b) || (const char *)(b_end) <= (const char *)(a))""",
    "TUNED_LENGTH": "(row) ((long)(sizeof((row)[0]) ? sizeof(row) / sizeof((row)[0]) : 0))",
}


def context_of(scop: Scop, sizes: isl.Set) -> isl.Set:
    """The sizes that a variant is for: those at which each statement runs that does at `sizes`."""
    running = (statement.domain.params() for statement in scop.statements)
    conditions = [one.sizes for one in scop.requirements if not one.is_about_a_type] + [
        one for one in running if not one.is_disjoint(sizes)
    ]
    parts = (
        reduce(isl.Set.intersect, conditions, sets.everything()).compute_divs().coalesce().get_basic_sets()
    )
    return next(
        isl.Set.from_basic_set(part) for part in parts if not isl.Set.from_basic_set(part).is_disjoint(sizes)
    )


class Guard:
    def __init__(self, scop: Scop, context: isl.Set) -> None:
        self._scop, self._context = scop, context
        self._test = isl.AstBuild.from_context(isl.Set.universe(context.space)).expr_from_set(context)
        firsts: dict[Memory, list[isl.Set]] = defaultdict(list)
        columns: dict[tuple[Memory, str], list[isl.Set]] = defaultdict(list)
        for reference in (one for statement in scop.statements for one in statement.references):
            memory, used = reference.array.memory, reference.relation.range().intersect_params(context)
            if not (memory.is_variable or used.is_empty()):
                firsts[memory].append(_along(used, 0))
                for at, row in enumerate(reference.rows, used.dim(sets.SET) - len(reference.rows)):
                    columns[memory, row.steps].append(_along(used, at))
        variables = {
            one for one in scop.memories if one.is_variable and isinstance(one.root.type, Scalar | Pointer)
        }
        self._pairs = list(_may_overlap([one for one in scop.memories if one in firsts or one in variables]))
        tested = {one for pair in self._pairs for one in pair}
        self._ranges = {memory: self._ends(some) for memory, some in firsts.items() if memory in tested}
        self._last_columns = {
            (memory, steps): self._ends(some)[1]
            for (memory, steps), some in columns.items()
            if memory.is_written or memory in tested
        }
        self._bounded = [size for size in scop.sizes if self._rests_on(size.atom.name)]

    def _ends(self, values: Sequence[isl.Set]) -> list[isl.AstExpr]:
        whole, build = reduce(isl.Set.union, values).coalesce(), isl.AstBuild.from_context(self._context)
        return [build.expr_from_pw_aff(end.coalesce()) for end in (whole.dim_min(0), whole.dim_max(0))]

    def conditions(self, spelling: Spelling, loops: isl.AstNode) -> list[str]:
        """Each can be evaluated once those before it hold. Raises IllegalError if the loops always overflow."""
        scop, bits = self._scop, self._bits(spelling, loops)
        wide = {name: f"(long){text.removeprefix('(long)')}" for name, text in spelling.sizes.items()}

        def written(expression: isl.AstExpr, plus: int = 0) -> str:
            fits = peak(expression, _bounds(bits)) < limits(spelling.counter_type)[1]
            return as_c(expression, spelling.sizes if fits else wide, plus)

        def range_of(memory: Memory) -> str:
            name = spelling.operand(memory.root)
            if memory.is_variable:
                return f"&{name}, &{name} + 1"
            start = f"{name}.data()" if memory.is_vector else name
            factors = spelling.sizes if repr(memory.pitch) in wide else wide
            pitch = re.sub(r"p\d+", lambda size: factors[size[0]], repr(memory.pitch))
            first, last = self._ranges[memory]
            return ", ".join(_moved(start, text, pitch) for text in (written(first), written(last, 1)))

        return [
            *(f"{name} == {grouped(value)}" for name, value in scop.fixed.items() if spelling.keeps_macros),
            *map(spelling.of, sorted(scop.pointers, key=lambda one: one.span[1] - one.span[0])),
            *self._limits(spelling, bits),
            *[written(self._test)] * (not self._context.plain_is_universe()),
            *(
                f"{written(last, 1)} <= TUNED_LENGTH({spelling.operand(memory.root)}{steps})"
                for (memory, steps), last in self._last_columns.items()
            ),
            *(f"TUNED_APART({range_of(one)}, {range_of(other)})" for one, other in self._pairs),
        ]

    def _bits(self, spelling: Spelling, loops: isl.AstNode) -> dict[str, int]:
        """Skewed and tiled bounds reach some times as far as the original's, so they may need smaller sizes."""
        own = [
            self._test,
            *self._last_columns.values(),
            *(one for ends in self._ranges.values() for one in ends),
        ]
        for most in range(max(self._scop.size_bits.values(), default=1), 0, -1):
            bits = {name: min(most, count) for name, count in self._scop.size_bits.items()}
            if peak_in(loops, _bounds(bits)) <= limits(spelling.counter_type)[1] and all(
                peak(one, _bounds(bits)) < limits(LONG)[1] for one in own
            ):
                return bits
        raise IllegalError

    def _limits(self, spelling: Spelling, bits: Mapping[str, int]) -> Iterator[str]:
        lengths: dict[str, list[str]] = defaultdict(list)
        for size in self._bounded:
            name, text = size.atom.name, spelling.sizes[size.atom.name]
            if size.type.bits <= bits[name]:
                continue
            most = f"(1{'L' * (bits[name] >= INT.bits - 1)} << {bits[name]})"
            if not size.type.signed or self._context.is_subset(sets.named(name).nonneg_set()):
                lengths[most].append(text.removeprefix("(long)"))
            else:
                yield f"{text} > -{most} && {text} < {most}"
        # The cast makes a negative one too large.
        yield from (f"(unsigned long){grouped(' | '.join(some))} < {most}" for most, some in lengths.items())

    def _rests_on(self, name: str) -> bool:
        """A variable that is only compared with data is read as a size too."""
        statements = self._scop.statements
        parts: list[isl.Set | isl.Map] = [self._context, *(one.domain for one in statements)]
        parts += [reference.relation for one in statements for reference in one.references]
        return any(name == atom.name for one in self._scop.memories for atom in one.pitch.atoms) or any(
            (at := part.find_dim_by_name(sets.PARAM, name)) >= 0 and part.involves_dims(sets.PARAM, at, 1)
            for part in parts
        )


def _bounds(bits: Mapping[str, int]) -> dict[str, int]:
    return {name: 1 << count for name, count in bits.items()}


def _along(elements: isl.Set, at: int) -> isl.Set:
    later = elements.dim(sets.SET) - at - 1
    return elements.project_out(sets.SET, at + 1, later).project_out(sets.SET, 0, at).reset_tuple_id()


def _moved(start: str, rows: str, pitch: str) -> str:
    offset = grouped(rows) if pitch == "1" else f"(long){grouped(rows)} * {grouped(pitch)}"
    return start if rows == "0" else f"{start} + {offset}"


def _may_overlap(memories: list[Memory]) -> Iterator[tuple[Memory, Memory]]:
    for one, other in combinations(memories, 2):
        is_known = one.is_unreachable or other.is_unreachable or (one.is_own_object and other.is_own_object)
        if (one.is_written or other.is_written) and not is_known and _may_share_a_type(one, other):
            yield one, other


def _may_share_a_type(one: Memory, other: Memory) -> bool:
    """Programs do pun arrays, but an array is not laid over a variable of another type, except as bytes."""
    if not (one.is_variable or other.is_variable):
        return True
    kinds = [{(type_.kind, type_.bits) for type_ in memory.types} for memory in (one, other)]
    has_bytes = any(
        memory.is_written and bits == 8
        for memory, own in zip((one, other), kinds, strict=True)
        for _, bits in own
    )
    return has_bytes or bool(kinds[0] & kinds[1])
