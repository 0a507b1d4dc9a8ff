"""Quick fixes as code actions."""

from collections.abc import Sequence

from lsprotocol import types

from wattlens.advice.edits import Fix
from wattlens.findings import Loop, Note
from wattlens.lsp.document import Snapshot
from wattlens.lsp.markup import plain_label


def loops_to_fix(snapshot: Snapshot, doubles: Sequence[Note], params: types.CodeActionParams) -> list[Loop]:
    """Editors ask at every move of the cursor. Where this finds nothing, the worker is not troubled."""
    kinds = params.context.only
    if kinds and not {"", types.CodeActionKind.QuickFix.value}.intersection(kinds):
        return []
    line = params.range.start.line + 1
    around = [loop for loop in snapshot.loops if loop.line <= line <= loop.end_line]
    if on_header := [loop for loop in around if line <= loop.header.end_line]:
        return [loop for loop in on_header if not loop.silenced]
    if around and around[-1].silenced:
        return []
    notes = [
        *doubles,
        *(note for loop in around[-1:] for note in loop.reasons if note.code == "unknown-call"),
    ]
    return around[-1:] if any(place.line == line for note in notes for place in note.locations) else []


def code_action(snapshot: Snapshot, fix: Fix, context: types.CodeActionContext) -> types.CodeAction:
    text = snapshot.text
    edits = [
        types.TextEdit(text.range(one.at), one.text.replace("\n", text.line_end)) for one in fix.insertions
    ]
    settled = [one for one in context.diagnostics if (one.source, one.code) == ("wattlens", fix.code)]
    return types.CodeAction(
        title=plain_label(fix.title),
        kind=types.CodeActionKind.QuickFix,
        diagnostics=settled or None,
        edit=types.WorkspaceEdit(changes={snapshot.uri: edits}),
    )
