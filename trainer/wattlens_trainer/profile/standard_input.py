"""Saves what is piped to wattlens, since each run of the program must read the same."""

from __future__ import annotations

import os
import select
import stat
import time
from pathlib import Path

from wattlens.errors import InputError

_FIRST_BYTE_S = 1.0
_PAUSE_S = 5.0
_MOST_BYTES = 1 << 30
_HINT = "use --input FILE, or --input - to wait for its end"


class StandardInput:
    def __init__(self, given: Path | None, copy: Path) -> None:
        """`given` is a file, or `-` to wait for standard input however long it takes."""
        self._given, self._copy = given, copy
        self._first_byte_by = time.monotonic() + _FIRST_BYTE_S
        self._has_given_up = False

    def saved(self) -> Path | None:
        if self._given == Path("-"):
            return self._save(0, None, None)
        if self._given is None:
            return self._inherited()
        if self._given.is_file():
            return self._given.resolve()
        with self._given.open("rb") as pipe:
            return self._save(pipe.fileno(), None, None)

    def shortfall(self) -> str | None:
        """Why the runs may not have had all of it. To be asked after them."""
        if self._has_given_up and select.select([0], [], [], 0)[0] and os.read(0, 1):
            return f"some of its standard input came too late ({_HINT})"
        return None

    def _inherited(self) -> Path | None:
        try:
            mode = os.fstat(0).st_mode
        except OSError:
            return None
        if stat.S_ISREG(mode):
            path = Path(os.path.realpath("/proc/self/fd/0"))
            return path if path.is_file() and os.lseek(0, 0, os.SEEK_CUR) == 0 else self._save(0, None, None)
        if stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode):
            return self._save(0, max(0.0, self._first_byte_by - time.monotonic()), _PAUSE_S)
        return None

    def _save(self, descriptor: int, wait_s: float | None, pause_s: float | None) -> Path:
        with self._copy.open("wb") as copy:
            while select.select([descriptor], [], [], wait_s)[0]:
                if not copy.write(os.read(descriptor, 1 << 20)):
                    return self._copy
                if pause_s is not None and copy.tell() > _MOST_BYTES:
                    raise InputError(f"standard input goes on past 1 GB; {_HINT}")
                wait_s = pause_s
        self._has_given_up = True
        return self._copy
