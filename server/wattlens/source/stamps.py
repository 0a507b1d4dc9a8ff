"""Tells cheaply whether a file has changed."""

import os
import stat

Stamp = tuple[int, int]


def stamp(path: str) -> Stamp | None:
    """None unless it is an ordinary file: reading a pipe or a device could hang."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return (status.st_mtime_ns, status.st_size) if stat.S_ISREG(status.st_mode) else None
