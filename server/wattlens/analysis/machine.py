"""What the parts of a symbolic run share: the call stack, and the way to report what they see."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import accumulate

from wattlens.analysis.arithmetic import unknown_integer
from wattlens.analysis.memory import Memory, State
from wattlens.analysis.pointers import Pointers
from wattlens.analysis.regions import Place, Root
from wattlens.analysis.trace import (
    HOST_CAN,
    BranchKey,
    Event,
    LoopRun,
    Obstacle,
    Operation,
    Premise,
    Reach,
    Remark,
)
from wattlens.analysis.values import Value, unknown
from wattlens.ir.conditions import Condition, compare
from wattlens.ir.nodes import Call, Expr, Function, Loop, Span, Symbol
from wattlens.ir.poly import ZERO, Loops, Poly
from wattlens.ir.types import BOOL, Type


class BudgetSpentError(Exception):
    pass


class PointlessCallError(Exception):
    """The call that is being followed has blocked the loops around it."""

    def __init__(self, obstacle: Obstacle) -> None:
        self.obstacle = obstacle


@dataclass(slots=True)
class Exit:
    """A path that has jumped, and waits for the run to reach its target."""

    target: str
    """ "break", "continue", "return", or a label after "goto "."""
    state: State
    span: Span
    value: Value = None


@dataclass(slots=True)
class Frame:
    function: Function
    calls: tuple[Span, ...]
    """The spans of the calls that led here, outermost first."""
    exits: list[Exit] = field(default_factory=list)


class Machine(Memory):
    is_for_pricing = False
    """No verdict will rest on the run, so it may guess where a run for verdicts must forget."""
    call_budget = 4_000
    """Past this many steps in one nest, calls are no longer entered; the function's own loops are still analysed."""

    def __init__(
        self,
        function: Function,
        pure_functions: Collection[str],
        followed: Collection[str],
        rates: Mapping[BranchKey, float],
    ) -> None:
        super().__init__()
        self.pure_functions = pure_functions
        self.followed = followed
        """Functions to enter even from outside any loop, to see their loops with real arguments."""
        self.rates = rates
        """How often branches were taken in a real run. They weigh work, and never bear on a verdict."""
        self.branches: set[BranchKey] = set()
        self.frames = [Frame(function, ())]
        self.places: dict[Symbol, Place] = {}
        self.pointers = Pointers()
        self.loops: list[LoopRun] = []
        self.updates: dict[Expr, str] = {}
        self.assignments: dict[Loop, list[Symbol]] = {}
        self.looping_labels: dict[Function, set[str]] = {}
        self.assigned_by: dict[Function, set[Symbol]] = {}
        self.is_alive = True
        """False after a jump, until a path arrives again."""
        self.never_wraps: set[Expr] = set()
        """Loop tests, and steps of loop counters, that could wrap only in a loop that never ends."""
        self.may_wrap: set[Expr] = set()
        """Those steps whose counter is narrower than its bound."""
        self.leaked: frozenset[Root] = frozenset()
        """Targets of the pointers that were cast to integers."""
        self.gaps: dict[Hashable, Poly] = {}
        self.detached: list[Event] = []
        """From the bodies of lambdas, which are no part of the loops around them."""
        self.entered_texts: set[str] = set()
        self.clobbering: set[Hashable] = set()
        """The loops known to run unknown code."""
        self.may_abandon_call = False
        self.statement: Span = (0, 0)
        self.steps = 0
        self.steps_before_nest = 0
        self.steps_in_minor_calls = 0
        """Spent in calls that are entered only for the values that they give."""

    @property
    def frame(self) -> Frame:
        return self.frames[-1]

    def site(self, span: Span) -> Span:
        """What to point at in the function being analysed: inside a callee, the call."""
        calls = self.frames[-1].calls
        return calls[0] if calls else span

    def text(self, span: Span) -> str:
        text = " ".join(self.frame.function.text[span[0] : span[1]].split())
        if ")" not in text and "(" not in text:
            return text
        # An operation's span runs from operand to operand, and so may lack their outer parentheses.
        depths = list(accumulate((letter == "(") - (letter == ")") for letter in text))
        unopened = max(0, -min(depths))
        return "(" * unopened + text + ")" * (depths[-1] + unopened)

    def unknown(self, node: Expr, name: str = "") -> Value:
        return self.unknown_of(node.type, node.span, name)

    def unknown_of(self, type_: Type, span: Span, name: str = "") -> Value:
        return unknown(
            name or self.text(span)[:40], type_, self.scope, Root("later", (self.frame.calls, span))
        )

    def unknown_condition(self) -> Condition:
        return compare(">", unknown_integer("a test on data", "opaque", self.scope, BOOL), ZERO)

    def count(self, operation: Operation, times: float = 1.0) -> None:
        if self.nest:
            self.nest[-1].operations[operation] += self.state.weight * times

    def stand_in(self, node: Call) -> Callable[[Call], Value] | None:
        """What to run in place of a call."""
        return None

    def branched(self, sides: tuple[Condition, ...], span: Span) -> None:
        """An `if` or a `switch` is about to take one of these ways."""

    def obstacle(self, code: str, message: str, span: Span, loops: Loops | None = None) -> None:
        callers = [frame.function.name for frame in self.frames[1:] if not frame.function.modelled]
        where = f" (in {callers[-1]})" if callers else ""
        remark = Remark(code, message.replace("{where}", where), (self.site(span),))
        self.events.append(Obstacle(remark, self.scope if loops is None else loops))
        if loops is None and code not in HOST_CAN:
            for loop in self.nest:
                loop.blocked_by.append(remark)
            if self.may_abandon_call:
                raise PointlessCallError(Obstacle(remark, self.scope))

    def assume_no_wrap(
        self,
        message: str,
        span: Span,
        *nonnegative: Poly,
        is_in_test: bool = False,
        bears_on_verdicts: bool = True,
    ) -> None:
        if self.scope:
            remark = Remark("no-wrap", message, (self.site(span),))
            values = tuple(Reach(value, self.state.guard, self.nest) for value in nonnegative)
            self.events.append(Premise(remark, self.scope, values, is_in_test, bears_on_verdicts))

    def jump(self, target: str, span: Span, value: Value = None) -> None:
        self.frame.exits.append(Exit(target, self.state.branch(), span, value))
        self.is_alive = False

    def arrive(self, state: State) -> None:
        self.state = self.merged(state, self.state) if self.is_alive else state
        self.is_alive = True

    def take_exits(self, target: str, since: int = 0) -> list[Exit]:
        exits = self.frame.exits
        taken = [one for one in exits[since:] if one.target == target]
        exits[since:] = [one for one in exits[since:] if one.target != target]
        return taken

    @contextmanager
    def entered(self, function: Function, call: Span) -> Iterator[None]:
        self.frames.append(Frame(function, (*self.frame.calls, call)))
        self.entered_texts.add(function.text)
        yield
        self.frames.pop()
