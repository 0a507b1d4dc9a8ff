"""The values from outside that one function uses. Each becomes a parameter, so no struct or container crosses over."""

from __future__ import annotations

from collections.abc import Callable

from wattlens.ir.nodes import Expr, Node, Symbol
from wattlens.ir.types import Array, Pointer, Scalar, Struct, Type, Void
from wattlens.port import c_types
from wattlens.port.extract.module import Module, unportable
from wattlens.port.extract.paths import THROUGH, Path, open_dimensions
from wattlens.port.names import Names, safe
from wattlens.port.text import grouped, ungrouped

BYTE = Scalar("uint8_t", "int", 8, signed=False)


class Scope:
    """A function is written twice: the first time only finds out what it uses."""

    def __init__(
        self, module: Module, is_outside: Callable[[Symbol], bool], own_names: set[str], is_helper: bool
    ) -> None:
        self.module, self.is_outside, self._is_helper = module, is_outside, is_helper
        self.names = Names(own_names)
        self.aliases: dict[Symbol, Path] = {}
        """Local references to something outside."""
        self.parameters: dict[Path, str] = {}
        self.written: set[Path] = set()
        self.swapped: dict[tuple[Path, Path], None] = {}
        """Vectors that trade their buffers."""
        self.temporaries: dict[Expr, str] = {}
        """Variables for values whose address is taken, in the statement that is being written."""
        self._node_names: dict[Node, str] = {}
        self._used: dict[Path, None] = {}
        self.is_settled = False

    def name_for(self, node: Node, wish: str) -> str:
        """For a variable that a node needs; the same each time that the node is written."""
        if node not in self._node_names:
            self._node_names[node] = self.names.fresh(wish)
        return self._node_names[node]

    def settle(self) -> None:
        """Where a pointer or a struct is used whole, its parts are reached through it."""
        for path in list(self._used):
            if path.steps[-1:] == (THROUGH,) and isinstance(path.type, Scalar) and path not in self.written:
                # `bias[0]` is read only if the loop gets there.
                self._used[path.parent] = None
        for path in sorted(self._used, key=lambda path: bool(path.steps)):
            if path.is_dimension or not any(prefix in self._used for prefix in path.prefixes[:-1]):
                self.parameters[path] = self.names.fresh(path.wish)
        self.parameters = {path: self.parameters[path] for path in self._used if path in self.parameters}
        self.is_settled = True

    def use(self, path: Path, is_written: bool = False) -> str:
        self._used[path] = None
        self.written.update([path] * is_written)
        prefixes = [path] if path.is_dimension else path.prefixes
        passed = next((prefix for prefix in prefixes if prefix in self.parameters), None)
        if passed is None:
            return safe(path.wish)
        text = f"(*{self.parameters[passed]})" if self.is_by_address(passed) else self.parameters[passed]
        for step in path.steps[len(passed.steps) :]:
            text = f"(*{text})" if step == THROUGH else member(text, step)
        return text

    def is_by_address(self, path: Path) -> bool:
        is_changed = path in self.written and not isinstance(path.type, Array)
        return isinstance(path.type, Struct) or (self._is_helper and is_changed)

    def type_of(self, path: Path) -> Type:
        """Its parameter's."""
        type_ = path.type
        if path.row_type:
            type_ = Pointer(path.row_type)
        elif open_dimensions(type_):
            type_ = Pointer(c_types.innermost(type_))
        elif isinstance(type_, Array):
            type_ = Pointer(type_.of)
        elif isinstance(type_, Pointer):
            type_ = Pointer(BYTE if isinstance(type_.to, Void) else type_.to)
        if path.steps[-1:] in (("_real",), ("_imag",)):
            raise unportable(path.parent.spelled, path.parent.type)
        return Pointer(type_) if self.is_by_address(path) else type_

    def declaration(self, path: Path) -> str:
        return self.module.declaration(
            self.type_of(path), self.parameters[path], path.spelled.removesuffix(".data()")
        )


def _dereferenced(text: str) -> str | None:
    """The `p` of `(*p)`."""
    inner = ungrouped(text)
    is_one_operand = inner.startswith("*") and grouped(inner[1:]) == inner[1:]
    return inner[1:] if is_one_operand else None


def member(base: str, name: str) -> str:
    pointer = _dereferenced(base)
    return f"{pointer}->{safe(name)}" if pointer else f"{grouped(base)}.{safe(name)}"


def address(place: str) -> str:
    return _dereferenced(place) or f"(&{grouped(place)})"


def dereference(pointer: str) -> str:
    inner = ungrouped(pointer)
    return (
        inner[1:] if inner.startswith("&") and grouped(inner[1:]) == inner[1:] else f"(*{grouped(pointer)})"
    )
