"""C and C++ types, as far as analysis and porting need them. Sizes are those of 64-bit Linux."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, TypeGuard

if TYPE_CHECKING:
    from wattlens.ir.nodes import Function


@dataclass(frozen=True, slots=True)
class Scalar:
    name: str
    kind: Literal["int", "float", "bool"]
    bits: int
    signed: bool = True
    volatile: bool = False
    spelling: str = field(default="", compare=False)
    """As declared, where C++ tells it from others of its size: `long long`, or "enum" and a name."""


@dataclass(frozen=True, slots=True)
class Void:
    pass


@dataclass(frozen=True, slots=True)
class Pointer:
    to: Type
    restrict: bool = False


@dataclass(frozen=True, slots=True)
class Reference:
    to: Type
    const: bool = False


@dataclass(frozen=True, slots=True)
class Array:
    of: Type
    length: int | None


@dataclass(eq=False, slots=True)
class Struct:
    """Compared by identity, and filled in after it is made, because it may refer to itself."""

    name: str
    fields: Mapping[str, Type] = field(default_factory=dict, repr=False)
    overlaid: bool = False
    """Its fields may share storage: a union, or a struct that holds an anonymous one."""
    holds_arrays: bool = False
    custom_copy: bool = False
    """Copying it, destroying it or giving its members their defaults runs code."""
    owns_heap: bool = False
    """A library container: making or copying one allocates."""
    bases: list[Struct] = field(default_factory=list, repr=False)
    """Their fields are among its own."""
    defaults: dict[str, str] = field(default_factory=dict, repr=False)
    """The text of its fields' default values."""
    hidden: set[str] = field(default_factory=set, repr=False)
    """Its fields that are private or protected."""
    parts: int = field(default=1, repr=False)
    """How many structs it is made of, at any depth and with itself."""

    def derives_from(self, other: Type) -> bool:
        return any(base is other or base.derives_from(other) for base in self.bases)


@dataclass(frozen=True, slots=True)
class Closure:
    function: Function


@dataclass(frozen=True, slots=True)
class Unresolved:
    """A type whose definition was not found, or a function's type."""

    name: str


Type = Scalar | Void | Pointer | Reference | Array | Struct | Closure | Unresolved

VOID = Void()
UNRESOLVED = Unresolved("?")
AUTO = Unresolved("auto")
BOOL = Scalar("bool", "bool", 8, signed=False)
CHAR = Scalar("char", "int", 8)
INT = Scalar("int", "int", 32)
UNSIGNED = Scalar("unsigned", "int", 32, signed=False)
LONG = Scalar("long", "int", 64)
SIZE_T = Scalar("size_t", "int", 64, signed=False)
FLOAT = Scalar("float", "float", 32)
DOUBLE = Scalar("double", "float", 64)


def is_integer(type_: Type) -> TypeGuard[Scalar]:
    return isinstance(type_, Scalar) and type_.kind != "float"


def is_float(type_: Type) -> TypeGuard[Scalar]:
    return isinstance(type_, Scalar) and type_.kind == "float"


def referent(type_: Type) -> Type:
    return type_.to if isinstance(type_, Reference) else type_


def decayed(type_: Type) -> Type:
    return Pointer(type_.of) if isinstance(type_, Array) else type_


def pointee(type_: Type) -> Type | None:
    if isinstance(type_, Pointer):
        return type_.to
    return type_.of if isinstance(type_, Array) else None


def promoted(type_: Type) -> Type:
    return INT if is_integer(type_) and type_.bits < 32 else type_


def common_type(left: Type, right: Type) -> Type:
    """C's usual arithmetic conversions."""
    left, right = promoted(left), promoted(right)
    if not isinstance(left, Scalar):
        return left
    if not isinstance(right, Scalar):
        return right
    return max(left, right, key=lambda scalar: (scalar.kind == "float", scalar.bits, not scalar.signed))


def same_layout(left: Type, right: Type) -> bool:
    """Whether an index means the same address, and a stored value the same number, under both types."""
    if isinstance(left, Scalar) and isinstance(right, Scalar):
        return (left.kind, left.bits, left.signed) == (right.kind, right.bits, right.signed)
    if isinstance(left, Array) and isinstance(right, Array):
        return left.length == right.length and same_layout(left.of, right.of)
    if isinstance(left, Pointer) and isinstance(right, Pointer):
        return same_layout(left.to, right.to)
    if isinstance(left, Struct) and isinstance(right, Struct):
        # Each file has its own copy of a struct from a shared header.
        return left is right or (left.name == right.name and list(left.fields) == list(right.fields))
    return left == right


def has_length(type_: Type) -> bool:
    """False for an array with a dimension that is not a constant."""
    return not isinstance(type_, Array) or (type_.length is not None and has_length(type_.of))


def exact_size(type_: Type) -> int | None:
    """`sizeof`, where padding and the ABI cannot change it."""
    if isinstance(type_, Scalar):
        return type_.bits // 8 if type_.bits in (8, 16, 32, 64) and type_.name.isidentifier() else None
    if isinstance(type_, Pointer):
        return 8
    if isinstance(type_, Array) and type_.length is not None:
        element = exact_size(type_.of)
        return None if element is None else element * type_.length
    return None


def approximate_size(type_: Type, depth: int = 0) -> int:
    """Bytes, for pricing only."""
    if isinstance(type_, Scalar):
        return max(1, type_.bits // 8)
    if isinstance(type_, Array):
        return (type_.length or 1) * approximate_size(type_.of, depth)
    if isinstance(type_, Struct) and depth < 4:
        sizes = [approximate_size(member, depth + 1) for member in type_.fields.values()] or [4]
        return max(sizes) if type_.overlaid else sum(sizes)
    return 8 if isinstance(type_, Pointer) else 4
