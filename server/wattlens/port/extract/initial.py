"""The values that C++ gives a struct's fields when nothing else does, as C initialisers."""

from __future__ import annotations

import re
from collections.abc import Mapping

from wattlens.ir.types import Array, Struct, Type
from wattlens.port.extract.module import not_portable
from wattlens.port.names import portable

_NUMBER = re.compile(r"[-+]?\s*\.?\d[\w.+-]*|true|false")
_LONGEST_LIST = 64


def has_defaults(type_: Type) -> bool:
    if isinstance(type_, Array):
        return has_defaults(type_.of)
    return isinstance(type_, Struct) and (
        bool(type_.defaults) or any(map(has_defaults, type_.fields.values()))
    )


def initialiser(type_: Type, given: Mapping[str, str] | None = None) -> str:
    """The fields that are not given have their defaults, or else 0."""
    if isinstance(type_, Array):
        count = type_.length or 1 if has_defaults(type_) else 1
        if count > _LONGEST_LIST:
            raise not_portable(
                "a long array of structs that have default values", "set its elements in a loop"
            )
        return f"{{{', '.join([initialiser(type_.of)] * count)}}}"
    if not isinstance(type_, Struct):
        return "0"
    return f"{{{', '.join((given or {}).get(name) or _default(type_, name) for name in type_.fields)}}}"


def _default(struct: Struct, name: str) -> str:
    written, type_ = struct.defaults.get(name, "").strip("{} "), struct.fields[name]
    if not written or (written == "0" and isinstance(type_, Array)):
        return initialiser(type_)
    if isinstance(type_, Array | Struct) or not _NUMBER.fullmatch(written):
        raise not_portable(f"the default value of {struct.name}::{name}", "write it as a plain number")
    return portable(written)
