"""Stands in for the file watchers of a client that has none, such as Neovim on Linux."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Collection

from wattlens.source.stamps import Stamp, stamp

_INTERVAL_S = 1.0


class FilePoll:
    def __init__(
        self, wanted: Callable[[], Collection[str]], on_change: Callable[[Collection[str]], None]
    ) -> None:
        self._wanted = wanted
        self._on_change = on_change
        self._seen: dict[str, Stamp | None] = {}
        self._timer: asyncio.TimerHandle | None = None

    def update(self) -> None:
        """Takes up the paths that are wanted now, and goes on for as long as there are any."""
        self._seen = {
            path: self._seen[path] if path in self._seen else stamp(path) for path in self._wanted()
        }
        if self._seen and self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(_INTERVAL_S, self._check)

    def _check(self) -> None:
        before, self._seen, self._timer = self._seen, {}, None
        self.update()
        if changed := [path for path, now in self._seen.items() if before.get(path, now) != now]:
            self._on_change(changed)
