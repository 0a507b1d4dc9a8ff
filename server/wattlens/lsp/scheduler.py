"""Decides when each document is analysed. All debouncing and cancellation is here."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from dataclasses import replace
from typing import Any

from wattlens.lsp.document import Document, Snapshot
from wattlens.lsp.messages import Job, Lines
from wattlens.lsp.worker_client import WorkerClient

# A shorter file is done about as soon as a part of it would be.
_LONG_FILE_LINES = 400
_PAUSE_S = 0.4
# In a huge file. Some clients ask for the hints of all lines, which says nothing of the screen.
_MOST_VISIBLE_LINES = 1000
_MARGIN_LINES = 100
_log = logging.getLogger(__name__)


class Scheduler:
    def __init__(
        self,
        worker: WorkerClient,
        job_for: Callable[[Document], Job],
        on_findings: Callable[[Document, Snapshot], None],
        on_pause: Callable[[Document, Snapshot], Coroutine[object, object, None]],
    ) -> None:
        self._worker = worker
        self._job_for = job_for
        self._on_findings = on_findings
        self._on_pause = on_pause
        self._pauses: dict[Document, asyncio.Task[None]] = {}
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

    def look_at(self, document: Document, lines: Lines) -> None:
        (first, last), (start, end) = lines, _window(document)
        if not document.is_huge:
            document.visible = lines
        elif last - first <= _MOST_VISIBLE_LINES and not start <= first <= last <= end:
            document.visible = first - _MARGIN_LINES, last + _MARGIN_LINES
            self.schedule(document)

    def close(self, document: Document) -> None:
        self._drop(document)
        if not document.answer.done():
            document.answer.set_result(None)

    async def findings(self, document: Document, enough: Callable[[Snapshot], bool]) -> Snapshot | None:
        """Waits for the findings of the newest text, or a part that is enough. None if it is closed first."""
        while not document.answer.done():
            if document.preview and enough(document.preview):
                return document.preview
            # Unlike a plain await, this leaves the futures to other requests if this one is cancelled.
            either: list[asyncio.Future[Any]] = [document.answer, document.next_preview]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        return document.answer.result()

    def _drop(self, document: Document) -> None:
        if timer := self._timers.pop(document, None):
            timer.cancel()
        if pause := self._pauses.pop(document, None):
            pause.cancel()
        document.preview = None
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
        while self._running is document:
            job, outcome = await self._worker.run(lambda: self._next_job(document))
            document.is_analysed |= job.lines is None and outcome.device is not None
            if self._running is not document:
                return
            # A part that failed stands for the whole, which would fail too.
            lines = job.lines if outcome.device else None
            snapshot = Snapshot(document.uri, document.version, document.text, outcome, lines)
            if lines and not document.is_huge:
                document.preview = snapshot
                document.next_preview.set_result(None)
                document.next_preview = asyncio.Future()
            else:
                self._running = None
                document.answer.set_result(snapshot)
                self._pauses[document] = asyncio.create_task(self._pause(document, snapshot))
            self._on_findings(document, snapshot)

    def _next_job(self, document: Document) -> Job:
        return replace(self._job_for(document), lines=_lines_to_preview(document))

    async def _pause(self, document: Document, snapshot: Snapshot) -> None:
        await asyncio.sleep(_PAUSE_S)
        await self._on_pause(document, snapshot)


def _window(document: Document) -> Lines:
    first, last = document.visible
    return first, min(last, first + _MOST_VISIBLE_LINES + 2 * _MARGIN_LINES)


def _lines_to_preview(document: Document) -> Lines | None:
    first, last = document.visible
    if document.is_huge:
        return _window(document)
    length = len(document.text)
    if document.is_analysed or length < _LONG_FILE_LINES or last - first > length // 2:
        return None
    return None if document.preview and document.preview.covers(document.visible) else document.visible
