"""The operations of an expression that run together, as one probe."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from wattlens_trainer.profile.probes.dialects import DONE, INTEGER, OWNING, SINGLE, UNSEEN_WRITES, WIDE

Kind = int | str
"""Known, or the name of a constant that the compiler works out."""


@dataclass
class Straight:
    """Statements that run one after the other without a branch. Times count steps along dependence chains."""

    ready: dict[str, int] = field(default_factory=dict)
    longest: int = 0
    counted: int = 0

    def step(self, *operands: int) -> int:
        time = max(operands, default=0) + 1
        self.longest = max(self.longest, time)
        return time


@dataclass
class Tally:
    straight: Straight
    control: int = 0
    _definitions: dict[str, str] = field(default_factory=dict)
    _operations: Counter[Kind] = field(default_factory=Counter)
    _divisions: Counter[Kind] = field(default_factory=Counter)
    _copies: Counter[Kind] = field(default_factory=Counter)

    def named(self, constant: str) -> Kind:
        return self._definitions.setdefault(constant, f"wattlens_kind{len(self._definitions)}")

    def joined(self, first: Kind, second: Kind) -> Kind:
        if isinstance(first, int) and isinstance(second, int):
            return first | second
        if INTEGER in (first, second) or first == second:
            return first or second
        return self.named(f"(int){first} | (int){second}")

    def add(self, kind: Kind, is_division: bool = False) -> None:
        self._operations[kind] += 1
        if is_division:
            self._divisions[kind] += 1

    def copies(self, kind: Kind) -> None:
        self._copies[kind] += 1

    def before(self, expression: str) -> str:
        """The expression, with the probe if there is anything to count."""
        straight = self.straight
        amounts = {
            "integer": _total(self._operations, INTEGER, INTEGER),
            "single": _total(self._operations, SINGLE, SINGLE),
            "wide": _total(self._operations, WIDE, WIDE),
            "division": _total(self._divisions, INTEGER, WIDE),
            "control": str(self.control or ""),
            "chain": str(straight.longest - straight.counted or ""),
        }
        straight.counted = straight.longest
        lines = [f"{DONE}.{name} += {amount};" for name, amount in amounts.items() if amount]
        # The operators of a library's classes write where no probe sees it.
        if owning := _total(self._operations + self._copies, OWNING, OWNING):
            lines.append(f"if ({owning}) {UNSEEN_WRITES};")
        if not lines:
            return expression
        if self._definitions:
            constants = ", ".join(f"{name} = {value}" for value, name in self._definitions.items())
            lines.insert(0, f"enum {{ {constants} }};")
        return f"(({{ {' '.join(lines)} (void)0; }}), {expression})"


def _total(counts: Counter[Kind], least: int, most: int) -> str:
    known = sum(times for kind, times in counts.items() if isinstance(kind, int) and least <= kind <= most)
    test = f"== {least}" if least == most else f"<= {most}"
    terms = [f"{times} * ((int){kind} {test})" for kind, times in counts.items() if isinstance(kind, str)]
    return " + ".join([*terms, *([str(known)] if known else [])])
