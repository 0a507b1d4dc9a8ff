"""Runs jobs in other processes. One that dies costs only its job, and one that has grown is replaced.

The standard pools fail or hang as a whole when a worker is killed, and cannot tell which job it had.
"""

from __future__ import annotations

import multiprocessing
import resource
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple, TypeVar

from wattlens.errors import InputError

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")

# Python seldom hands memory back, so only a new process is small again.
_RETIRES_AT_BYTES = 200_000_000


class Died(NamedTuple):
    how: str


class _Worker:
    def __init__(self, work: Callable[[Any], object]) -> None:
        self.channel, far_end = multiprocessing.Pipe()
        self._process = multiprocessing.Process(
            target=_serve, args=(work, far_end, self.channel), daemon=True
        )
        with far_end:
            self._process.start()

    def end(self) -> Died:
        self.channel.close()
        self._process.kill()
        self._process.join()
        status = self._process.exitcode or 0
        return Died(
            (signal.strsignal(-status) or "killed").lower() if status < 0 else f"exit status {status}"
        )


def results(
    work: Callable[[_Job], _Result], jobs: Iterable[_Job], count: int
) -> Iterator[tuple[_Job, _Result | Died]]:
    """In the order in which they end. An InputError of `work` is raised here."""
    pending = deque(jobs)
    busy: dict[object, tuple[_Worker, _Job]] = {}

    def employ(worker: _Worker) -> None:
        busy[worker.channel] = worker, pending[0]
        # If it has just died, waiting for its answer will show that.
        with suppress(ConnectionError):
            worker.channel.send(pending.popleft())

    try:
        while pending or busy:
            while pending and len(busy) < count:
                employ(_Worker(work))
            worker, job = busy.pop(wait([one.channel for one, _ in busy.values()])[0])
            try:
                result, retires = worker.channel.recv()
            except (EOFError, OSError):
                result = worker.end()
            else:
                if pending and not retires:
                    employ(worker)
                else:
                    worker.end()
            if isinstance(result, InputError):
                raise result
            yield job, result
    finally:
        for worker, _ in busy.values():
            worker.end()


def _serve(work: Callable[[Any], object], channel: Connection, parents_end: Connection) -> None:
    # Else this copy would keep the channel open after the parent has gone.
    parents_end.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(EOFError, ConnectionError):
        inherited_bytes = _peak_bytes()
        while True:
            try:
                result = work(channel.recv())
            except InputError as error:
                result = error
            channel.send((result, _peak_bytes() > max(_RETIRES_AT_BYTES, 1.25 * inherited_bytes)))


def _peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
