"""What the program left of each site: a capture, or the reason why there is none."""

from __future__ import annotations

import os

from wattlens.errors import InputError
from wattlens.store.captures import Capture, read_capture
from wattlens_trainer.profile.capture.instrumenting import Site
from wattlens_trainer.profile.processes import Ending

MIB = 1 << 20
_DECLINED = " leaves its loop to the CPU: "


def size_text(size: int) -> str:
    unit, name = next(
        one for one in ((1 << 30, "GiB"), (MIB, "MiB"), (1 << 10, "KiB"), (0, "")) if size >= one[0]
    )
    return f"{size / unit:.1f} {name}" if unit else f"{size} bytes"


def entries_of(site: Site) -> int | None:
    """None if the site's code was never loaded."""
    path = site.file("entries")
    return int.from_bytes(path.read_bytes(), "little") if path.is_file() else None


def capture_of(site: Site, entry: int, limit_bytes: int, ending: Ending) -> Capture:
    """Raises InputError with the reason if there is none."""
    path = site.file("report")
    report = path.read_text(encoding="utf-8", errors="replace").strip() if path.is_file() else ""
    if report == "captured":
        return read_capture(site.file("capture"))
    raise InputError(_refusal(report, entry, limit_bytes) if report else _absence(site, entry, ending))


def _refusal(report: str, entry: int, limit_bytes: int) -> str:
    word, _, detail = report.partition(" ")
    match word:
        case "too-large":
            return (
                f"the inputs of entry {entry} take {size_text(int(detail))}, over the limit of "
                f"{size_text(limit_bytes)}; --capture-limit {-(-int(detail) // MIB)} allows them"
            )
        case "unwritten":
            return (
                f"the program could not write the capture to its scratch folder: {os.strerror(int(detail))}"
            )
        case "negative":
            return f"entry {entry} uses a negative row or column of {detail}, which a replay cannot lay out"
        case "fault":
            return (
                f"on entry {entry} a port would read outside the program's memory, to find its arrays' ranges"
            )
        case "skipped":
            why = "a pointer that it follows is null, or a constant or a struct's size is not as wattlens reads it"
        case _:
            why = report.partition(_DECLINED)[2] or report
    return f"a port would leave entry {entry} to the CPU: {why}"


def _absence(site: Site, entry: int, ending: Ending) -> str:
    entries = entries_of(site)
    fault = ending.fault or (f"it exited with status {ending.status}" if ending.status else None)
    ended = f" before the program ended, as {fault}" if fault else ""
    if entries is None:
        return "the program that ran does not hold this loop, or cannot write to the scratch folder"
    if entries == 0:
        return f"it never ran{ended}"
    if entries < entry:
        times = "once" if entries == 1 else f"{entries} times"
        return f"it was entered {times}{ended}, so it has no entry {entry}"
    return f"entry {entry} was not written{ended}"
