"""Types as C text, and how they lie in memory on a 64-bit machine."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

from wattlens.ir.types import Array, Pointer, Scalar, Struct, Type, Void, is_integer

_WORD = Scalar("uint64_t", "int", 64, signed=False)
_INTEGERS = {8: "char", 16: "short", 32: "int", 64: "long"}


def scalar_name(type_: Scalar) -> str:
    if type_.kind != "int":
        return "bool" if type_.kind == "bool" else "float" if type_.bits == 32 else "double"
    if type_.name in ("char", "size_t"):
        return type_.name
    sign = "unsigned " if not type_.signed else "signed " if type_.bits == 8 else ""
    return sign + _INTEGERS[type_.bits]


def plain_name(type_: Type) -> str:
    if isinstance(type_, Void):
        return "void"
    assert isinstance(type_, Scalar | Struct)
    return scalar_name(type_) if isinstance(type_, Scalar) else type_.name


def declaration(type_: Type, name: str = "", name_of: Callable[[Type], str] = plain_name) -> str:
    """Without a name, the type as a cast has it."""
    if isinstance(type_, Pointer):
        return declaration(type_.to, f"(*{name})" if isinstance(type_.to, Array) else f"*{name}", name_of)
    if isinstance(type_, Array):
        return declaration(type_.of, f"{name}[{'' if type_.length is None else type_.length}]", name_of)
    return f"{name_of(type_)} {name}".rstrip()


def innermost(type_: Type) -> Type:
    """What a pointer or an array of any rank holds."""
    type_ = type_.to if isinstance(type_, Pointer) else type_
    while isinstance(type_, Array):
        type_ = type_.of
    return type_


def is_plain(type_: Type) -> bool:
    """Numbers and nothing else, laid out alike on the CPU and the GPU."""
    if isinstance(type_, Scalar):
        is_standard = type_.name.isidentifier() and not type_.volatile
        return is_standard and (is_integer(type_) or type_.bits in (32, 64))
    if isinstance(type_, Array):
        return bool(type_.length) and is_plain(type_.of)
    if not isinstance(type_, Struct) or type_.overlaid or type_.custom_copy or type_.owns_heap or type_.bases:
        return False
    return bool(type_.fields) and all(map(is_plain, type_.fields.values()))


def without_pointers(type_: Type, depth: int = 0) -> Type:
    """A struct's pointers as plain words: they cross over unchanged, but the GPU cannot follow them."""
    if isinstance(type_, Array):
        return Array(without_pointers(type_.of, depth), type_.length)
    if (
        isinstance(type_, Struct)
        and not type_.owns_heap
        and "_size" not in type_.fields
        and type_.name != "Mat"
    ):
        return replace(
            type_, fields={name: without_pointers(one, depth + 1) for name, one in type_.fields.items()}
        )
    return _WORD if isinstance(type_, Pointer) and depth else type_


def alignment(type_: Type) -> int:
    if isinstance(type_, Struct):
        return max(map(alignment, type_.fields.values()))
    return alignment(type_.of) if isinstance(type_, Array) else size(type_)


def size(type_: Type) -> int:
    """Of a plain type."""
    if isinstance(type_, Array):
        return (type_.length or 0) * size(type_.of)
    if isinstance(type_, Struct):
        offset, last = list(_fields(type_))[-1]
        return _aligned(offset + size(last), type_)
    return type_.bits // 8 if isinstance(type_, Scalar) else 8


def scalars(type_: Type, start: int = 0) -> Iterator[tuple[int, Scalar]]:
    """Every number in a plain type, with its offset."""
    if isinstance(type_, Scalar):
        yield start, type_
    elif isinstance(type_, Array):
        for position in range(type_.length or 0):
            yield from scalars(type_.of, start + position * size(type_.of))
    elif isinstance(type_, Struct):
        for offset, field in _fields(type_):
            yield from scalars(field, start + offset)


def _fields(struct: Struct) -> Iterator[tuple[int, Type]]:
    offset = 0
    for field in struct.fields.values():
        offset = _aligned(offset, field)
        yield offset, field
        offset += size(field)


def _aligned(offset: int, type_: Type) -> int:
    return -(-offset // alignment(type_)) * alignment(type_)
