"""The files that hold one entry's inputs. docs/capture.md gives their format."""

from __future__ import annotations

import os
import re
import shutil
import struct
import tempfile
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

from wattlens.errors import InputError

CAPTURE_FORMAT = 1
_FOLDER = "captures"
_NAME = re.compile(r"(\w+)-(\w+)-(\w+)\.capture")
_MAGIC = b"wattlens capture"
_NUMBER, _HEADER, _RECORD = struct.Struct("<q"), struct.Struct("<4q"), struct.Struct("<6q")
_CHUNK_BYTES = 1 << 20


class Record(NamedTuple):
    element_bytes: int
    first: int
    length: int
    gap: int
    """For the end of a pair of pointers, how many elements it lies after their start."""
    is_null: bool
    missing_bytes: int
    """They lay outside the program's memory, and are stored as zeros."""
    head: bytes
    """Enough of its elements for one number."""


@dataclass(frozen=True)
class Capture:
    path: Path
    key: str
    """Changes when the loop, or what it calls, does."""
    signature: int
    """Of the inputs' names and types."""
    entry: int
    records: tuple[Record, ...]

    @property
    def data_bytes(self) -> int:
        return sum(one.length * one.element_bytes for one in self.records)


class CaptureName(NamedTuple):
    """Digests, in hexadecimal."""

    function: str
    first: str
    last: str
    """The identities of the first and the last loop that the port replaces."""

    def path(self, store: Path) -> Path:
        return store / _FOLDER / f"{'-'.join(self)}.capture"


def capture_names(store: Path, function: str) -> list[CaptureName]:
    found = (_NAME.fullmatch(path.name) for path in sorted((store / _FOLDER).glob(f"{function}-*")))
    return [CaptureName(*match.groups()) for match in found if match]


def read_capture(path: Path) -> Capture:
    """Raises InputError unless the whole file is sound."""
    if not path.is_file():
        raise InputError(f"{path} is not an ordinary file")
    try:
        with path.open("rb") as file:
            return _read(path, file, os.fstat(file.fileno()).st_size - _NUMBER.size)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from error


def _read(path: Path, file: BinaryIO, end: int) -> Capture:
    damaged = InputError(f"{path} is damaged or cut short")

    def take(size: int) -> bytes:
        if not 0 <= size <= end - file.tell() or len(data := file.read(size)) < size:
            raise damaged
        return data

    if not _MAGIC.startswith(file.read(len(_MAGIC))):
        raise InputError(f"{path} is not a capture")
    (version,) = _NUMBER.unpack(take(_NUMBER.size))
    if version > CAPTURE_FORMAT:
        raise InputError(f"{path} has format {version}, which needs a newer wattlens")
    signature, entry, key_bytes, count = _HEADER.unpack(take(_HEADER.size))
    key, records = take(key_bytes), []
    for _ in range(count):
        element_bytes, first, length, gap, is_null, missing_bytes = _RECORD.unpack(take(_RECORD.size))
        size = element_bytes * length
        head = take(min(size, _NUMBER.size))
        if size - len(head) > end - file.tell():
            raise damaged
        file.seek(size - len(head), os.SEEK_CUR)
        records.append(Record(element_bytes, first, length, gap, bool(is_null), missing_bytes, head))
    if file.tell() != end:
        raise damaged
    file.seek(0)
    checksum = 0
    while left := end - file.tell():
        checksum = zlib.crc32(take(min(left, _CHUNK_BYTES)), checksum)
    if file.read() != _NUMBER.pack(checksum):
        raise damaged
    return Capture(path, key.decode(errors="replace"), signature, entry, tuple(records))


def save_capture(store: Path, name: CaptureName, capture: Capture) -> Path:
    """An earlier capture of the same loops stays until this one is whole on the disk."""
    target = name.path(store)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        # The data may be private.
        with suppress(FileExistsError), (target.parent / ".gitignore").open("x", encoding="utf-8") as ignored:
            ignored.write("*\n")
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".saving-") as folder:
            staged = Path(folder, target.name)
            with capture.path.open("rb") as source, staged.open("wb") as copy:
                os.fchmod(copy.fileno(), 0o600)
                shutil.copyfileobj(source, copy, _CHUNK_BYTES)
                copy.flush()
                os.fsync(copy.fileno())
            staged.replace(target)
    except OSError as error:
        raise InputError(f"{target} cannot be written: {error.strerror}") from error
    return target
