"""Each loop's verdict, as an inlay hint after its header."""

from lsprotocol import types

from wattlens.lsp.document import Snapshot
from wattlens.report import phrases


def inlay_hints(snapshot: Snapshot, visible: types.Range) -> list[types.InlayHint]:
    hints = []
    for loop in snapshot.loops:
        position = snapshot.text.position(loop.header.end_line, loop.header.end_column)
        if not loop.silenced and visible.start.line <= position.line <= visible.end.line:
            hints.append(types.InlayHint(position, phrases.verdict(loop), padding_left=True))
    return hints
