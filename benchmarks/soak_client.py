"""The soak's editor: a real server on the other end, and a record of all that goes wrong."""

from __future__ import annotations

import asyncio
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import psutil
from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcRequestCancelled
from pygls.lsp.client import LanguageClient
from pygls.protocol import default_converter
from soak_texts import Buffer

PATIENCE_S = 300
EVERYTHING = types.Range(types.Position(0, 0), types.Position(10**6, 0))
# Longer than the server's wait before it looks for doubles, and than its gathering of refreshes.
_PAUSE_S = 0.5


class Editor:
    def __init__(self, root: Path, pulls: bool, errors: list[str]) -> None:
        self.root, self.pulls, self.errors = root, pulls, errors
        self.counts: Counter[str] = Counter()
        self.on_diagnostics: Callable[[types.PublishDiagnosticsParams], None] = lambda _: None
        self.on_refresh: Callable[[], None] = lambda: None
        self.diagnostics: dict[str, Sequence[types.Diagnostic]] = {}
        """What the user would see now, by URI."""
        self._result_ids: dict[str, str | None] = {}
        self._ids = count(1)
        self._client = LanguageClient("soak", "1")
        self._client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda params: self._pushed(params))
        self._client.feature(types.WORKSPACE_DIAGNOSTIC_REFRESH)(lambda *_: self.on_refresh())
        self._client.feature(types.WINDOW_SHOW_MESSAGE)(lambda params: errors.append(params.message))
        for method in (types.CLIENT_REGISTER_CAPABILITY, types.WORKSPACE_CODE_LENS_REFRESH):
            self._client.feature(method)(lambda *_: None)

    async def start(self, settings: dict[str, object]) -> None:
        await self._client.start_io(sys.executable, "-m", "wattlens", "serve", cwd=self.root)
        self.server = psutil.Process(self._client._server.pid)
        self._log = asyncio.create_task(self._read_log())
        capabilities = {
            "textDocument": {"diagnostic": {}} if self.pulls else {},
            "workspace": {
                "codeLens": {"refreshSupport": True},
                "diagnostics": {"refreshSupport": True},
                "didChangeWatchedFiles": {"dynamicRegistration": True},
            },
        }
        params = types.InitializeParams(
            default_converter().structure(capabilities, types.ClientCapabilities),
            root_uri=self.root.as_uri(),
            initialization_options=settings,
        )
        await self.ask(types.INITIALIZE, params)
        self.tell(types.INITIALIZED, types.InitializedParams())

    async def stop(self) -> None:
        self.on_refresh = lambda: None
        if self._client._server.returncode is None:
            await self.ask(types.SHUTDOWN, None)
            self.tell(types.EXIT, None)
        await self._log
        await self._client.stop()

    @property
    def worker(self) -> psutil.Process:
        (worker,) = self.server.children()
        return worker

    def tell(self, method: str, params: object) -> None:
        self._client.protocol.notify(method, params)

    def open(self, buffer: Buffer) -> None:
        item = types.TextDocumentItem(buffer.uri, buffer.language, buffer.version, buffer.text)
        self.tell(types.TEXT_DOCUMENT_DID_OPEN, types.DidOpenTextDocumentParams(item))

    def close(self, buffer: Buffer) -> None:
        self.tell(types.TEXT_DOCUMENT_DID_CLOSE, types.DidCloseTextDocumentParams(buffer.id))
        self._result_ids.pop(buffer.uri, None)

    async def ask(self, method: str, params: object, cancel_after_s: float | None = None) -> Any:
        """None if it is cancelled in time, or fails."""
        number = next(self._ids)
        answer = self._client.protocol.send_request_async(method, params, number)
        if cancel_after_s is not None:
            if cancel_after_s:
                await asyncio.sleep(cancel_after_s)
            self.tell(types.CANCEL_REQUEST, types.CancelParams(number))
        try:
            return await asyncio.wait_for(answer, PATIENCE_S)
        except JsonRpcException as error:
            if cancel_after_s is not None and error.code == JsonRpcRequestCancelled.CODE:
                self.counts["requests cancelled in time"] += 1
            else:
                self.errors.append(f"{method} failed: {error}")
            return None

    async def pull(self, buffer: Buffer, cancel_after_s: float | None = None) -> Any:
        previous = self._result_ids.get(buffer.uri)
        params = types.DocumentDiagnosticParams(buffer.id, previous_result_id=previous)
        report = await self.ask(types.TEXT_DOCUMENT_DIAGNOSTIC, params, cancel_after_s)
        if report and report.kind == "full":
            self.diagnostics[buffer.uri], self._result_ids[buffer.uri] = report.items, report.result_id
        return report and self.diagnostics[buffer.uri]

    async def settle(self, buffers: Sequence[Buffer]) -> None:
        """Returns once the server has nothing left to do for them."""
        for buffer in buffers:
            await self.ask(types.TEXT_DOCUMENT_INLAY_HINT, types.InlayHintParams(buffer.id, EVERYTHING))
        await asyncio.sleep(_PAUSE_S)
        # Quick fixes queue for the worker behind whatever the pause has started.
        for buffer in buffers[:1]:
            await self.ask(types.TEXT_DOCUMENT_CODE_ACTION, buffer.actions_at(buffer.FIRST_LOOP))
        await asyncio.sleep(_PAUSE_S / 2)

    async def shown(self, buffer: Buffer) -> dict[str, list[Any]]:
        """Diagnostics are not pulled here, so a refresh that never came leaves them wrong."""
        lenses = await self.ask(types.TEXT_DOCUMENT_CODE_LENS, types.CodeLensParams(buffer.id))
        hints = await self.ask(types.TEXT_DOCUMENT_INLAY_HINT, types.InlayHintParams(buffer.id, EVERYTHING))
        hovers = [
            await self.ask(types.TEXT_DOCUMENT_HOVER, types.HoverParams(buffer.id, place))
            for place in [*(hint.position for hint in hints), *(lens.range.start for lens in lenses)]
        ]
        diagnostics = list(self.diagnostics.get(buffer.uri, ()))
        return {"diagnostics": diagnostics, "lenses": list(lenses), "hints": list(hints), "hovers": hovers}

    def _pushed(self, params: types.PublishDiagnosticsParams) -> None:
        if self.pulls:
            self.errors.append("diagnostics were pushed to a client that pulls them")
        self.diagnostics[params.uri] = params.diagnostics
        self.on_diagnostics(params)

    async def _read_log(self) -> None:
        while line := await self._client._server.stderr.readline():
            self.errors.append(f"log: {line.decode(errors='replace').rstrip()}")
