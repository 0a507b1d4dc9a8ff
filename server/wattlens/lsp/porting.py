"""The port commands: from a place in a document to an edit that the user has agreed to."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from lsprotocol import types

from wattlens.lsp.document import Snapshot
from wattlens.lsp.markup import plain_label
from wattlens.lsp.port_edit import Destination, destinations, workspace_edit
from wattlens.lsp.port_offers import TITLES, can_take_a_port, loop_to_port
from wattlens.lsp.session import Session
from wattlens.port.result import BACKEND_NAMES, BACKENDS, Port, RefusedError
from wattlens.report import phrases

_REPLACE, _CANCEL = types.MessageActionItem("Replace"), types.MessageActionItem("Cancel")


class PortRequest(NamedTuple):
    uri: str
    line: int
    character: int
    backend: str
    version: int | None = None
    """Of the text that the position is in. A lens can outlive its text."""


class Proposal(NamedTuple):
    title: str
    edit: types.WorkspaceEdit
    report: list[str]
    """Lines of plain text, to show once the edit is applied."""


async def apply_port(ls: Session, request: PortRequest) -> None:
    """For any client: sends the edit, and then its report as a message."""
    try:
        proposal = await _propose(ls, request)
    except RefusedError as refusal:
        _show(ls, types.MessageType.Warning, [_explanation(refusal)])
        return
    if proposal is None:
        return
    answer = await ls.workspace_apply_edit_async(
        types.ApplyWorkspaceEditParams(proposal.edit, proposal.title)
    )
    if answer.applied:
        _show(ls, types.MessageType.Info, proposal.report)
    elif answer.failure_reason:
        _show(ls, types.MessageType.Warning, [f"wattlens: the port was not applied: {answer.failure_reason}"])


async def propose_port(ls: Session, request: PortRequest) -> dict[str, object] | None:
    """For the extension, which previews the edit and shows the report or the refusal by itself."""
    try:
        proposal = await _propose(ls, request)
    except RefusedError as refusal:
        return {"refusal": _explanation(refusal)}
    return {"edit": proposal.edit, "report": proposal.report} if proposal else None


async def _propose(ls: Session, request: PortRequest) -> Proposal | None:
    """None if the user wants to keep a file. Raises RefusedError."""
    snapshot, port = await _write(ls, request)
    places = destinations(port, request.uri, ls.document_at)
    if not await _may_replace(ls, [place for place in places if place.loses_text]):
        return None
    if not ls.is_current(snapshot) or destinations(port, request.uri, ls.document_at) != places:
        raise _changed_meanwhile()
    return Proposal(TITLES[port.backend], workspace_edit(port, snapshot, places), _report(port))


async def _write(ls: Session, request: PortRequest) -> tuple[Snapshot, Port]:
    if request.backend not in BACKENDS:
        raise RefusedError("backend", f"{request.backend} is no back end", f"use {', '.join(BACKENDS)}")
    if not request.uri.startswith("file:"):
        raise RefusedError("unsaved", "the port's files go beside the source", "save it as a file first")
    if not can_take_a_port(ls.client_capabilities, request.uri):
        raise RefusedError("client", "this editor cannot create files in an edit", "run wattlens port")
    version = ls.version_of(request.uri) if request.version is None else request.version
    line = request.line + 1
    snapshot = await ls.findings_at(request.uri, line)
    if snapshot is None:
        raise RefusedError("closed", "the file is not open", "")
    if snapshot.version != version:
        raise _changed_meanwhile()
    if snapshot.outcome.device is None:
        raise RefusedError("no-analysis", snapshot.outcome.error or "the file could not be analysed", "")
    loop = loop_to_port(snapshot, types.Position(request.line, request.character))
    if loop is None:
        raise RefusedError("no-loop", f"line {line} is in no loop", "put the cursor in one")
    port = await ls.write_port(snapshot, loop, request.backend)
    if port is None:
        raise _changed_meanwhile()
    return snapshot, port


def _changed_meanwhile() -> RefusedError:
    return RefusedError("changed", "a file changed in the meantime", "ask for the port again")


async def _may_replace(ls: Session, places: Sequence[Destination]) -> bool:
    if not places:
        return True
    names = " and ".join(place.file.name for place in places)
    question = plain_label(f"wattlens: the port would replace other text in {names}.")
    choice = await ls.window_show_message_request_async(
        types.ShowMessageRequestParams(types.MessageType.Warning, question, [_CANCEL, _REPLACE])
    )
    return choice is not None and choice.title == _REPLACE.title


def _explanation(refusal: RefusedError) -> str:
    return f"wattlens wrote no port: {refusal}"


def _report(port: Port) -> list[str]:
    place = f"{phrases.line_numbers(port.lines)} of {port.source.name}"
    return [
        f"Ported {place} to {BACKEND_NAMES[port.backend]}, in {port.code.name}.",
        *(f"Note: {note.message}" for note in port.notes),
        f"Build, in {port.source.parent}:",
        *port.build,
        f"Link with: {port.name}.o {port.link}",
    ]


def _show(ls: Session, level: types.MessageType, lines: Sequence[str]) -> None:
    ls.window_show_message(types.ShowMessageParams(level, "\n".join(map(plain_label, lines))))
