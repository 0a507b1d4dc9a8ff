"""A static control part, as isl sees it. Sizes are its parameters."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import islpy as isl

from wattlens.ir import flow
from wattlens.ir import nodes as ir
from wattlens.ir.nodes import Expr, Node, Span, Stmt, Symbol
from wattlens.ir.poly import Atom, Poly
from wattlens.ir.types import Scalar
from wattlens_trainer.tune.scop import variables

_GUESSED_TRIPS = 100


class NotStaticError(Exception):
    """This construct keeps the code from being a static control part."""

    def __init__(self, node: Node, reason: str, fix: str = "") -> None:
        super().__init__(reason)
        self.node, self.reason, self.fix = node, reason, fix


@dataclass(frozen=True, eq=False)
class Size:
    """An integer that stays the same throughout."""

    atom: Atom
    span: Span
    type: Scalar
    value: int | None = None
    """Of a macro or a named constant."""


@dataclass(frozen=True, eq=False)
class Counter:
    symbol: Symbol
    atom: Atom
    step: int


@dataclass(eq=False)
class Memory:
    """What one pointer, array, vector or variable names."""

    root: Expr
    is_variable: bool = False
    is_vector: bool = False
    is_own_object: bool = False
    """It can overlap no other that is one too."""
    is_unreachable: bool = False
    """No other name leads to it: `restrict`, or a local variable whose address is not taken."""
    is_written: bool = False
    types: set[Scalar] = field(default_factory=set)
    pitch: Poly = field(default_factory=lambda: Poly.of(1))
    """Steps of the pointer for one step of the first subscript."""


class Array(NamedTuple):
    """Each field of a memory's elements is one."""

    memory: Memory
    fields: tuple[str, ...]


class Row(NamedTuple):
    """An array inside an element of another."""

    steps: str
    """What follows the memory's name to reach one, such as `[0].cells`."""
    length: int | None


@dataclass(eq=False)
class Reference:
    node: Expr
    array: Array
    is_read: bool
    is_write: bool
    is_certain: bool
    """Each instance of its statement makes it, once."""
    subscripts: tuple[Poly, ...] | None
    """None where one divides, or is a minimum or a maximum."""
    relation: isl.Map
    """From instances to elements."""
    rows: tuple[Row, ...]
    """Those that its last subscripts run along."""


@dataclass(eq=False)
class Statement:
    """One as written, or several that share a private variable or hang on a test of data."""

    name: str
    nodes: tuple[Stmt, ...]
    counters: tuple[Counter, ...]
    position: tuple[int, ...]
    """Among its siblings, before each loop around it and in the last."""
    domain: isl.Set
    references: list[Reference]
    privates: tuple[Symbol, ...]
    """Declared outside it, but used only as its temporaries."""
    stand_ins: Mapping[Symbol, Expr]
    """Variables that are written as another expression: their value, or the element that they end up in."""
    names: frozenset[Symbol]
    """Those of `stand_ins` that only name their value."""
    parameters: str
    """The sizes, as isl lists them."""

    @cached_property
    def has_loops(self) -> bool:
        return any(isinstance(node, ir.Loop) for root in self.nodes for node in ir.walk(root))

    @cached_property
    def temporaries(self) -> list[Symbol]:
        """The variables that each instance sets anew, but for the counters of its loops."""
        nodes = [node for root in self.nodes for node in flow.in_order(root)]
        counters = {symbol for _, symbol in variables.counters(nodes)}
        own = dict.fromkeys((*self.privates, *(one.symbol for one in nodes if isinstance(one, ir.Declare))))
        return [one for one in own if one not in counters and one not in self.stand_ins]

    @cached_property
    def is_an_expression(self) -> bool:
        """It needs no braces around it."""
        first, *more = self.nodes
        is_assignment = isinstance(first, ir.Declare) and first.symbol in self.stand_ins
        return not (more or self.privates) and (is_assignment or isinstance(first, ir.Evaluate))

    @property
    def weight(self) -> int:
        """A guess at the work of an instance, in plain statements."""
        return _GUESSED_TRIPS if self.has_loops else 1


class Requirement(NamedTuple):
    sizes: isl.Set
    """Those at which the model is true to the code."""
    node: Node
    otherwise: str
    is_about_a_type: bool = False
    """Another build may have other lengths, so the guard asks the compiler in its place."""


@dataclass(eq=False)
class Scop:
    statements: Sequence[Statement]
    sizes: Sequence[Size]
    memories: Sequence[Memory]
    requirements: Sequence[Requirement]
    fixed: Mapping[str, str]
    """The named constants whose values are built in."""
    pointers: Sequence[Expr]
    """Those that sizes and arrays are reached through."""
    own_constants: frozenset[str]
    """Declared inside it, and so unknown to a variant."""
    size_bits: Mapping[str, int]
    """By their names in isl. The model holds for sizes whose magnitudes fit in so many."""

    @cached_property
    def depth(self) -> int:
        return max(len(statement.counters) for statement in self.statements)
