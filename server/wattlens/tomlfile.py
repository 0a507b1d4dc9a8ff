"""Reads the TOML files that users write."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wattlens.errors import InputError
from wattlens.textfile import read_text

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib


def read_toml(path: Path) -> dict[str, Any]:
    try:
        table: dict[str, Any] = tomllib.loads(read_text(path))
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from error
    return table


def check_format(path: Path, table: Mapping[str, Any], newest: int) -> None:
    """A file without a `format` key is of format 1."""
    version = table.get("format", 1)
    if type(version) is not int or version < 1:
        raise InputError(f"{path}: 'format' must be a whole number, 1 or more")
    if version > newest:
        raise InputError(f"{path}: format {version} is newer than this wattlens reads ({newest}); upgrade it")
