"""The editor's settings, as they come in the initialization options and in `wattlens.*`."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wattlens.settings import DEFINE, Settings, is_call_rate

_LONGEST_MS = 86_400_000


@dataclass(frozen=True)
class Config:
    device: str = ""
    sizes: Mapping[str, int] = field(default_factory=dict)
    include_paths: Sequence[str] = ()
    defines: Sequence[str] = ()
    call_rate: float = 0
    debounce_ms: float = 150
    timeout_ms: float = 30_000

    def settings(self, root: Path) -> Settings:
        """Relative paths start at `root`."""

        def absolute(path: str) -> str:
            expanded = os.path.expanduser(path.replace("${workspaceFolder}", str(root)))
            return os.path.abspath(root / expanded)

        device = absolute(self.device) if self.device.lower().endswith(".toml") else self.device
        include_dirs = tuple(map(absolute, self.include_paths))
        return Settings(device or None, self.sizes, include_dirs, tuple(self.defines), self.call_rate or None)


def _is_strings(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _is_defines(value: Any) -> bool:
    return _is_strings(value) and all(map(DEFINE.fullmatch, value))


def _is_sizes(value: object) -> bool:
    return isinstance(value, dict) and all(type(size) is int and size >= 0 for size in value.values())


def _is_ms_from(least: int) -> Callable[[Any], bool]:
    return lambda value: type(value) in (int, float) and least <= value <= _LONGEST_MS


_KEYS: Mapping[str, tuple[str, Callable[[Any], bool], str]] = {
    "device": ("device", lambda value: isinstance(value, str), "a device's id or a device file's path"),
    "sizes": ("sizes", _is_sizes, 'names with whole numbers, 0 or more, such as {"n": 1024}'),
    "includePaths": ("include_paths", _is_strings, "a list of folders"),
    "defines": ("defines", _is_defines, 'a list such as ["NAME", "NAME=VALUE"], without -D'),
    "callRate": (
        "call_rate",
        lambda value: value == 0 or is_call_rate(value),
        "a number of calls a second, or 0",
    ),
    "debounceMs": ("debounce_ms", _is_ms_from(0), "a number of milliseconds, from 0 up to a day"),
    "timeoutMs": ("timeout_ms", _is_ms_from(1), "a number of milliseconds, from 1 up to a day"),
}


def read_config(*layers: object) -> tuple[Config, list[str]]:
    """Later layers win. A value of the wrong kind is left out, and named in the second result."""
    values: dict[str, Any] = {}
    mistakes = []
    for layer in layers:
        if not isinstance(layer, dict):
            continue
        for key, (name, is_valid, expected) in _KEYS.items():
            if layer.get(key) is None:
                continue
            if is_valid(layer[key]):
                values[name] = layer[key]
            else:
                mistakes.append(f"the setting wattlens.{key} is ignored: it must be {expected}")
    return Config(**values), mistakes
