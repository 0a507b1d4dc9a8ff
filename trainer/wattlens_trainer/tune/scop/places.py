"""Which memory an lvalue lies in, and at which subscripts."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

from wattlens.ir import nodes as ir
from wattlens.ir.nodes import Expr, Symbol
from wattlens.ir.types import Array as ArrayType
from wattlens.ir.types import Pointer, Reference, Struct, is_integer
from wattlens_trainer.tune.scop.integers import Integers, Path, path_of
from wattlens_trainer.tune.scop.model import Memory, NotStaticError, Row

Sum = tuple[tuple[int, Expr], ...]
"""Terms, each with its sign."""


@dataclass(frozen=True)
class Place:
    memory: Memory
    subscripts: tuple[Sum, ...] = ()
    fields: tuple[str, ...] = ()
    steps: str = ""
    """From the memory's name to something of its type."""
    rows: tuple[Row, ...] = ()

    def moved(self, by: Expr | None, sign: int = 1) -> Place:
        if by is None:
            return self
        if not self.subscripts:
            raise NotStaticError(by, "steps away from a single variable")
        return replace(self, subscripts=(*self.subscripts[:-1], (*self.subscripts[-1], (sign, by))))


class Places:
    def __init__(self, used_elsewhere: Collection[Symbol]) -> None:
        """Other pointers may have been made from those that are `used_elsewhere`, even if they are `restrict`."""
        self._used_elsewhere = used_elsewhere
        self.memories: dict[tuple[Path, bool], Memory] = {}
        self.pointers: dict[Path, Expr] = {}

    def variable(self, node: Expr) -> Memory:
        """The storage of the variable or field itself."""
        for part in ir.walk(node):
            if isinstance(part, ir.Member) and isinstance(part.base.type, Struct) and part.base.type.overlaid:
                raise NotStaticError(part, "is a member of a union")
            if isinstance(part, ir.Index) and (path := path_of(part.base)) and _root(path).name != "this":
                self.pointers.setdefault(path, part.base)
                self.variable(part.base)
        path = path_of(node)
        assert path is not None
        root, is_object = _root(path), _is_an_object(path)
        is_local = is_object and root.storage in ("local", "parameter") and not root.address_taken
        is_hidden = is_local or (is_object and root.const) or path[-1] == "size()"
        found = Memory(node, is_variable=True, is_own_object=is_object, is_unreachable=is_hidden)
        return self.memories.setdefault((path, True), found)

    def of(self, node: Expr, integers: Integers) -> Place:
        path = path_of(node)
        if path and path[0] not in integers.values:
            return Place(self.variable(node))
        if isinstance(node, ir.Index):
            return self._address(node.base, integers).moved(node.index)
        if isinstance(node, ir.Member) and isinstance(node.base.type, Struct) and not node.base.type.overlaid:
            whole = self.of(node.base, integers)
            return replace(whole, fields=(*whole.fields, node.name), steps=f"{whole.steps}.{node.name}")
        raise NotStaticError(node, "is not an element of an array")

    def _address(self, node: Expr, integers: Integers) -> Place:
        match node:
            case ir.Name(symbol=symbol) if symbol in integers.values:
                return self._address(integers.values[symbol], integers)
            case _ if path_of(node) and (isinstance(node.type, ArrayType) or integers.is_fixed(node)):
                return self._start(node)
            case ir.Index() | ir.Member() if isinstance(node.type, ArrayType):
                row = self.of(node, integers)
                rows = (*row.rows, Row(row.steps, node.type.length))
                return replace(row, subscripts=(*row.subscripts, ()), steps=f"{row.steps}[0]", rows=rows)
            case ir.Binary(op="+" | "-" as op, left=left, right=right) if is_integer(right.type):
                return self._address(left, integers).moved(right, 1 if op == "+" else -1)
            case ir.Binary(op="+", left=left, right=right):
                return self._address(right, integers).moved(left)
            case ir.AddressOf(operand=ir.Index() as element):
                return self.of(element, integers)
            case ir.Call(name="vector::operator[]", arguments=(ir.AddressOf(operand=vector), index)) if (
                integers.is_fixed(vector)
            ):
                return self._start(vector).moved(index)
            case ir.Index() | ir.Call(name="vector::operator[]"):
                raise NotStaticError(node, "is a row of a table, and rows may overlap", "use one flat array")
            case ir.Call():
                raise NotStaticError(node, "is an access that is not followed", "index a pointer or use []")
        raise NotStaticError(
            node, "is a pointer that moves, or whose target is not known", "index the array itself"
        )

    def _start(self, node: Expr) -> Place:
        path = path_of(node)
        assert path is not None
        is_pointer, holder = (
            isinstance(node.type, Pointer),
            node.base.type if isinstance(node, ir.Member) else None,
        )
        if isinstance(holder, Struct) and isinstance(holder.fields.get(str(path[-1])), Reference):
            raise NotStaticError(node, "is a member that is a reference", "take its address before the loop")
        if is_pointer or len(path) > 1:
            self.variable(node)
        found = Memory(
            node,
            is_vector=isinstance(node.type, Struct),
            is_own_object=_is_an_object(path) and not is_pointer,
            is_unreachable=isinstance(node.type, Pointer)
            and node.type.restrict
            and _root(path).storage == "parameter"
            and _root(path) not in self._used_elsewhere
            and len(path) == 1,
        )
        return Place(self.memories.setdefault((path, False), found), ((),), steps="[0]")


def _root(path: Path) -> Symbol:
    assert isinstance(path[0], Symbol)
    return path[0]


def _is_an_object(path: Path) -> bool:
    return "->" not in path and not isinstance(_root(path).type, Reference)
