"""C and C++ expressions, as plain C."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from wattlens.ir import nodes as ir
from wattlens.ir.constants import constant_value
from wattlens.ir.nodes import Expr, Node, Symbol
from wattlens.ir.types import (
    INT,
    Array,
    Closure,
    Pointer,
    Reference,
    Scalar,
    Struct,
    Type,
    Void,
    is_float,
    is_integer,
    same_layout,
)
from wattlens.port import c_types
from wattlens.port.extract import calls
from wattlens.port.extract.calls import is_taken_apart
from wattlens.port.extract.initial import has_defaults, initialiser
from wattlens.port.extract.library import literal
from wattlens.port.extract.module import not_portable, unportable
from wattlens.port.extract.paths import DIMENSION, PITCH, THROUGH, Path, open_dimensions
from wattlens.port.extract.scope import Scope, address, dereference, member
from wattlens.port.names import safe
from wattlens.port.text import Rewriter, Text, grouped, ungrouped

if TYPE_CHECKING:
    from collections.abc import Mapping

BASIC_WORDS = re.compile(
    r"(?:\s*\b(?:const|register|void|char|short|int|long|float|double|signed|unsigned|size_t)\b)+\s*"
)
_LITERAL = re.compile(r"[-+]?\.?\d[\w.+-]*|'.*'|\".*\"|true|false", re.DOTALL)


def is_basic(specifier: str) -> bool:
    """Whether a type's words mean the same to every back end."""
    return BASIC_WORDS.fullmatch(specifier) is not None and specifier.split().count("long") < 2


class Expressions(Rewriter):
    def __init__(
        self, text: Text, scope: Scope, bound: Mapping[Symbol, tuple[Expressions, Expr]] | None = None
    ) -> None:
        """With `bound`, it writes a library accessor's body in place of a call, with these arguments."""
        super().__init__(text)
        self.scope, self.module, self._bound = scope, scope.module, bound or {}
        self.by_value: set[Symbol] = set()
        """References that became copies."""
        self.initialisers: set[Node] = set()
        """The braced lists that stand where C allows one."""
        self.rows: set[Symbol] = set()
        """References to the vectors in a vector, which became pointers to their elements."""
        self.constants: dict[str, int] = {}
        """Those that kept their names."""

    def rewrite(self, node: Node) -> str | None:
        assert isinstance(node, Expr)
        if isinstance(node.type, Closure):
            raise not_portable("a lambda", "make it a function")
        if (row := self._in_table(node)) is not None:
            return row
        if path := self.path(node):
            if path.row_type:
                raise not_portable(f"this use of the table {path.spelled}", "subscript it as a[i][j]")
            text = self.scope.use(path)
            is_as_written = (
                isinstance(node, ir.Index) and self.scope.is_settled and path not in self.scope.parameters
            )
            return None if is_as_written and not self._is_implied(node) else text
        match node:
            case ir.Name():
                return self._name(node.symbol)
            case ir.Constant():
                return self._constant(node)
            case ir.Index():
                return self._index(node)
            case ir.Member(base=base, name=name):
                if name == "_" and isinstance(base.type, Struct) and base.type.owns_heap:
                    raise not_portable("this use of a vector", "subscript it as v[i] or v[i][j]")
                if name == "_size":
                    raise not_portable(
                        "the size of a row", "keep it in a variable, or the sizes of all rows in a vector"
                    )
                if isinstance(c_types.innermost(Array(node.type, 1)), Pointer) or name in ("_real", "_imag"):
                    raise unportable(self.shown(base), base.type)
                return member(self.render(base), name)
            case ir.AddressOf(operand=operand):
                return self.address(operand)
            case ir.Assign(op=op, target=target) if not (op and isinstance(target.type, Struct)):
                self._note_written(target)
                return None
            case ir.Cast():
                return self._cast(node)
            case ir.Call():
                return calls.call(node, self)
            case ir.Aggregate() | ir.Sequence() if made := calls.construction(node, self):
                return made
            case ir.Sequence() if not self.text.expanded(node.span).replace(" ", "").startswith("({"):
                return None
            case ir.Aggregate() if node in self.initialisers and not is_taken_apart(node.type):
                return self._list(node)
            case ir.Unary(operand=operand) | ir.Binary(left=operand) if not isinstance(operand.type, Struct):
                if not isinstance(node.type, Struct):
                    return None
            case ir.Conditional():
                return None
        raise not_portable(node.what if isinstance(node, ir.Opaque) else self.shown(node))

    def path(self, node: Expr) -> Path | None:
        """If it is something outside, reached without a subscript."""
        match node:
            case ir.Name(symbol=symbol) if symbol in self._bound:
                caller, given = self._bound[symbol]
                return caller.path(given) if isinstance(node.type, Struct | Pointer) else None
            case ir.Name(symbol=symbol):
                return self.scope.aliases.get(symbol) or (
                    Path(symbol) if self.scope.is_outside(symbol) else None
                )
            case ir.Member(base=base, name=name):
                holder = self.path(base)
                return holder and holder.then(name)
            case ir.Index(base=base, index=index) if isinstance(base.type, Pointer):
                if isinstance(node.type, Array) or (index is not None and constant_value(index) != 0):
                    return None
                return None if self._table(base) else self.pointee(base)
        return None

    def _table(self, node: Expr) -> Path | None:
        path = self.path(node)
        return path if path and path.row_type else None

    def _in_table(self, node: Expr) -> str | None:
        """A row of a table, as a pointer; or an element of one."""
        if isinstance(node, ir.Member) and node.name == "_":
            return self.row(node.base)
        if not isinstance(node, ir.Index):
            return None
        if isinstance(node.base, ir.Index) and node.index and (table := self._table(node.base.base)):
            return f"{self.scope.use(table)}[{self._row_start(table, node.base.index)} + {self.operand(node.index)}]"
        table = self._table(node.base) if isinstance(node.type, Pointer) else None
        return table and f"({self.scope.use(table)} + {self._row_start(table, node.index)})"

    def _row_start(self, table: Path, row: Expr | None) -> str:
        return f"{self.operand(row) if row else 0} * {self.scope.use(table.then(PITCH))}"

    def row(self, vector: Expr) -> str | None:
        """A pointer to the elements of a vector that is a row of a vector of vectors."""
        if isinstance(vector, ir.Name):
            return local_name(vector.symbol) if vector.symbol in self.rows else None
        base = vector.base if isinstance(vector, ir.Index) else None
        if isinstance(base, ir.Name) and base.symbol in self._bound:
            caller, given = self._bound[base.symbol]
            return caller.row(given.operand) if isinstance(given, ir.AddressOf) else None
        if not isinstance(base, ir.Call) or base.name != "vector::operator[]":
            return None
        whole = self.pointee(base.arguments[0])
        table = whole and whole.then("_")
        return table and f"({self.scope.use(table)} + {self._row_start(table, base.arguments[1])})"

    def pointee(self, pointer: Expr) -> Path | None:
        if isinstance(pointer, ir.Name) and pointer.symbol in self._bound:
            caller, given = self._bound[pointer.symbol]
            return caller.pointee(given)
        if isinstance(pointer, ir.AddressOf):
            return self.path(pointer.operand)
        path = self.path(pointer)
        return path.then(THROUGH) if path and isinstance(path.type, Pointer) else None

    def address(self, place: Expr) -> str:
        path = self.path(place)
        if path and path.steps[-1:] == (THROUGH,):
            return self.scope.use(path.parent)
        if isinstance(place, ir.Conditional):
            return f"({self.operand(place.condition)} ? {self.address(place.then)} : {self.address(place.otherwise)})"
        if isinstance(place, ir.Call | ir.Sequence | ir.Aggregate):
            return self._temporary(place)
        self._note_written(place)
        return address(self.render(place))

    def _temporary(self, value: Expr) -> str:
        """The address of a value that has none, as in `(a - b).length()`. Its statement declares a place for it."""
        name = self.scope.temporaries[value] = self.scope.name_for(value, "temporary")
        return f"({name} = {self.argument(value)}, &{name})"

    def argument(self, node: Expr, wanted: Type | None = None) -> str:
        text = self.text.guarded(ungrouped(self.render(node)), self.text.span_of(node))
        if wanted is None or same_layout(node.type, wanted):
            return text
        if (
            isinstance(node, ir.Constant)
            and isinstance(node.value, int)
            and is_float(wanted)
            and text.isdigit()
        ):
            return f"{node.value}.0{'f' * (wanted.bits == 32)}"
        return f"({self.module.declaration(wanted)}){grouped(text)}"

    def _list(self, node: ir.Aggregate) -> str | None:
        """C++ has no designators out of order, and C has no default values."""
        written, type_ = self.text.expanded(node.span), node.type
        self.initialisers.update(item for _, item in node.items if isinstance(item, ir.Aggregate))
        is_designated = re.search(r"[{,]\s*[.\[]\s*[^\d\s]|[{,]\s*\[", written) is not None
        if isinstance(type_, Struct) and all(name for name, _ in node.items):
            return initialiser(type_, {name: self.argument(item) for name, item in node.items if name})
        is_short = isinstance(type_, Array) and len(node.items) != type_.length
        if not node.items:
            return initialiser(type_)
        is_nested = all(isinstance(item, ir.Aggregate) for _, item in node.items)
        if (is_designated and not (is_nested and "[" not in written)) or (
            has_defaults(type_) and (is_short or not is_nested)
        ):
            raise not_portable(self.shown(node), "give every field its value, in order")
        return None

    def _note_written(self, place: Expr) -> None:
        if isinstance(place, ir.Index) and self._table(place.base):
            raise not_portable("changing which rows a table holds", "do that outside the loop")
        if path := self.path(place):
            self.scope.use(path, is_written=True)

    def _is_implied(self, node: Expr) -> bool:
        """As the `*p` of `p->x` is, and that of a returned reference."""
        return isinstance(node, ir.Index) and node.span == node.base.span

    def _name(self, symbol: Symbol) -> str:
        if symbol in self._bound:
            caller, given = self._bound[symbol]
            is_converted = is_integer(symbol.type) and not is_integer(given.type)
            return grouped(caller.argument(given, symbol.type if is_converted else None))
        is_pointer_now = isinstance(symbol.type, Reference) and symbol not in self.by_value
        return f"(*{local_name(symbol)})" if is_pointer_now else local_name(symbol)

    def _constant(self, node: ir.Constant) -> str | None:
        written, type_, value = self.text.expanded(node.span).strip(), node.type, node.value
        if _LITERAL.fullmatch(written) and not (written[0].isdigit() and "'" in written):
            return None
        if written.endswith(("++", "--")) or written.startswith(("++", "--")):
            return None
        if isinstance(value, float) and is_float(type_):
            return f"{value!r}{'f' * (type_.bits == 32)}"
        if not isinstance(value, int) or not is_integer(type_):
            raise not_portable(self.shown(node), "put its value in a variable before the loop")
        sized = re.fullmatch(r"sizeof\s*\((.*)\)", written)
        if sized and is_basic(sized[1]):
            return None
        is_named = written.isidentifier() and written not in ("nullptr", "NULL") and same_layout(type_, INT)
        if is_named and self.module.names_a_constant(safe(written), value):
            self.constants[written] = value
            return safe(written)
        return literal(value, type_)

    def _index(self, node: ir.Index) -> str | None:
        indexes, base = [node.index], node.base
        while isinstance(base, ir.Index) and isinstance(base.type, Array):
            indexes, base = [base.index, *indexes], base.base
        if lengths := open_dimensions(base.type):
            return self._flattened(base, indexes, lengths, node)
        return dereference(self.render(node.base)) if node.index is None and self._is_implied(node) else None

    def _flattened(
        self, array: Expr, indexes: list[Expr | None], lengths: list[int | None], node: Expr
    ) -> str:
        """A variable-length array, which neither CUDA nor OpenCL has."""
        path = self.path(array)
        if path is None or len(indexes) <= len(lengths):
            raise not_portable(self.shown(node), "give every subscript, or use a flat array")
        offset, *rest = ("0" if index is None else self.operand(index) for index in indexes)
        for number, (index, length) in enumerate(zip(rest, lengths, strict=True), 1):
            offset = (
                f"{grouped(offset)} * {length or self.scope.use(path.then(f'{DIMENSION}{number}'))} + {index}"
            )
        return f"{self.scope.use(path)}[{offset}]"

    def _cast(self, node: ir.Cast) -> str | None:
        written = re.match(r"\(([\w\s]+)\)", self.text.expanded(node.span))
        if written and isinstance(node.type, Scalar | Void) and self.keeps_type(written[1], node.type):
            return None
        if isinstance(node.type, Pointer) != isinstance(node.operand.type, Pointer | Array):
            raise not_portable(self.shown(node))
        return f"(({self.module.declaration(node.type, what=self.shown(node))}){self.operand(node.operand)})"

    def keeps_type(self, specifier: str, type_: Type) -> bool:
        """Whether the user's words for a number's type can stay."""
        if not isinstance(type_, Scalar) or not c_types.is_plain(type_):
            return isinstance(type_, Void) and is_basic(specifier)
        name = re.fullmatch(r"\s*(?:const\s+)?(\w+)\s*", specifier)
        if is_basic(specifier) or not name:
            return is_basic(specifier)
        if name[1] in ("bool", "_Bool") or re.fullmatch(r"u?int(8|16|32|64)_t", name[1]):
            return name[1].endswith("_t") or type_.kind == "bool"
        is_own = name[1] not in ("auto", "constexpr", type_.name) and not type_.spelling.startswith("enum")
        return is_own and safe(name[1]) == name[1] and self.module.names_a_type(name[1], type_)


def local_name(symbol: Symbol) -> str:
    return safe(symbol.name)
