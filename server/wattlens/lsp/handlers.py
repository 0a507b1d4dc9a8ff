"""One short handler for each LSP message and command."""

from __future__ import annotations

import gc
import logging
from collections.abc import Callable
from typing import Any

from lsprotocol import types

from wattlens.lsp.delivery import PULL_OPTIONS
from wattlens.lsp.hints import inlay_hints
from wattlens.lsp.hover import hover
from wattlens.lsp.lenses import SHOW_DETAILS, Offers, code_lenses
from wattlens.lsp.markup import Markdown, PlainText
from wattlens.lsp.measuring import LOOP_AT, MEASUREMENT, loop_at, measurement_at, place_of
from wattlens.lsp.port_offers import PORT, PORT_KIND, TUNE_KIND, can_take_a_port
from wattlens.lsp.porting import PortRequest, apply_port, propose_port
from wattlens.lsp.process import WorkerProcess
from wattlens.lsp.session import Session
from wattlens.lsp.worker_client import WorkerClient
from wattlens.report.device_label import DeviceLabel


def run(first_process: WorkerProcess) -> None:
    logging.basicConfig(level=logging.WARNING, format="%(name)s: %(message)s")
    worker = WorkerClient(first_process)
    try:
        _create_server(worker).start_io()
    finally:
        worker.stop()


def _create_server(worker: WorkerClient) -> Session:
    server = Session(worker)
    for method, handler in _DOCUMENT_SYNC.items():
        # The session keeps the texts (see text.py), so pygls need not keep its own.
        del server.protocol.fm.builtin_features[method]
        server.feature(method)(handler)
    for method, handler in _FEATURES.items():
        server.feature(method)(handler)
    kinds = types.CodeActionOptions(code_action_kinds=[types.CodeActionKind.QuickFix, PORT_KIND, TUNE_KIND])
    server.feature(types.TEXT_DOCUMENT_CODE_ACTION, kinds)(_code_action)
    for name, handler in _COMMANDS.items():
        server.command(name)(handler)
    # Otherwise each full collection walks lsprotocol's thousands of classes, between keystrokes.
    gc.freeze()
    return server


def _initialize(ls: Session, params: types.InitializeParams) -> None:
    ls.initialization_options = params.initialization_options
    ls.configure(None)
    if ls.delivery.is_pulled:
        ls.feature(types.TEXT_DOCUMENT_DIAGNOSTIC, PULL_OPTIONS)(_diagnostic)


def _initialized(ls: Session, params: types.InitializedParams) -> None:
    ls.watches.cover_workspace()


def _did_change_configuration(ls: Session, params: types.DidChangeConfigurationParams) -> None:
    workspace = ls.client_capabilities.workspace
    if isinstance(params.settings, dict) and "wattlens" in params.settings:
        ls.configure(params.settings["wattlens"])
    elif workspace and workspace.configuration:
        request = types.ConfigurationParams([types.ConfigurationItem(section="wattlens")])
        ls.workspace_configuration(request, lambda sections: ls.configure(next(iter(sections), None)))


def _did_change_watched_files(ls: Session, params: types.DidChangeWatchedFilesParams) -> None:
    ls.files_changed(params.changes)


def _did_open(ls: Session, params: types.DidOpenTextDocumentParams) -> None:
    ls.open(params.text_document)


def _did_change(ls: Session, params: types.DidChangeTextDocumentParams) -> None:
    ls.edit(params.text_document.uri, params.text_document.version, params.content_changes)


def _did_close(ls: Session, params: types.DidCloseTextDocumentParams) -> None:
    ls.close(params.text_document.uri)


def _did_save(ls: Session, params: types.DidSaveTextDocumentParams) -> None:
    ls.files_changed([types.FileEvent(params.text_document.uri, types.FileChangeType.Changed)])


async def _diagnostic(ls: Session, params: types.DocumentDiagnosticParams) -> types.DocumentDiagnosticReport:
    return await ls.pull(params.text_document.uri, params.previous_result_id)


async def _code_lens(ls: Session, params: types.CodeLensParams) -> list[types.CodeLens]:
    snapshot = await ls.findings(params.text_document.uri, lambda _: ls.can_refresh_lenses)
    if snapshot is None:
        return []
    is_saved = snapshot.uri.startswith("file:")
    offers = Offers(
        port=can_take_a_port(ls.client_capabilities, snapshot.uri),
        profile=is_saved and ls.client_offers("offersProfile"),
        measure=is_saved and ls.client_offers("offersMeasure"),
        compare=is_saved and ls.client_offers("offersCompare"),
    )
    return code_lenses(snapshot, offers)


async def _inlay_hint(ls: Session, params: types.InlayHintParams) -> list[types.InlayHint]:
    # LSP has no other way to learn what is on screen.
    lines = (params.range.start.line + 1, params.range.end.line + 1)
    ls.look_at(params.text_document.uri, lines)
    snapshot = await ls.findings(params.text_document.uri, lambda part: part.covers(lines))
    return inlay_hints(snapshot, params.range) if snapshot else []


async def _hover(ls: Session, params: types.HoverParams) -> types.Hover | None:
    asked_at = ls.version_of(params.text_document.uri)
    line = params.position.line + 1
    snapshot = await ls.findings_at(params.text_document.uri, line)
    if snapshot is None or snapshot.version != asked_at:
        return None  # The position is in a text that is gone.
    return hover(snapshot, params.position, Markdown() if _reads_markdown(ls) else PlainText())


async def _code_action(ls: Session, params: types.CodeActionParams) -> list[types.CodeAction]:
    return await ls.code_actions(params)


async def _loop_at(ls: Session, params: Any) -> dict[str, int] | None:
    uri, line, _ = place_of(params)
    snapshot = await ls.findings_at(uri, line)
    return loop_at(snapshot, line) if snapshot else None


async def _measurement(ls: Session, params: Any) -> dict[str, object] | None:
    uri, line, column = place_of(params)
    snapshot = await ls.findings_at(uri, line)
    return await measurement_at(snapshot, line, column) if snapshot else None


def _reads_markdown(ls: Session) -> bool:
    documents = ls.client_capabilities.text_document
    formats = documents.hover.content_format if documents and documents.hover else None
    return formats is None or types.MarkupKind.Markdown in formats


def _list_devices(ls: Session) -> list[dict[str, object]]:
    from wattlens.estimate.device import shipped_devices

    return [_device_json(DeviceLabel.of(device)) for device in shipped_devices()]


async def _current_device(ls: Session, uri: str) -> dict[str, object] | None:
    snapshot = await ls.findings(uri, lambda _: True)
    return _device_json(snapshot.outcome.device) if snapshot and snapshot.outcome.device else None


def _device_json(device: DeviceLabel) -> dict[str, object]:
    return {
        "id": device.id,
        "name": device.name,
        "shortName": device.short_name,
        "powerMode": device.power_mode,
        "unifiedMemory": device.unified_memory,
    }


def _show_details(ls: Session, uri: str, line: int, character: int) -> None:
    """LSP cannot open a hover. The extension does that itself; other editors get the cursor put there."""
    window = ls.client_capabilities.window
    if window and window.show_document and window.show_document.support:
        place = types.Position(line, character)
        ls.window_show_document(types.ShowDocumentParams(uri, False, True, types.Range(place, place)))


async def _port(ls: Session, *arguments: Any) -> None:
    await apply_port(ls, PortRequest(*arguments))


async def _propose_port(ls: Session, *arguments: Any) -> dict[str, object] | None:
    return await propose_port(ls, PortRequest(*arguments))


_Handlers = dict[str, Callable[..., Any]]

_DOCUMENT_SYNC: _Handlers = {
    types.TEXT_DOCUMENT_DID_OPEN: _did_open,
    types.TEXT_DOCUMENT_DID_CHANGE: _did_change,
    types.TEXT_DOCUMENT_DID_CLOSE: _did_close,
}
_FEATURES: _Handlers = {
    types.INITIALIZE: _initialize,
    types.INITIALIZED: _initialized,
    types.WORKSPACE_DID_CHANGE_CONFIGURATION: _did_change_configuration,
    types.WORKSPACE_DID_CHANGE_WATCHED_FILES: _did_change_watched_files,
    types.TEXT_DOCUMENT_DID_SAVE: _did_save,
    types.TEXT_DOCUMENT_CODE_LENS: _code_lens,
    types.TEXT_DOCUMENT_INLAY_HINT: _inlay_hint,
    types.TEXT_DOCUMENT_HOVER: _hover,
    LOOP_AT: _loop_at,
    MEASUREMENT: _measurement,
}
_COMMANDS: _Handlers = {
    "wattlens.listDevices": _list_devices,
    "wattlens.currentDevice": _current_device,
    SHOW_DETAILS: _show_details,
    PORT: _port,
    "wattlens.proposePort": _propose_port,
}
