"""Records to JSON and back. Reading checks every value against the record's annotations."""

from __future__ import annotations

import json
import zlib
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, Literal, TypeVar, cast, get_args, get_origin, get_type_hints

_Record = TypeVar("_Record")
_LARGEST_NUMBER = 1 << 64
_LARGEST_INFLATED_BYTES = 64 << 20


def encode(record: object) -> str:
    def plain(value: Any) -> object:
        if is_dataclass(value):
            return {field.name: getattr(value, field.name) for field in fields(value)}
        return dict(value)

    return json.dumps(record, default=plain, separators=(",", ":"))


def decode(kind: type[_Record], text: str) -> _Record:
    """Raises ValueError. Keys that a later release has added are passed over."""
    try:
        return cast(_Record, _typed(kind, json.loads(text)))
    except (TypeError, RecursionError) as error:
        raise ValueError(f"a record is malformed: {error}") from error


def deflate(text: str) -> bytes:
    return zlib.compress(text.encode(errors="surrogatepass"))


def inflate(data: bytes) -> str:
    """Raises ValueError."""
    inflater = zlib.decompressobj()
    try:
        text = inflater.decompress(data, _LARGEST_INFLATED_BYTES)
    except (zlib.error, TypeError) as error:
        raise ValueError("a text cannot be unpacked") from error
    if not inflater.eof:
        raise ValueError("a text is cut off, or too long")
    return text.decode(errors="surrogatepass")


@cache
def _hints(kind: type) -> dict[str, Any]:
    return get_type_hints(kind)


def _typed(kind: Any, value: object) -> object:
    if kind in (int, float):
        # NaN fails the comparison too.
        if type(value) in (int, kind) and abs(cast(float, value)) <= _LARGEST_NUMBER:
            return kind(value)
    elif kind in (str, bool):
        if type(value) is kind:
            return value
    elif is_dataclass(kind) and isinstance(kind, type) and isinstance(value, dict):
        return kind(
            **{name: _typed(hint, value[name]) for name, hint in _hints(kind).items() if name in value}
        )
    elif hasattr(kind, "_fields") and isinstance(value, list):
        return kind(*map(_typed, _hints(kind).values(), value))
    elif get_origin(kind) is tuple and isinstance(value, list):
        return tuple(_typed(get_args(kind)[0], item) for item in value)
    elif get_origin(kind) is Mapping and isinstance(value, dict):
        return {name: _typed(get_args(kind)[1], item) for name, item in value.items()}
    elif get_origin(kind) is UnionType:
        return None if value is None else _typed(get_args(kind)[0], value)
    elif get_origin(kind) is Literal and value in get_args(kind):
        return value
    raise ValueError(f"a value is no {getattr(kind, '__name__', kind)}")
