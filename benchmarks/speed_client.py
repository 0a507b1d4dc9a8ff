"""The least of an LSP client, so that the client's own cost stays out of the timings. Linux only."""

from __future__ import annotations

import json
import re
import subprocess
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from queue import Queue
from time import perf_counter
from typing import Any

Json = dict[str, Any]

_PATIENCE_S = 300


class Client:
    """One server with one open file. Times are `perf_counter` readings."""

    def __init__(self, command: Sequence[str], options: Json, path: Path, text: str) -> None:
        self.published: list[tuple[float, Json]] = []
        self._uri, self._version, self._requests = path.as_uri(), 1, 0
        self._inbox: Queue[tuple[float, Json] | None] = Queue()
        self.started_at = perf_counter()
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, cwd=path.parent
        )
        threading.Thread(target=self._read, daemon=True).start()
        capabilities = {
            "textDocument": {"publishDiagnostics": {"versionSupport": True, "relatedInformation": True}}
        }
        root = path.parent.as_uri()
        self._ask("initialize", rootUri=root, capabilities=capabilities, initializationOptions=options)
        self._send(method="initialized", params={})
        language = "c" if path.suffix == ".c" else "cpp"
        item = {"uri": self._uri, "languageId": language, "version": 1, "text": text}
        self._send(method="textDocument/didOpen", params={"textDocument": item})

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()

    def diagnostics(self) -> tuple[float, list[Json]]:
        """Waits for the first diagnostics of the present version: when they came, and what they are."""

        def are_fresh(message: Json) -> bool:
            return self._is_publication(message) and message["params"].get("version") == self._version

        at, message = self._wait(are_fresh)
        return at, message["params"]["diagnostics"]

    def replace(self, line: int, start: int, end: int, text: str, **extra: object) -> float:
        """Returns when the edit was sent."""
        self._version += 1
        place = {"start": {"line": line, "character": start}, "end": {"line": line, "character": end}}
        document = {"uri": self._uri, "version": self._version}
        params = {"textDocument": document, "contentChanges": [{"range": place, "text": text}], **extra}
        sent_at = perf_counter()
        self._send(method="textDocument/didChange", params=params)
        return sent_at

    def hints(self) -> dict[tuple[int, int], str]:
        """The whole file's inlay hints, by line and character."""
        place = {"start": {"line": 0, "character": 0}, "end": {"line": 10**8, "character": 0}}
        hints = self._ask("textDocument/inlayHint", textDocument={"uri": self._uri}, range=place)
        return {(one["position"]["line"], one["position"]["character"]): one["label"] for one in hints}

    def peak_bytes(self) -> int:
        """Each process's own resident peak, summed. Pages that they share count once for each."""
        parents, peaks = {}, {}
        for file in Path("/proc").glob("[0-9]*/status"):
            with suppress(OSError):
                fields = dict(re.findall(r"^(Pid|PPid|VmHWM):\s*(\d+)", file.read_text("latin-1"), re.M))
                parents[int(fields["Pid"])] = int(fields["PPid"])
                peaks[int(fields["Pid"])] = 1024 * int(fields.get("VmHWM", 0))
        tree = [self._process.pid]
        for parent in tree:
            tree += [child for child in parents if parents[child] == parent]
        return sum(peaks[process] for process in tree)

    def _ask(self, method: str, **params: object) -> Any:
        self._requests += 1
        self._send(id=self._requests, method=method, params=params)
        _, reply = self._wait(lambda message: "method" not in message and message["id"] == self._requests)
        return reply["result"]

    def _send(self, **message: object) -> None:
        assert self._process.stdin
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._process.stdin.flush()

    def _is_publication(self, message: Json) -> bool:
        is_diagnostics = message.get("method") == "textDocument/publishDiagnostics"
        return is_diagnostics and message["params"].get("version") is not None

    def _wait(self, is_wanted: Callable[[Json], bool]) -> tuple[float, Json]:
        while received := self._inbox.get(timeout=_PATIENCE_S):
            at, message = received
            if self._is_publication(message):
                self.published.append((at, message["params"]))
            if is_wanted(message):
                return received
        raise SystemExit(f"{self._process.args!r} ended before it answered")

    def _read(self) -> None:
        stream, length = self._process.stdout, 0
        assert stream
        while line := stream.readline():
            if line.lower().startswith(b"content-length:"):
                length = int(line.split(b":")[1])
            elif not line.strip() and len(body := stream.read(length)) == length:
                self._inbox.put((perf_counter(), json.loads(body)))
        self._inbox.put(None)
