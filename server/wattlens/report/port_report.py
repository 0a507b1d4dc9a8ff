"""A port and its check, as text and as JSON."""

from __future__ import annotations

import json
import shlex
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from wattlens.port.result import BACKEND_NAMES, Port, RefusedError

if TYPE_CHECKING:
    from wattlens.port.check.checking import Case, CheckResult

SCHEMA = 1


class Outcome(NamedTuple):
    port: Port
    diff: str
    written: tuple[Path, ...]
    folder: Path | None
    """Where the files are, with an edited copy of the source; None if they are beside it."""
    is_applied: bool
    shows_code: bool
    check: CheckResult | None


def render_text(outcome: Outcome) -> str:
    port, check = outcome.port, outcome.check
    library = [note for note in port.notes if note.code == "library-call"]
    lines = [_sentence(note.message) for note in library]
    loops = f"loop{'s' * (len(port.lines) > 1)} on line{'s' * (len(port.lines) > 1)} {', '.join(map(str, port.lines))}"
    lines.append(f"{BACKEND_NAMES[port.backend]} port of the {loops} of {port.source}: {port.name}")
    if outcome.shows_code:
        lines += [f"\n==> {file.name} <==\n{file.text}".rstrip() for file in (port.header, port.code)]
    lines += [f"  wrote {path}" for path in outcome.written]
    if check and check.outcome == "failed":
        return "\n".join((*lines, "", *_check_lines(check), "Nothing was written."))
    if not outcome.folder and not outcome.is_applied:
        lines += ["", f"{port.source} is unchanged. --apply makes this edit:", outcome.diff]
    lines += [
        "",
        f"Build, in {outcome.folder or port.source.parent}:",
        *(f"  {command}" for command in port.build),
        f"  link {port.name}.o with {port.link}",
    ]
    if outcome.folder:
        lines.append(
            f"  compile the copy of {port.source.name} with -I {shlex.quote(str(port.source.absolute().parent))}"
        )
    if others := [note for note in port.notes if note not in library]:
        lines += ["", "Notes:", *(f"  - {_sentence(note.message)}" for note in others)]
    return "\n".join(
        (
            *lines,
            "",
            *(_check_lines(check) if check else ["Not checked: --check runs it beside the original."]),
        )
    )


def _sentence(text: str) -> str:
    """A first word that may be a name keeps its case."""
    first = text.partition(" ")[0]
    return (
        text[0].upper() + text[1:] if first in ("the", "this", "on", "data", "no", "it", "a") else text
    ) + "."


def _sizes(case: Case) -> str:
    sizes = ", ".join(f"{name}={value}" for name, value in case.sizes.items()) or "its fixed sizes"
    return sizes + " (captured)" * case.is_captured


def _check_lines(check: CheckResult) -> list[str]:
    lines = [f"Check {check.outcome}: {check.message}."]
    lines += [f"  It ran on {check.where}."] if check.where else []
    lines += [f"  {_sentence(check.capture.message)}"] if check.capture else []
    if check.matched and check.outcome == "passed":
        lines.append(f"  Sizes: {'; '.join(dict.fromkeys(map(_sizes, check.matched)))}.")
        tolerance, error = (
            max(getattr(case, key) for case in check.matched) for key in ("tolerance", "largest_error")
        )
        lines.append(
            f"  Integers are equal. Reals may differ by a relative {tolerance:.1g}; the most seen was {error:.1g}."
        )
        lines += [f"  No input changed {', '.join(check.unchanged)}, so that part is untested."] * bool(
            check.unchanged
        )
    return lines + [f"  | {line}" for line in check.log.splitlines()]


def render_json(outcome: Outcome) -> str:
    port = outcome.port
    return json.dumps(
        {
            "schema": SCHEMA,
            "refused": None,
            "path": str(port.source),
            "backend": port.backend,
            "name": port.name,
            "lines": port.lines,
            "files": [file._asdict() for file in port.files],
            "diff": outcome.diff,
            "written": list(map(str, outcome.written)),
            "build": port.build,
            "link": port.link,
            "notes": [asdict(note) for note in port.notes],
            "check": outcome.check and asdict(outcome.check),
        },
        indent=1,
    )


def refusal_json(refusal: RefusedError) -> str:
    refused = {"code": refusal.code, "message": refusal.reason, "fix": refusal.fix}
    return json.dumps({"schema": SCHEMA, "refused": refused}, indent=1)
