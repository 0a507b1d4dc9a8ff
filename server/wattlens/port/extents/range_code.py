"""Ranges and checks, as C for the support header."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import groupby

from wattlens.analysis.counts import loop_of
from wattlens.ir.conditions import (
    FALSE,
    TRUE,
    Condition,
    Quotient,
    all_of,
    any_of,
    compare,
    negate,
    with_operands,
)
from wattlens.ir.poly import ZERO, Atom, Poly
from wattlens.port.extents.cover import Closed, Cover, Scan, Sum, atoms_of, simplified
from wattlens.port.extents.footprint import Check, Footprint
from wattlens.port.extents.signs import Signs
from wattlens.port.names import Names
from wattlens.port.text import indented, listed, ungrouped

_WIDTH = 90
_AND_ON_NEXT_LINE = " &&\n    "


class RangeCode:
    def __init__(self, footprint: Footprint, names: Names) -> None:
        self._formulas, self._arithmetic, self._names = footprint.formulas, footprint.arithmetic, names

    def lines(self, targets: Sequence[tuple[str, Cover]]) -> list[str]:
        """Widens each `wattlens_range`. Those under the same tests share an `if`."""
        order = list(dict.fromkeys(frozenset(node.tests) for _, node in targets))
        lines = []
        ordered = sorted(targets, key=lambda target: order.index(frozenset(target[1].tests)))
        for _, group in groupby(ordered, key=lambda target: frozenset(target[1].tests)):
            same = list(group)
            lines += self._when(same[0][1].tests, self._bodies(same))
        return lines

    def _bodies(self, targets: list[tuple[str, Cover]]) -> list[str]:
        poly, lines = self._formulas.poly, []
        scans: dict[tuple[object, ...], list[tuple[str, Cover]]] = {}
        for target, node in targets:
            if isinstance(node, Closed):
                lines.append(
                    listed(
                        "wattlens_include(",
                        [f"&{target}", ungrouped(poly(node.low)), ungrouped(poly(node.high))],
                        ");",
                    )
                )
            elif isinstance(node, Scan):
                scans.setdefault(node[1:4], []).extend((target, inner) for inner in node.body)
            else:
                lines += self._sum(target, node)
        for node in {one[1:4]: one for _, one in targets if isinstance(one, Scan)}.values():
            lines += self._scan(node, scans[node[1:4]])
        return lines

    def _scan(self, node: Scan, targets: list[tuple[str, Cover]]) -> list[str]:
        formulas, name = self._formulas, self._counter(node.counter)
        test = formulas.condition(compare("<=", Poly.of(node.counter), node.last))
        header = f"for (long {name} = {formulas.poly(node.first)}; {test}; {name}++)"
        lines, named = [], []
        for atom in sorted(with_operands(atom for _, inner in targets for atom in atoms_of(inner))):
            parts = with_operands([atom])
            is_ready = all(
                one.kind != "load" and (one.kind != "counter" or one is node.counter) for one in parts
            )
            if isinstance(atom.definition, Quotient) and node.counter in parts and is_ready:
                lines.append(
                    f"const long {(own := self._names.fresh('quotient'))} = {formulas.poly(Poly.of(atom))};"
                )
                formulas.counters[atom] = own
                named.append(atom)
        lines += self.lines(targets)
        for atom in named:
            del formulas.counters[atom]
        return _under(header, lines)

    def _sum(self, target: str, node: Sum) -> list[str]:
        parts = [self._names.fresh("part") for _ in node.parts]
        ends = [
            " + ".join(
                (*(f"{part}.{end}" for part in parts), *([self._formulas.poly(rest)] * bool(rest.terms)))
            ).replace("+ -", "- ")
            for end, rest in (("first", node.low), ("last", node.high))
        ]
        lines = [listed("wattlens_include(", [f"&{target}", *ends], ");")]
        for part, nodes in reversed(list(zip(parts, node.parts, strict=True))):
            lines = self.gathered([part], [nodes]) + _under(f"if (wattlens_has_values({part}))", lines)
        return lines

    def gathered(self, names: list[str], parts: list[list[Cover]]) -> list[str]:
        lines = [f"wattlens_range {', '.join(f'{name} = wattlens_nothing()' for name in names)};"]
        return lines + self.lines(
            [(name, node) for name, nodes in zip(names, parts, strict=True) for node in nodes]
        )

    def _counter(self, counter: Atom) -> str:
        if counter not in self._formulas.counters:
            stepped = next((variable.name for variable in loop_of(counter).steps), "loop")
            self._formulas.counters[counter] = self._names.fresh(f"{stepped}_count")
        return self._formulas.counters[counter]

    def _when(self, tests: Sequence[Condition], lines: list[str]) -> list[str]:
        return _under(self._if(all_of(tests)), lines) if tests and lines else lines

    def _if(self, condition: Condition) -> str:
        text = self._formulas.condition(condition)
        return f"if ({text if len(text) < _WIDTH else text.replace(' && ', _AND_ON_NEXT_LINE)})"

    def checks(self, checks: Sequence[Check], failure: Callable[[str], str]) -> list[str]:
        """`failure` gives the statement to run when the assumption with this message is false."""
        found: dict[object, list[str]] = {}
        for claim, parts in checks:
            statement = failure(claim.remark.message)
            closed = [nodes[0] for nodes in parts if len(nodes) == 1 and isinstance(nodes[0], Closed)]
            if len(closed) == len(parts):
                if (broken := self._broken(closed, claim.op)) != FALSE:
                    found.setdefault(broken, _under(self._if(broken), [statement]))
            elif all(parts) and (key := repr(parts)) not in found:
                names = [self._names.fresh("columns") for _ in parts]
                low, high = (" + ".join(f"{name}.{end}" for name in names) for end in ("first", "last"))
                test = f"{low} < 0" if claim.op == ">=" else f"{low} <= 0 && {high} >= 0"
                found[key] = self.gathered(names, parts) + _under(
                    f"if ({_all_hold_values(names)} && {test})", [statement]
                )
        return [line for lines in found.values() for line in lines]

    def _broken(self, parts: list[Closed], op: str) -> Condition:
        tests = simplified([test for part in parts for test in part.tests])
        low, high = sum((part.low for part in parts), ZERO), sum((part.high for part in parts), ZERO)
        if Signs(tests, self._arithmetic).is_nonnegative(low - (op != ">=")):
            return FALSE
        if op == ">=":
            holds = compare(">=", low, ZERO)
        else:
            holds = (
                compare("!=", low, ZERO)
                if low == high
                else any_of((compare(">", low, ZERO), compare("<", high, ZERO)))
            )
        return FALSE if holds == TRUE else all_of((*tests, negate(holds)))


def _all_hold_values(ranges: list[str]) -> str:
    return " && ".join(f"wattlens_has_values({name})" for name in ranges)


def _under(header: str, lines: list[str]) -> list[str]:
    is_one_statement = len(lines) == 1
    return [header, *indented(lines)] if is_one_statement else [f"{header} {{", *indented(lines), "}"]
