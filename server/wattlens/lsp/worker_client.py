"""The server's side of the worker: one job at a time, a wall-clock backstop, restart after a crash."""

import asyncio
import logging
import pickle
from collections.abc import Callable
from typing import Any

from wattlens.advice.edits import Fix
from wattlens.findings import FileFindings, Note
from wattlens.lsp.messages import LENGTH, DoublesJob, FixesJob, Job, Outcome, PortJob, Question, encode
from wattlens.lsp.process import WorkerProcess
from wattlens.lsp.unchanged import Unpacker
from wattlens.port.result import Port, RefusedError

_START_TIMEOUT_S = 120
_log = logging.getLogger(__name__)


class WorkerClient:
    def __init__(self, process: WorkerProcess) -> None:
        self._process = process
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None
        self._unpacker = Unpacker()
        self._turn = asyncio.Lock()

    async def run(self, make_job: Callable[[], Job]) -> tuple[Job, Outcome]:
        """A job that cannot be done gives an outcome with a problem and no loops.

        The job is made once the worker is free, so that it covers the lines that are visible by then.
        """
        async with self._turn:
            # The worker may have died before this job came, so a crash earns a second try.
            for _ in range(2):
                job = None
                try:
                    await self._connect()
                    job = make_job()
                    return job, self._unpacker.unpack(await self._ask(job, job.timeout_s))
                except asyncio.TimeoutError:
                    job = job or make_job()
                    self._restart(f"ran out of time on {job.path}")
                    message = f"wattlens gave up on this file after {job.timeout_s:g} s (wattlens.timeoutMs)"
                    return job, _failure(job, Note("analysis-timeout", message))
                except (EOFError, OSError):
                    job = job or make_job()
                    self._restart(f"died on {job.path}")
        assert job
        message = "wattlens crashed on this file; its log has the details"
        return job, _failure(job, Note("analysis-failed", message))

    async def fixes(self, job: FixesJob) -> list[Fix]:
        return await asyncio.shield(self._consult(job)) or []

    async def doubles(self, job: DoublesJob) -> list[Note]:
        return await asyncio.shield(self._consult(job)) or []

    async def port(self, job: PortJob) -> Port:
        """Raises RefusedError."""
        answer = await asyncio.shield(self._consult(job))
        if isinstance(answer, Port):
            return answer
        reason = f"it crashed or took over {job.file.timeout_s:g} s (wattlens.timeoutMs)"
        raise answer or RefusedError("port-failed", reason, "its log has the details")

    def stop(self) -> None:
        self._process.kill()

    async def _consult(self, job: Question) -> Any:
        """None if it fails. Shield this: cancelled half-way, it would leave its answer for the next job."""
        async with self._turn:
            try:
                await self._connect()
                return await self._ask(job, job.file.timeout_s)
            except (asyncio.TimeoutError, EOFError, OSError):
                self._restart(f"failed on a {type(job).__name__} for {job.file.path}")
                return None

    async def _connect(self) -> None:
        if self._streams is None:
            self._streams = await asyncio.open_connection(sock=self._process.channel, limit=1 << 22)
            # The worker says when it is ready, so that its imports do not count against the job.
            await asyncio.wait_for(_receive(self._streams[0]), _START_TIMEOUT_S)

    async def _ask(self, job: Job | Question, timeout_s: float) -> Any:
        assert self._streams
        reader, writer = self._streams
        writer.write(encode(job))
        return pickle.loads(await asyncio.wait_for(_receive(reader), timeout_s))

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
