"""The server's side of the worker: one job at a time, a wall-clock backstop, restart after a crash."""

import asyncio
import logging
import pickle

from wattlens.findings import FileFindings, Note
from wattlens.lsp.messages import LENGTH, Job, Outcome, encode
from wattlens.lsp.process import WorkerProcess

_START_TIMEOUT_S = 120
_log = logging.getLogger(__name__)


class WorkerClient:
    def __init__(self, process: WorkerProcess) -> None:
        self._process = process
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def run(self, job: Job) -> Outcome:
        """A job that cannot be done gives an outcome with a problem and no loops."""
        # The worker may have died before this job came, so a crash earns a second try.
        for _ in range(2):
            try:
                return await self._ask(job)
            except asyncio.TimeoutError:
                self._restart(f"ran out of time on {job.path}")
                message = f"wattlens gave up on this file after {job.timeout_s:g} s (wattlens.timeoutMs)"
                return _failure(job, Note("analysis-timeout", message))
            except (EOFError, OSError):
                self._restart(f"died on {job.path}")
        return _failure(
            job, Note("analysis-failed", "wattlens crashed on this file; its log has the details")
        )

    def stop(self) -> None:
        self._process.kill()

    async def _ask(self, job: Job) -> Outcome:
        if self._streams is None:
            self._streams = await asyncio.open_connection(sock=self._process.channel)
            # The worker says when it is ready, so that its imports do not count against the job.
            await asyncio.wait_for(_receive(self._streams[0]), _START_TIMEOUT_S)
        reader, writer = self._streams
        writer.write(encode(job))
        outcome: Outcome = pickle.loads(await asyncio.wait_for(_receive(reader), job.timeout_s))
        return outcome

    def _restart(self, why: str) -> None:
        _log.warning("The worker %s (exit status %d); starting another", why, self._process.kill())
        if self._streams:
            self._streams[1].close()
        self._streams = None
        self._process = WorkerProcess()


async def _receive(reader: asyncio.StreamReader) -> bytes:
    (length,) = LENGTH.unpack(await reader.readexactly(LENGTH.size))
    return await reader.readexactly(length)


def _failure(job: Job, note: Note) -> Outcome:
    return Outcome(FileFindings(str(job.path), problems=(note,)))
