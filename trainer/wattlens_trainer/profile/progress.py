"""Tells the user, or the editor, how a run goes. All of it goes to standard error."""

from __future__ import annotations

import codecs
import json
import os
import select
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

_MOST_SHOWN_BYTES = 1 << 20
_PIPE_BYTES = 1 << 16
# After a read of less, the reader pauses, so that each printf does not become an event of its own.
_TRICKLE_BYTES = 1 << 10


class Progress:
    """Says nothing. Any thread may call it."""

    def step(self, message: str, fraction: float) -> None: ...

    def detail(self, message: str) -> None: ...

    def build_output(self, text: str) -> None: ...

    def program_output(self, text: str) -> None: ...

    def note(self, message: str) -> None: ...

    def done(self, message: str, partial: Sequence[str]) -> None: ...

    def error(self, message: str, log: str = "") -> None: ...


class TextProgress(Progress):
    def __init__(self) -> None:
        self._is_line_open = False

    def step(self, message: str, fraction: float) -> None:
        self._line(f"{message}...")

    def program_output(self, text: str) -> None:
        _write(text)
        self._is_line_open = not text.endswith("\n")

    def note(self, message: str) -> None:
        self._line(f"wattlens: {message}")

    def done(self, message: str, partial: Sequence[str]) -> None:
        if partial:
            self._line(f"wattlens: warning: the profile is partial: {'; '.join(partial)}")

    def error(self, message: str, log: str = "") -> None:
        self._line("\n".join(filter(None, (log.rstrip(), f"wattlens: {message}"))))

    def _line(self, text: str) -> None:
        _write("\n" * self._is_line_open + text + "\n")
        self._is_line_open = False


class JsonProgress(Progress):
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._step, self._fraction = "", 0.0

    def step(self, message: str, fraction: float) -> None:
        self._step, self._fraction = message, fraction
        self._send(kind="progress", message=message, fraction=fraction)

    def detail(self, message: str) -> None:
        self._send(kind="progress", message=f"{self._step}: {message}", fraction=self._fraction)

    def build_output(self, text: str) -> None:
        if text:
            self._send(kind="output", text=text)

    program_output = build_output

    def note(self, message: str) -> None:
        self._send(kind="output", text=f"wattlens: {message}\n")

    def done(self, message: str, partial: Sequence[str]) -> None:
        self._send(kind="done", message=message, partial=list(partial))

    def error(self, message: str, log: str = "") -> None:
        first, _, rest = message.partition("\n")
        self._send(kind="error", message=first, log=rest + log)

    def _send(self, **fields: object) -> None:
        with self._lock:
            _write(json.dumps(fields) + "\n")


@contextmanager
def shown_output(pipe: Path, progress: Progress) -> Iterator[Path]:
    """A named pipe whose first megabyte is shown as it comes. A file could fill the disk."""
    os.mkfifo(pipe)
    descriptor = os.open(pipe, os.O_RDWR)
    is_over = threading.Event()

    def forward() -> None:
        decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        seen_bytes = 0
        while True:
            # What the program wrote fits in one read once it has ended; a daemon of its own may write on.
            is_last = is_over.is_set()
            if select.select([descriptor], [], [], 0 if is_last else 0.05)[0]:
                data = os.read(descriptor, _PIPE_BYTES)
                if seen_bytes < _MOST_SHOWN_BYTES:
                    progress.program_output(decoder.decode(data))
                seen_bytes += len(data)
                if len(data) < _TRICKLE_BYTES:
                    is_over.wait(0.01)
            if is_last:
                break
        if seen_bytes > _MOST_SHOWN_BYTES + _PIPE_BYTES:
            progress.note("only the first megabyte of the program's output is shown")

    reader = threading.Thread(target=forward, daemon=True)
    reader.start()
    try:
        yield pipe
    finally:
        is_over.set()
        reader.join()
        os.close(descriptor)


def _write(text: str) -> None:
    # A terminal that has gone must not stop the clean-up.
    with suppress(OSError):
        sys.stderr.write(text)
        sys.stderr.flush()
