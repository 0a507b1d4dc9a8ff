"""An edit leaves most loops as they were. Those cross from the worker to the server as numbers."""

from dataclasses import replace

from wattlens.findings import Loop
from wattlens.lsp.messages import Outcome

Packed = tuple[Outcome, list[Loop | int]]
"""An outcome without its loops; then each loop, or its index among those of the outcome before."""


class Packer:
    def __init__(self) -> None:
        self._sent: dict[tuple[int, int], tuple[int, Loop]] = {}

    def pack(self, outcome: Outcome) -> Packed:
        earlier, self._sent = self._sent, {}
        items: list[Loop | int] = []
        for index, loop in enumerate(outcome.findings.loops):
            known = earlier.get((loop.line, loop.column))
            items.append(known[0] if known and known[1] == loop else loop)
            self._sent[loop.line, loop.column] = index, loop
        return replace(outcome, findings=replace(outcome.findings, loops=())), items


class Unpacker:
    """Must see everything that its worker packs, in order. An unchanged loop stays the same object."""

    def __init__(self) -> None:
        self._loops: tuple[Loop, ...] = ()

    def unpack(self, packed: Packed) -> Outcome:
        outcome, items = packed
        self._loops = tuple(self._loops[item] if isinstance(item, int) else item for item in items)
        return replace(outcome, findings=replace(outcome.findings, loops=self._loops))
