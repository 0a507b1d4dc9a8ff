"""Puts a port on disk. It changes no file that it was not told to."""

from __future__ import annotations

import difflib
import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from wattlens.errors import InputError
from wattlens.port.result import Port, RefusedError, Replacement
from wattlens.textfile import decoded, normalise

_LINE_END = re.compile(r"\r\n|\r|\n")


def edited(text: str, edits: Sequence[Replacement]) -> str:
    """New lines end as the file's first does; the others are left as they are."""
    ends = list(_LINE_END.finditer(text))
    starts = [int(text.startswith("\ufeff")), *(match.end() for match in ends)]
    for at, new in reversed(edits):
        first, last = starts[at.line - 1] + at.column - 1, starts[at.end_line - 1] + at.end_column - 1
        text = text[:first] + new.replace("\n", ends[0][0] if ends else "\n") + text[last:]
    return text


def edited_bytes(original: bytes, edits: Sequence[Replacement], name: str) -> bytes:
    """In the file's own encoding. Raises InputError, which calls the file `name`."""
    text, encoding = decoded(original)
    if text.encode(encoding) != original:
        raise InputError(f"{name} holds bytes that are not text, and saving it would change them")
    return edited(text, edits).encode(encoding)


def difference(source: Path, edits: Sequence[Replacement], original: bytes) -> str:
    """As a unified diff."""
    before = normalise(decoded(original)[0])
    old, new = (text.removesuffix("\n").split("\n") for text in (before, edited(before, edits)))
    return "\n".join(difflib.unified_diff(old, new, str(source), str(source), lineterm=""))


def contents(port: Port, original: bytes, folder: Path | None, edits_source: bool) -> dict[Path, bytes]:
    """With a folder, the edited source goes there as a copy. Otherwise the new files go beside the source."""
    home = folder or port.source.parent
    found = {home / file.name: file.text.encode() for file in port.files}
    if folder or edits_source:
        found[home / port.source.name] = edited_bytes(original, port.edits, str(port.source))
    return found


def require_free(files: dict[Path, bytes], allowed: Path | None) -> None:
    """Refuses if a file other than `allowed` exists with other contents."""
    taken = [
        str(path)
        for path, data in files.items()
        if path != allowed and os.path.lexists(path) and not (path.is_file() and path.read_bytes() == data)
    ]
    if taken:
        reason = f"{', '.join(taken)} {'exists' if len(taken) == 1 else 'exist'} with other contents"
        raise RefusedError("exists", reason, "pass --force to overwrite, or --out with another folder")


def save(files: dict[Path, bytes]) -> tuple[Path, ...]:
    """Gives those that it changed. All are written under other names first, so a full disk changes none."""
    staged: dict[str, Path] = {}
    changed = []
    try:
        for path, data in files.items():
            target = Path(os.path.realpath(path))
            if target.is_file() and target.read_bytes() == data:
                continue
            if target.is_dir():
                raise InputError(f"{path} is a folder")
            target.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=target.parent, prefix=".wattlens-", delete=False) as file:
                staged[file.name] = target
                changed.append(path)
                file.write(data)
            if target.exists():
                shutil.copymode(target, file.name)
            else:
                os.chmod(file.name, 0o666 & ~_umask())
        for name, target in staged.items():
            os.replace(name, target)
    except OSError as error:
        raise InputError(f"{error.filename or 'the port'} cannot be written: {error.strerror}") from error
    finally:
        for name in staged:
            Path(name).unlink(missing_ok=True)
    return tuple(changed)


def _umask() -> int:
    os.umask(mask := os.umask(0))
    return mask
