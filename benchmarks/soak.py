"""Random edits, opens, closes and cancellations against a real server. docs/other-editors.md has the method."""

from __future__ import annotations

import argparse
import asyncio
import shutil
import sys
import tempfile
import time
from collections.abc import Coroutine
from itertools import count, zip_longest
from pathlib import Path
from random import Random
from typing import Any
from urllib.parse import unquote, urlsplit

from lsprotocol import types
from soak_client import EVERYTHING, Editor
from soak_texts import HEADER, STAMPS, Buffer, header_text, sources, stamps_in

_WEIGHTS = {"edit": 68, "cancel": 18, "open": 5, "close": 5, "save": 2.5, "header": 1, "settings": 0.5}
_MOST_OPEN = 8
_MOST_GROWTH = 0.05
_FAILURES = ("analysis-failed", "analysis-timeout")


class Soak:
    def __init__(self, root: Path, seed: int, pulls: bool) -> None:
        self.errors: list[str] = []
        self.stale: list[str] = []
        self.differences: list[str] = []
        self.memory: list[tuple[int, int]] = []
        """The server's and the worker's resident bytes, at each comparison."""
        self.editor = Editor(root, pulls, self.errors)
        self.counts = self.editor.counts
        self._random, self._sources = Random(seed), sources()
        self._buffers: dict[str, Buffer] = {}
        self._closed: list[tuple[str, Path]] = []
        self._source_of: dict[str, Path] = {}
        self._numbers = count(1)
        self._revisions = {"header": 1, "settings": 1}
        self._options: dict[str, object] = {"defines": ["SETTINGS_STAMP=1"], "debounceMs": 0}
        self._pushed: dict[str, int] = {}
        self._versions_seen: set[int] = set()
        self._pending: set[asyncio.Task[None]] = set()
        self.editor.on_diagnostics = self._check_push
        self.editor.on_refresh = self._pull_all

    async def run(self, actions: int, between_comparisons: int) -> None:
        (self.editor.root / HEADER).write_text(header_text(1))
        for header in (path for source in self._sources for path in source.parent.glob("*.h")):
            shutil.copy(header, self.editor.root)
        await self.editor.start(self._options)
        try:
            for done in range(1, actions + 1):
                await self._act()
                if done % between_comparisons == 0 or done == actions:
                    await self._compare(is_last=done == actions)
                    megabytes = " and ".join(f"{size / 1e6:.1f}" for size in self.memory[-1])
                    print(f"{done} actions: {megabytes} MB, {self.fault_count} faults", file=sys.stderr)
        finally:
            await self.editor.stop()
        self.counts["versions that gave a result"] = len(self._versions_seen)

    @property
    def fault_count(self) -> int:
        return len(self.errors) + len(self.stale) + len(self.differences)

    async def _act(self) -> None:
        random = self._random
        (kind,) = random.choices(list(_WEIGHTS), list(_WEIGHTS.values()))
        if len(self._buffers) < 2:
            kind = "open"
        elif kind == "open" and len(self._buffers) == _MOST_OPEN:
            kind = "close"
        self.counts[kind] += 1
        if kind == "open":
            buffer = self._open()
        else:
            # A person stays in one file for a while.
            buffers = list(self._buffers.values())
            buffer = self._buffers.pop((buffers[-1] if random.random() < 0.7 else random.choice(buffers)).uri)
            self._buffers[buffer.uri] = buffer
            getattr(self, f"_{kind}")(buffer)
        if self.editor.pulls and kind in ("open", "edit"):
            self._start(self._ask(buffer, "diagnostics"))
        # The other half of the actions meet a server that is still at work.
        if kind != "close" and random.random() < 0.5:
            await self._ask(buffer, *self._question(buffer))
        else:
            await asyncio.sleep(random.choice([0, 0, 0.002, 0.02]))

    def _open(self) -> Buffer:
        random, number = self._random, next(self._numbers)
        source = random.choice(self._sources)
        uri = (self.editor.root / f"é {number}{source.suffix}").as_uri()
        if self._closed and random.random() < 0.3:
            uri, source = self._closed.pop()
        elif random.random() < 0.1:
            uri = f"untitled:Untitled-{number}"
        buffer = self._buffers[uri] = Buffer(uri, source, number, random)
        self._source_of[uri] = source
        self.editor.open(buffer)
        return buffer

    def _close(self, buffer: Buffer) -> None:
        del self._buffers[buffer.uri]
        self._closed.append((buffer.uri, self._source_of.pop(buffer.uri)))
        self.editor.close(buffer)
        if (path := self._path(buffer)).exists():
            path.unlink()
            self._report(path, types.FileChangeType.Deleted)

    def _edit(self, buffer: Buffer) -> None:
        self.editor.tell(types.TEXT_DOCUMENT_DID_CHANGE, buffer.edit(next(self._numbers)))

    def _cancel(self, buffer: Buffer) -> None:
        """Mostly as an editor does: the request follows an edit, and is not waited for."""
        if self._random.random() < 0.8:
            self._edit(buffer)
        self._start(self._ask(buffer, *self._question(buffer), self._random.choice([0, 0, 0.001, 0.02])))
        if self.editor.pulls:
            self._start(self._ask(buffer, "diagnostics"))

    def _save(self, buffer: Buffer) -> None:
        self._write(self._path(buffer), buffer.text)

    def _header(self, _: Buffer) -> None:
        self._revisions["header"] += 1
        self._write(self.editor.root / HEADER, header_text(self._revisions["header"]))

    def _settings(self, _: Buffer) -> None:
        self._revisions["settings"] += 1
        self._options = {
            "defines": [f"SETTINGS_STAMP={self._revisions['settings']}"],
            "debounceMs": self._random.choice([0, 0, 10]),
            "device": self._random.choice(["jetson-orin-nano", "jetson-nano", "jetson-agx-orin"]),
        }
        params = types.DidChangeConfigurationParams({"wattlens": self._options})
        self.editor.tell(types.WORKSPACE_DID_CHANGE_CONFIGURATION, params)

    def _path(self, buffer: Buffer) -> Path:
        return self.editor.root / unquote(urlsplit(buffer.uri).path)

    def _write(self, path: Path, text: str) -> None:
        change = types.FileChangeType.Changed if path.exists() else types.FileChangeType.Created
        draft = path.with_suffix(".draft")
        draft.write_bytes(text.encode())
        draft.replace(path)
        self._report(path, change)

    def _report(self, path: Path, change: types.FileChangeType) -> None:
        params = types.DidChangeWatchedFilesParams([types.FileEvent(path.as_uri(), change)])
        self.editor.tell(types.WORKSPACE_DID_CHANGE_WATCHED_FILES, params)

    def _question(self, buffer: Buffer) -> tuple[str, object]:
        questions = [
            (types.TEXT_DOCUMENT_CODE_LENS, types.CodeLensParams(buffer.id)),
            (types.TEXT_DOCUMENT_INLAY_HINT, types.InlayHintParams(buffer.id, EVERYTHING)),
            (types.TEXT_DOCUMENT_HOVER, types.HoverParams(buffer.id, buffer.FIRST_LOOP)),
            (types.TEXT_DOCUMENT_HOVER, types.HoverParams(buffer.id, buffer.somewhere())),
            (types.TEXT_DOCUMENT_CODE_ACTION, buffer.actions_at(buffer.somewhere())),
            (
                types.WORKSPACE_EXECUTE_COMMAND,
                types.ExecuteCommandParams("wattlens.currentDevice", [buffer.uri]),
            ),
        ]
        return self._random.choice(questions + [("diagnostics", None)] * self.editor.pulls)

    async def _ask(
        self, buffer: Buffer, method: str, params: object = None, cancel_after_s: float | None = None
    ) -> None:
        least = {"text": buffer.version, **self._revisions}
        if method == "diagnostics":
            result = await self.editor.pull(buffer, cancel_after_s)
        else:
            result = await self.editor.ask(method, params, cancel_after_s)
        self.counts["requests"] += 1
        is_open = self._buffers.get(buffer.uri) is buffer
        if is_open and result is not None:
            has_all = buffer.is_loud and method in ("diagnostics", types.TEXT_DOCUMENT_CODE_LENS)
            self._check(result, least, method, has_all)

    def _check_push(self, params: types.PublishDiagnosticsParams) -> None:
        if params.version is None:
            return
        if params.version < self._pushed.get(params.uri, 0):
            self.stale.append(f"version {params.version} was pushed after a later one")
        self._pushed[params.uri] = params.version
        buffer = self._buffers.get(params.uri)
        self._check(params.diagnostics, {"text": params.version}, "a push", bool(buffer and buffer.is_loud))

    def _check(self, result: Any, least: dict[str, int], what: str, has_all: bool) -> None:
        found = stamps_in(result)
        self.counts["results with a stamp"] += bool(found)
        self._versions_seen.update([found["text"]] if "text" in found else [])
        if any(f"code='{code}'" in repr(result) for code in _FAILURES):
            self.errors.append(f"{what} gave {result}")
        elif any(value < least.get(name, 0) for name, value in found.items()):
            self.stale.append(f"{what} gave {found} after {least}")
        elif has_all and len(found) < len(STAMPS):
            self.errors.append(f"{what} lacks the first loops at {least}: {result}")

    def _start(self, request: Coroutine[Any, Any, None]) -> None:
        self._pending.add(asyncio.create_task(request))

    def _pull_all(self) -> None:
        for buffer in self._buffers.values():
            self._start(self._ask(buffer, "diagnostics"))

    async def _drain(self) -> None:
        while self._pending:
            await self._pending.pop()

    async def _compare(self, is_last: bool) -> None:
        """With a new server, which is given only the present texts."""
        buffers = list(self._buffers.values())
        fresh = Editor(self.editor.root, False, self.errors)
        await fresh.start(self._options)
        try:
            for buffer in buffers:
                fresh.open(buffer)
            await self._compare_with(fresh, buffers)
            self.memory.append((self.editor.server.memory_info().rss, self.editor.worker.memory_info().rss))
            # Only now, since a new worker would hide what the old one had piled up.
            if is_last:
                before = len(self.errors)
                self.editor.worker.kill()
                change = buffers[-1].edit(next(self._numbers))
                for editor in (self.editor, fresh):
                    editor.tell(types.TEXT_DOCUMENT_DID_CHANGE, change)
                if self.editor.pulls:
                    self._start(self._ask(buffers[-1], "diagnostics"))
                await self._compare_with(fresh, buffers[-1:])
                self.errors[before:] = [
                    line for line in self.errors[before:] if "starting another" not in line
                ]
        finally:
            await fresh.stop()

    async def _compare_with(self, fresh: Editor, buffers: list[Buffer]) -> None:
        await self._drain()
        await asyncio.gather(fresh.settle(buffers), self.editor.settle(buffers))
        await self._drain()
        for buffer in buffers:
            ours, theirs = await self.editor.shown(buffer), await fresh.shown(buffer)
            self.counts["documents compared"] += 1
            pairs = (pair for kind in ours for pair in zip_longest(ours[kind], theirs[kind]))
            if wrong := next((pair for pair in pairs if pair[0] != pair[1]), None):
                self.differences.append(f"{wrong[0]}\nin place of\n{wrong[1]}\nin\n{buffer.text}")


def growth(sizes: list[int]) -> tuple[int, int]:
    """The peaks of the run's second quarter and of its last. The first fills the caches."""
    quarter = max(1, len(sizes) // 4)
    return max(sizes[quarter : 2 * quarter] or sizes), max(sizes[-quarter:])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--actions", type=int, default=10_000)
    parser.add_argument("--compare-every", type=int, default=250, metavar="ACTIONS")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--push", action="store_true", help="be a client that does not pull diagnostics")
    args = parser.parse_args()
    started = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="wattlens soak ") as folder:
        soak = Soak(Path(folder).resolve(), args.seed, not args.push)
        try:
            asyncio.run(soak.run(args.actions, args.compare_every))
        finally:
            print(*soak.errors, *soak.stale, *soak.differences, sep="\n", flush=True)
    for name, number in soak.counts.items():
        print(f"{name}: {number}")
    print(
        f"errors: {len(soak.errors)}\nstale results: {len(soak.stale)}\ndifferences: {len(soak.differences)}"
    )
    is_flat = True
    for name, sizes in zip(("server", "worker"), zip(*soak.memory, strict=True), strict=True):
        early, late = growth(list(sizes))
        is_flat &= late <= early * (1 + _MOST_GROWTH)
        change = f"{late / early - 1:+.1%}"
        print(
            f"{name}: {early / 1e6:.1f} MB in the second quarter, {late / 1e6:.1f} MB in the last ({change})"
        )
    print(f"{time.monotonic() - started:.0f} s")
    return 0 if is_flat and not soak.fault_count else 1


if __name__ == "__main__":
    sys.exit(main())
