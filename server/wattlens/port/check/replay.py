"""Which stored capture holds a port's real inputs."""

from __future__ import annotations

from wattlens.ir.types import Scalar, is_integer
from wattlens.port.check.slots import Slot
from wattlens.store.captures import Capture


def captured_integers(capture: Capture, slots: list[Slot]) -> dict[str, int]:
    """By the names that sizes have in the extracted function."""
    values = {}
    for slot, record in zip(slots, capture.records, strict=False):
        if slot.gap:
            values[slot.gap.name] = record.gap
        elif not slot.is_array and isinstance(slot.element, Scalar) and is_integer(slot.element):
            values[slot.input.name] = int.from_bytes(record.head, "little", signed=slot.element.signed)
    return values
