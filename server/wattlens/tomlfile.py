"""Reads the TOML files that users write."""

import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from wattlens.errors import InputError
from wattlens.textfile import read_text

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_DEEPEST = 50
# By what the line at fault holds, the first that fits.
_HINTS = (
    (r"\A\s*```", "remove the code fence"),
    ("[\xa0\u202f]", "it has a no-break space"),
    ("[\u2018\u2019\u201c-\u201e]", "write straight quotes"),
    (r'"[^"]*\\[^"\\]', "write a path with / or in single quotes"),
    (r"=\s*\d+,\d", "write a number with a decimal point and no commas"),
    (r"=\s*(?:True|False|TRUE|FALSE)\b", "write true or false in lower case"),
    (r"=\s*\d[\d.]*\s*[^\W\d_eE]", "write a number without its unit, and text in quotes"),
    (r"=\s*(?!true\b|false\b)(?:[^\W\d]|[./~])", "put text in quotes"),
)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        text = read_text(path)
        # Without a last line end, a fault in the last line would be given no line.
        table: dict[str, Any] = tomllib.loads(text + "\n")
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}{_line_at_fault(text, error)}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path}: not valid TOML: a number is too long, or lists are nested too deep"
        ) from error
    for keys, value in _values(table, ()):
        if len(keys) > _DEEPEST:
            raise InputError(f"{path}: '{keys[0]}' is nested more than {_DEEPEST} deep")
        if type(value) is int and abs(value) >= 1 << 63:
            raise InputError(f"{path}: '{'.'.join(filter(None, keys))}' must be a number of at most 64 bits")
    return table


def _line_at_fault(text: str, error: Exception) -> str:
    place, lines = re.search(r"at line (\d+)", str(error)), text.split("\n")
    if not place or int(place[1]) > len(lines):
        return ""
    line = lines[int(place[1]) - 1][:120]
    hint = next((f"; {hint}" for pattern, hint in _HINTS if re.search(pattern, line)), "")
    return f" in {line.strip()!r}{hint}"


def _values(value: object, keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], object]]:
    yield keys, value
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else (("", one) for one in value):
            yield from _values(inner, (*keys, key))


def check_format(path: Path, table: Mapping[str, Any], newest: int) -> None:
    """A file without a `format` key is of format 1."""
    version = table.get("format", 1)
    if type(version) is not int or version < 1:
        raise InputError(f"{path}: 'format' must be a whole number, 1 or more")
    if version > newest:
        raise InputError(f"{path}: format {version} is newer than this wattlens reads ({newest}); upgrade it")
