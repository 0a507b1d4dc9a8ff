"""The typed tree of one function.

A span is a pair of offsets into the function's expanded text, so a tree stays valid when lines move around
it. `source.unit.Unit.locate` turns one into a range in the saved file, and says whether a macro made it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from wattlens.ir.library import Effect
from wattlens.ir.types import Type

Span = tuple[int, int]
Storage = Literal["local", "parameter", "static", "global", "undeclared"]


@dataclass(eq=False, slots=True)
class Symbol:
    """A variable. Lowering sets `address_taken` when it meets the use; nothing changes afterwards."""

    name: str
    type: Type
    storage: Storage
    const: bool = False
    address_taken: bool = False
    initial: int | None = None
    """What a global that is not const starts as: a hint for sizes, never a fact."""
    points_anywhere: bool = False
    """A global or static whose initialiser points at other variables."""
    linkage: str = ""
    """Equal for the declarations of one global in different files."""
    declared_length: int | None = None
    """The 256 of a parameter `int h[256]`. C does not hold callers to it."""
    is_shared: bool = False
    """It lies in a GPU's shared memory, or is an OpenCL pointer into it."""
    is_read_unseen: bool = False
    """By a way that a run does not follow: after a throw, or by a cleanup function."""


@dataclass(frozen=True, slots=True, eq=False)
class Expr:
    type: Type
    span: Span


@dataclass(frozen=True, slots=True, eq=False)
class Constant(Expr):
    value: int | float | str | None
    """None for a value that is fixed but not known, such as a struct's `sizeof`."""


@dataclass(frozen=True, slots=True, eq=False)
class Name(Expr):
    symbol: Symbol


@dataclass(frozen=True, slots=True, eq=False)
class Unary(Expr):
    op: str
    operand: Expr


@dataclass(frozen=True, slots=True, eq=False)
class Binary(Expr):
    op: str
    left: Expr
    right: Expr


@dataclass(frozen=True, slots=True, eq=False)
class Assign(Expr):
    """`=` has an empty `op`; `x++` is `x += 1` that yields the old value."""

    op: str
    target: Expr
    value: Expr
    yields_old: bool = False


@dataclass(frozen=True, slots=True, eq=False)
class Conditional(Expr):
    condition: Expr
    then: Expr
    otherwise: Expr


@dataclass(frozen=True, slots=True, eq=False)
class Cast(Expr):
    operand: Expr


@dataclass(frozen=True, slots=True, eq=False)
class Index(Expr):
    """`*p` has no index."""

    base: Expr
    index: Expr | None


@dataclass(frozen=True, slots=True, eq=False)
class AddressOf(Expr):
    operand: Expr


@dataclass(frozen=True, slots=True, eq=False)
class Member(Expr):
    base: Expr
    name: str


@dataclass(frozen=True, slots=True, eq=False)
class Call(Expr):
    """A method's first argument is the object's address."""

    name: str
    arguments: tuple[Expr, ...]
    function: Function | None = None
    """The definition, if one was found and the call can reach no other."""
    effect: Effect | None = None
    """What it does, if it is a known library function."""
    find_elsewhere: Callable[[], Function | None] | None = None
    """Looks for the definition in the project's other files. That is slow, so it is left until needed."""
    launch: Configuration | None = None


class Configuration(NamedTuple):
    """`kernel<<<grid, block>>>`. To all but the search for launches, the call is one that is not known."""

    name: str
    kernel: Function | None
    grid: Expr
    block: Expr


@dataclass(frozen=True, slots=True, eq=False)
class Aggregate(Expr):
    """A braced list. Items have their field's name where it is known."""

    items: tuple[tuple[str | None, Expr], ...]


@dataclass(frozen=True, slots=True, eq=False)
class Sequence(Expr):
    """Statements, then a value: a temporary's construction, a lambda's captures, GNU's `({ })`."""

    statements: tuple[Stmt, ...]
    result: Expr


@dataclass(frozen=True, slots=True, eq=False)
class Opaque(Expr):
    """Not understood. It may read and write `symbols`, and any memory."""

    code: str
    what: str
    symbols: tuple[Symbol, ...] = ()


@dataclass(frozen=True, slots=True, eq=False)
class Stmt:
    span: Span


@dataclass(frozen=True, slots=True, eq=False)
class Block(Stmt):
    statements: tuple[Stmt, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Declaration(Block):
    """One declaration as written. It opens no scope, and a name that is folded to a constant has no statement."""


@dataclass(frozen=True, slots=True, eq=False)
class Declare(Stmt):
    symbol: Symbol
    value: Expr | None


@dataclass(frozen=True, slots=True, eq=False)
class Evaluate(Stmt):
    expression: Expr


@dataclass(frozen=True, slots=True, eq=False)
class If(Stmt):
    condition: Expr
    then: Stmt
    otherwise: Stmt | None


@dataclass(frozen=True, slots=True, eq=False)
class Switch(Stmt):
    """Cases fall through; the default case has no value."""

    subject: Expr
    cases: tuple[tuple[Expr | None, Stmt], ...]


@dataclass(frozen=True, slots=True, eq=False)
class Loop(Stmt):
    """Any loop. What a `for` initialises comes before it, in an enclosing block."""

    condition: Expr | None
    step: Expr | None
    body: Stmt
    tests_first: bool = True


@dataclass(frozen=True, slots=True, eq=False)
class Jump(Stmt):
    kind: Literal["break", "continue", "return", "goto", "throw"]
    value: Expr | None = None
    label: str = ""


@dataclass(frozen=True, slots=True, eq=False)
class Label(Stmt):
    name: str


@dataclass(frozen=True, slots=True, eq=False)
class LambdaBody(Stmt):
    """Marks where a lambda is written. Its body does not run here."""

    function: Function


@dataclass(frozen=True, eq=False)
class Function:
    name: str
    parameters: tuple[Symbol, ...]
    returns: Type
    text: str = field(repr=False)
    """What the spans of its nodes index."""
    lower_body: Callable[[], Stmt] = field(repr=False)
    has_loops: bool = True
    modelled: bool = False
    """It stands in for a library's function; the user did not write it."""
    interface: object = None
    """Tells it from its overloads, and stays the same when only its body is edited."""
    origin: object = field(default=None, repr=False)
    """What `source` made it from."""

    @cached_property
    def body(self) -> Stmt:
        """Lowered on first use: most functions in reach are never entered."""
        return self.lower_body()


Node = Expr | Stmt

_CHILDREN: dict[type, Callable[..., tuple[Node | None, ...]]] = {
    Unary: lambda node: (node.operand,),
    Cast: lambda node: (node.operand,),
    AddressOf: lambda node: (node.operand,),
    Binary: lambda node: (node.left, node.right),
    Assign: lambda node: (node.target, node.value),
    Conditional: lambda node: (node.condition, node.then, node.otherwise),
    Index: lambda node: (node.base, node.index),
    Member: lambda node: (node.base,),
    Call: lambda node: node.arguments,
    Aggregate: lambda node: tuple(item for _, item in node.items),
    Sequence: lambda node: (*node.statements, node.result),
    Block: lambda node: node.statements,
    Declaration: lambda node: node.statements,
    Declare: lambda node: (node.value,),
    Evaluate: lambda node: (node.expression,),
    If: lambda node: (node.condition, node.then, node.otherwise),
    Switch: lambda node: (node.subject, *(part for case in node.cases for part in case)),
    Loop: lambda node: (node.condition, node.body, node.step),
    Jump: lambda node: (node.value,),
    LambdaBody: lambda node: (node.function.body,),
}


def children(node: Node) -> tuple[Node | None, ...]:
    find = _CHILDREN.get(type(node))
    return find(node) if find else ()


def names_a_variable(root: Node) -> bool:
    return any(isinstance(node, Name | Opaque) for node in walk(root))


def walk(root: Node | None) -> Iterator[Node]:
    """`root` and everything under it, in no fixed order."""
    stack = [root]
    while stack:
        node = stack.pop()
        if node is not None:
            yield node
            stack.extend(children(node))
