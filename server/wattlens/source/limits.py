"""How much of a file is read. docs/limits.md sets these beside what real projects hold.

A file that passes one gets a note and no findings: a verdict on a part of its text could be wrong.
"""

from __future__ import annotations

import errno
import os
import re
import stat
import sys
from itertools import accumulate
from pathlib import Path

from wattlens.errors import InputError
from wattlens.findings import Location, Note
from wattlens.source.lexer import CHARACTER, STRING
from wattlens.source.stamps import Stamp
from wattlens.textfile import decoded, normalise

FILE_BYTES = 32_000_000
UNIT_CHARACTERS = 48_000_000
"""Of a file with its headers, each as often as it is included, and with what macros make."""
DECLARATION_CHARACTERS = 1_000_000
"""In one function or class, without spaces, strings and tables of data."""
BRACKET_DEPTH = 256
LOOP_DEPTH = 50
SYNTAX_DEPTH = 10_000
MACRO_DEPTH = 1000
MACRO_TOKENS = 250_000
INCLUDE_DEPTH = 200
INCLUDES = 10_000

REFUSALS = frozenset(
    {"unreadable", "binary-file", "size-limit", "nesting-limit", "macro-limit", "include-limit"}
)
"""The codes of the problems that leave a file without findings."""
NOT_ANALYSED = REFUSALS | {"analysis-timeout", "analysis-failed", "internal-error"}
"""Those, and the ones for which the analysis itself is to blame."""

# Lowering and running recurse once for each level of nesting, through every call that is followed.
_RECURSION_LIMIT = 6000
_SNIFFED = 8000
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x1a\x1c-\x1f]")
_LITERAL = re.compile(f"{STRING}|{CHARACTER}")
_BRACKET = re.compile(rf"[()\[\]{{}}]|{STRING}|{CHARACTER}")
_ANGLES = re.compile(rf"<[\w\s:,]+(?:<[\w\s:,]+){{{BRACKET_DEPTH}}}")
_STEPS = {**dict.fromkeys(b"([{", 1), **dict.fromkeys(b")]}", -1)}
_NO_BRACKETS = bytes(byte for byte in range(256) if byte not in _STEPS)


class RefusedSourceError(InputError):
    def __init__(self, code: str, path: str, reason: str, location: Location | None = None) -> None:
        super().__init__(
            f"{path} {'cannot be read' if code == 'unreadable' else 'is not analysed'}: {reason}"
        )
        self.code, self.path, self.reason, self.location = code, path, reason, location
        self.stamps: dict[str, Stamp | None] = {}
        """The headers that were read or looked for until then."""

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.code, self.path, self.reason, self.location)

    @property
    def note(self) -> Note:
        # Whoever shows a note gives its file too.
        message = str(self).replace(self.path, os.path.basename(self.path), 1)
        return Note(
            self.code,
            str(self) if self.code == "unreadable" else message,
            (self.location,) if self.location else (),
        )

    def seen_from(self, path: str, location: Location | None) -> RefusedSourceError:
        """For the file that includes the one at fault."""
        line = f":{self.location.line}" if self.location else ""
        outer = RefusedSourceError(self.code, path, f"in {self.path}{line}, {self.reason}", location)
        outer.stamps = self.stamps
        return outer


def allow_deep_recursion() -> None:
    """Python's own limit would be met before these are: each level of includes or nesting takes several calls."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))


def tokens_for_one_use(header_characters: int) -> int:
    """Libraries such as Boost compute with macros. The allowance grows with what has been read of them."""
    return MACRO_TOKENS + header_characters // 4


def tokens_for_all_uses(own_characters: int, header_characters: int) -> int:
    return MACRO_TOKENS + own_characters + 4 * header_characters


def read_source(path: Path) -> str:
    """Raises RefusedSourceError. It never opens a pipe or a device, which could block or never end."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            is_shut = stat.S_ISDIR(status.st_mode) and not os.access(path, os.R_OK | os.X_OK)
            raise OSError(0, os.strerror(errno.EACCES) if is_shut else "it is not an ordinary file")
        _require_size(str(path), status.st_size)
        with open(path, "rb") as file:
            # The kernel's files claim to be empty, and may block.
            text = normalise(decoded(file.read(FILE_BYTES) if status.st_size else b"")[0])
    except OSError as error:
        raise RefusedSourceError("unreadable", str(path), str(error.strerror)) from error
    require_text(str(path), text)
    return text


def require_text(path: str, text: str) -> None:
    _require_size(path, len(text))
    # One character in ten of random data is such a one.
    if "\0" in text or len(_CONTROL.findall(text, 0, _SNIFFED)) > 8 + min(len(text), _SNIFFED) // 25:
        raise RefusedSourceError(
            "binary-file", path, "it is not text, or it is UTF-16 without a byte-order mark"
        )


def _require_size(path: str, size: int) -> None:
    if size > FILE_BYTES:
        raise RefusedSourceError("size-limit", path, f"it is larger than {FILE_BYTES // 10**6} MB")


def is_too_large(declaration: str) -> bool:
    if len(declaration) <= DECLARATION_CHARACTERS:
        return False
    bare = _LITERAL.sub('""', declaration)
    return len(bare) - sum(map(bare.count, " \t\n")) > DECLARATION_CHARACTERS


def too_deep_bracket(code: str) -> int | None:
    """The offset of the first one past the limit."""
    if sum(map(code.count, "([{<")) <= BRACKET_DEPTH:
        return None
    # This runs at each edit, so the usual answer is found without a loop in Python.
    bare = _LITERAL.sub("", code)
    if _ANGLES.search(bare) and (angles := _ANGLES.search(code)):
        return angles.start()
    brackets = bare.encode(errors="replace").translate(None, _NO_BRACKETS)
    depths = list(accumulate(map(_STEPS.__getitem__, brackets), initial=0))
    if max(depths) - min(depths) <= BRACKET_DEPTH:
        return None
    depth = 0
    for found in _BRACKET.finditer(code):
        depth = max(0, depth + _STEPS.get(ord(found[0][0]), 0))
        if depth > BRACKET_DEPTH:
            return found.start()
    return None
