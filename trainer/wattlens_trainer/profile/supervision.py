"""Gives a run its scratch folder, and leaves neither that nor any process behind, however it ends."""

from __future__ import annotations

import ctypes
import os
import re
import signal
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from wattlens_trainer.profile import processes

_SET_CHILD_SUBREAPER = 36
_KILLING_S = 5.0


@contextmanager
def supervised() -> Iterator[Path]:
    """Within it, SIGINT, SIGTERM and SIGHUP end all that was started and raise KeyboardInterrupt."""
    earlier = _children()
    is_ending = False

    def cancel(*_: object) -> None:
        if not processes.cancelled.is_set():
            processes.cancel_all()
            if not is_ending:
                raise KeyboardInterrupt

    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    numbers = [signal.SIGINT, signal.SIGTERM, *[signal.SIGHUP] * (not under_nohup)]
    scratch = tempfile.TemporaryDirectory(prefix="wattlens-", dir=_plain_folder(), ignore_cleanup_errors=True)
    handlers = {number: signal.signal(number, cancel) for number in numbers}
    try:
        _adopt_orphans(True)
        yield Path(scratch.name).resolve()
    finally:
        is_ending = True
        _kill_children(earlier)
        _adopt_orphans(False)
        scratch.cleanup()
        for number, handler in handlers.items():
            signal.signal(number, handler)
        processes.cancelled.clear()


def _plain_folder() -> str:
    """Its path goes into Makefiles and LD_PRELOAD, where nothing can be quoted."""
    folder = os.path.realpath(tempfile.gettempdir())
    return folder if re.fullmatch(r"[\w./-]+", folder, re.ASCII) else "/tmp"


def _adopt_orphans(is_on: bool) -> None:
    """A process that leaves its group, as a daemon or Ninja's jobs do, then still ends up a child of ours."""
    ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (is_on, 0, 0, 0)))


def _kill_children(spared: set[int]) -> None:
    deadline = time.monotonic() + _KILLING_S
    while (children := _children() - spared) and time.monotonic() < deadline:
        for child in children:
            with suppress(ProcessLookupError, PermissionError, ChildProcessError):
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, os.WNOHANG)
        time.sleep(0.005)


def _children() -> set[int]:
    found = set()
    for name in filter(str.isdecimal, os.listdir("/proc")):
        with suppress(OSError, IndexError):
            if int(Path("/proc", name, "stat").read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                found.add(int(name))
    return found
