"""What a user should know about a port before relying on it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from wattlens.estimate.device import Device
from wattlens.findings import Note
from wattlens.port.context import shared_arrays
from wattlens.port.extents.cover import Closed
from wattlens.port.extents.footprint import Footprint
from wattlens.port.library_calls import library_note
from wattlens.port.result import Backend
from wattlens.port.selection import Selection


def notes(
    selection: Selection, footprint: Footprint, backend: Backend, name: str, device: Device
) -> Iterator[Note]:
    found = (library_note(root, selection.facts) for root in selection.roots)
    yield from {note.message: note for note in found if note}.values()
    for loop in selection.loops:
        if loop.verdict not in ("parallel", "reduction"):
            message = f"the loop on line {loop.line} is {loop.verdict}, so it still runs in order; its inner loops get threads"
            yield Note("sequential", message, (loop.header,))
    estimate = selection.loops[0].estimate
    if estimate and estimate.gain_class == "none":
        yield Note("no-gain", f"on the {device.short_name} this port is estimated to save no energy")
    extents = footprint.extents.values()
    if names := [extent.input.path.spelled for extent in extents if not extent.is_exact]:
        message = f"data decide which elements of {', '.join(names)} are used, so all that the loop's bounds and tests allow must exist"
        yield Note("assumed-extent", message)
    scanned = (
        one
        for one in extents
        if one.is_indexed_by_data and not all(isinstance(node, Closed) for node in (*one.read, *one.written))
    )
    if names := [extent.input.path.spelled for extent in scanned]:
        message = f"the CPU scans the indices into {', '.join(names)} on each call; an assert on their range would spare that"
        yield Note("scanned-extent", message)
    written = {extent.input for extent in extents if extent.is_written}
    for one, other in shared_arrays(selection, footprint.inputs):
        if written & {one, other}:
            message = f"{one.path.spelled} and {other.path.spelled} point into the same memory; wherever their ranges overlap, the loop stays on the CPU"
            yield Note("same-memory", message)
    span = selection.statements[0].span[0], selection.statements[-1].span[1]
    if re.search(r"^\s*#\s*if", selection.unit.written(selection.definition.start, span), re.MULTILINE):
        yield Note("conditional", "the loop holds an #if, and the port has only the side that is taken now")
    if backend == "cuda" and device.unified_memory:
        message = f"the {device.short_name}'s CPU and GPU share memory: arrays from {name}_alloc are used in place, with no copies"
        yield Note("managed-memory", message)
    if backend == "opencl" and device.id.startswith("jetson"):
        yield Note("no-driver", "NVIDIA ships no OpenCL driver for Jetsons; use the CUDA port there")
