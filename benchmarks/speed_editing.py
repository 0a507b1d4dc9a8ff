"""Times a language server from its start, and through edits that flip the verdicts of existing loops."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from speed_client import Client, Json

from wattlens.source.lexer import blank_comments

_MOST_LOOPS = 10
_SAFE = ("parallel", "reduction")
_DECLARATION = "unsigned bench_state[2];"


class Server(NamedTuple):
    command: Sequence[str]
    options: Json


class Edit(NamedTuple):
    line: int
    start: int
    end: int
    text: str


class Flip(NamedTuple):
    edit: Edit
    before: str
    after: str
    shown: bool
    """The verdict changed, and the diagnostics that stopped the clock say so."""


@dataclass
class Run:
    first_s: float
    complete_s: float
    edit_s: list[float] = field(default_factory=list)
    peak_bytes: int = 0


def with_state(text: str) -> str:
    """Declares what the edits write to. It goes after the leading directives: clangd precompiles only those."""
    depth, offset, places = 0, 0, []
    for line in re.findall(r"(?:.*\\\n)*.*\n", blank_comments(text)[0]):
        depth += bool(re.match(r"\s*#\s*if", line)) - bool(re.match(r"\s*#\s*endif", line))
        if line.strip() and not line.lstrip().startswith("#"):
            places.append((depth, offset + len(line) - len(line.lstrip())))
        offset += len(line)
    _, at = min(places, default=(0, 0))
    return f"{text[:at]}{_DECLARATION} {text[at:]}"


def run_ours(server: Server, path: Path, text: str, rounds: int, first_number: int) -> tuple[Run, list[Flip]]:
    """Each round makes each chosen loop dependent and then safe again. No text is ever sent twice."""
    with Client(*server, path, text) as client:
        first_at, _ = client.diagnostics()
        verdicts = client.hints()  # This waits for the whole file.
        complete_at, complete = client.published[-1]
        run = Run(first_at - client.started_at, complete_at - client.started_at)
        flips: list[Flip] = []
        headers = _chosen_headers(complete["diagnostics"], verdicts, text.split("\n"))
        inserted = dict.fromkeys(headers, "")
        for line, character in headers * rounds:
            for carries in (True, False):
                new = _insertion(first_number + len(flips), carries)
                edit = Edit(line, character, character + len(inserted[line, character]), new)
                inserted[line, character] = new
                sent_at = client.replace(*edit)
                shown_at, diagnostics = client.diagnostics()
                run.edit_s.append(shown_at - sent_at)
                before, verdicts = verdicts[line, character], client.hints()
                after = verdicts[line, character]
                flipped = before.startswith(_SAFE) == carries != after.startswith(_SAFE)
                is_offered = _is_offered_as_safe((line, character), diagnostics)
                flips.append(Flip(edit, before, after, flipped and is_offered != carries))
        run.peak_bytes = client.peak_bytes()
    return run, flips


def run_peer(server: Server, path: Path, text: str, edits: Sequence[Edit], **extra: object) -> Run:
    with Client(*server, path, text) as client:
        first_s = client.diagnostics()[0] - client.started_at
        run = Run(first_s, first_s)
        for edit in edits:
            sent_at = client.replace(edit.line, edit.start, edit.end, edit.text, **extra)
            run.edit_s.append(client.diagnostics()[0] - sent_at)
        run.peak_bytes = client.peak_bytes()
    return run


def _insertion(number: int, carries: bool) -> str:
    """Fits between any loop's header and its body, braced or not."""
    work = f"bench_state[0] = bench_state[0] * bench_state[0] + {number}" if carries else number
    return f" if ((void)({work}), 0) {{}} else"


def _is_offered_as_safe(header_end: tuple[int, int], diagnostics: list[Json]) -> bool:
    """A dependent loop stays a candidate if its inner loops pay, but then its diagnostic names the dependence."""
    return header_end in _candidates([one for one in diagnostics if "element of bench_state" not in str(one)])


def _candidates(diagnostics: list[Json]) -> dict[tuple[int, int], tuple[int, int]]:
    """Where each candidate's header starts, by where it ends."""
    ranges = [one["range"] for one in diagnostics if one.get("code") == "offload-candidate"]
    return {
        (one["end"]["line"], one["end"]["character"]): (one["start"]["line"], one["start"]["character"])
        for one in ranges
    }


def _chosen_headers(
    diagnostics: list[Json], verdicts: dict[tuple[int, int], str], lines: Sequence[str]
) -> list[tuple[int, int]]:
    """The ends of the headers of safe candidates, spread evenly over the file whatever they cost."""
    by_line = {
        end[0]: end
        for end, (line, character) in sorted(_candidates(diagnostics).items())
        if verdicts[end].startswith(_SAFE) and re.match(r"for\s*\(", lines[line][character:])
    }
    headers = list(by_line.values())
    count = min(len(headers), _MOST_LOOPS)
    return [headers[(2 * index + 1) * len(headers) // (2 * count)] for index in range(count)]
