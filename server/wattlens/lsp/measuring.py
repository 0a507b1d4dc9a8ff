"""The requests with which a client finds the loop to measure, and fetches what was measured."""

import asyncio
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pygls.exceptions import JsonRpcException, JsonRpcInvalidParams

from wattlens.errors import InputError
from wattlens.findings import Loop, Measured
from wattlens.lsp.document import Snapshot
from wattlens.report import measurement_phrases
from wattlens.report.measurement_report import json_fields
from wattlens.report.nests import best_candidate, is_safe, nests

LOOP_AT = "wattlens/loopAt"
MEASUREMENT = "wattlens/measurement"

_REQUEST_FAILED = -32803


def place_of(params: Any) -> tuple[str, int, int | None]:
    """The URI, the line and perhaps the column, both from 1."""
    uri, line, column = (getattr(params, name, None) for name in ("uri", "line", "column"))
    if not (isinstance(uri, str) and type(line) is int and (column is None or type(column) is int)):
        raise JsonRpcInvalidParams("expected a uri, a line and perhaps a column")
    return uri, line, column


def loop_at(snapshot: Snapshot, line: int) -> dict[str, int] | None:
    """A candidate around the line beats the nest's best one."""
    nest = next((nest for nest in nests(snapshot.loops) if _holds(nest[0], line)), None)
    if nest is None:
        return None
    around = [loop for loop in nest if _holds(loop, line)]
    loop = best_candidate(around) or best_candidate(nest)
    # With no candidate, a sequential loop's lens gives the figures of one inside it.
    inner_line = nest[0].estimate and nest[0].estimate.inner_line
    loop = loop or next((one for one in nest if one.line == inner_line and is_safe(one)), nest[0])
    return {"line": loop.line, "column": loop.column}


async def measurement_at(snapshot: Snapshot, line: int, column: int | None) -> dict[str, object] | None:
    """The newest that has a trace, or else the newest."""
    loops = (loop for loop in snapshot.loops if loop.line == line and column in (None, loop.column))
    loop = next((loop for loop in loops if loop.measurements), None)
    if loop is None:
        return None
    found = max(loop.measurements, key=lambda one: one.has_trace)
    path, one = snapshot.outcome.findings.path, found.measurement
    marks = ["stale"] * found.stale + ["emulated"] * (not one.on_gpu) + ["simulated"] * one.is_simulated
    title = f"{Path(path).name}:{line} on {measurement_phrases.board_name(one.board)}"
    return {
        "title": f"{title} ({', '.join(marks)})" if marks else title,
        "measurement": {**json_fields(one, path, line, found.call_rate), "stale": found.stale},
        "trace": await asyncio.to_thread(_trace, found) if found.has_trace else None,
    }


def _holds(loop: Loop, line: int) -> bool:
    return loop.line <= line <= loop.end_line


def _trace(found: Measured) -> dict[str, object] | None:
    # The store brings the parser with it, which the server otherwise does without.
    from wattlens.store.measurements import load_trace

    try:
        trace = load_trace(Path(found.store), found.run_id)
    except InputError as error:
        raise JsonRpcException(str(error), _REQUEST_FAILED) from error
    return {**asdict(trace), "phases": [phase._asdict() for phase in trace.phases]} if trace else None
