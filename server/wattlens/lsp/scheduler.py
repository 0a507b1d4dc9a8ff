"""Decides when each document is analysed. All debouncing and cancellation is here."""

import asyncio
import logging
from collections.abc import Callable

from wattlens.lsp.document import Document, Snapshot
from wattlens.lsp.messages import Job
from wattlens.lsp.worker_client import WorkerClient

_log = logging.getLogger(__name__)


class Scheduler:
    def __init__(
        self,
        worker: WorkerClient,
        job_for: Callable[[Document], Job],
        on_findings: Callable[[Document, Snapshot], None],
    ) -> None:
        self._worker = worker
        self._job_for = job_for
        self._on_findings = on_findings
        self._timers: dict[Document, asyncio.TimerHandle] = {}
        self._due: list[Document] = []
        self._running: Document | None = None
        """The document in the worker, as long as its result is still wanted."""
        self._task: asyncio.Task[None] | None = None

    def schedule(self, document: Document, delay_s: float = 0) -> None:
        """Its findings are out of date from now on. Replaces whatever was planned for it."""
        self._drop(document)
        if document.answer.done():
            document.answer = asyncio.Future()
        if delay_s:
            self._timers[document] = asyncio.get_running_loop().call_later(delay_s, self.schedule, document)
            return
        self._due.append(document)
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._work())

    def close(self, document: Document) -> None:
        self._drop(document)
        if not document.answer.done():
            document.answer.set_result(None)

    async def findings(self, document: Document) -> Snapshot | None:
        """Waits for the findings of the newest text. None if the document is closed first."""
        while not document.answer.done():
            # Shielded, since other requests share the future and this one may be cancelled.
            await asyncio.shield(document.answer)
        return document.answer.result()

    def _drop(self, document: Document) -> None:
        if timer := self._timers.pop(document, None):
            timer.cancel()
        if document in self._due:
            self._due.remove(document)
        # A stale job runs to its end all the same: killing the worker would lose its caches.
        if self._running is document:
            self._running = None

    async def _work(self) -> None:
        while self._due:
            # Last in, first out: the file touched last is the one on screen.
            document = self._due.pop()
            try:
                await self._analyse(document)
            except Exception:
                _log.exception("Could not update %s", document.uri)
                self.close(document)

    async def _analyse(self, document: Document) -> None:
        self._running = document
        outcome = await self._worker.run(self._job_for(document))
        if self._running is document:
            self._running = None
            snapshot = Snapshot(document.uri, document.version, document.text, outcome)
            document.answer.set_result(snapshot)
            self._on_findings(document, snapshot)
