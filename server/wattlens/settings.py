"""What the user chose, from the command line, the editor or wattlens.toml."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from wattlens.errors import InputError
from wattlens.size_names import LARGEST_SIZE
from wattlens.tomlfile import check_format, read_toml

DEFAULT_DEVICE = "jetson-orin-nano"
SETTINGS_FILE = "wattlens.toml"
SETTINGS_FORMAT = 1
_KEYS = ("format", "device", "sizes", "include", "define", "call_rate", "profile", "target")
_HIGHEST_RATE = 1e9
_PROFILE_KEYS = ("sources", "build", "run", "threshold", "time_limit")
DEFINE = re.compile(r"[^\W\d][\w$]*(?:\([^()]*\))?(?:[=\s].*)?", re.DOTALL)


class DeviceOfFile(str):
    """A choice of device that knows which wattlens.toml made it, for when there is no such device."""

    file: Path


@dataclass(frozen=True)
class Settings:
    device: str | None = None
    """A shipped device's id or a device file's path; None leaves the choice to wattlens.toml."""
    sizes: Mapping[str, int] = field(default_factory=dict)
    include_dirs: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()
    """Each NAME or NAME=VALUE."""
    call_rate: float | None = None
    """How many times a second the program runs a measured loop."""

    def over(self, base: Settings) -> Settings:
        """These settings, with `base` filling in what they leave open."""
        return Settings(
            self.device or base.device,
            {**base.sizes, **self.sizes},
            self.include_dirs + base.include_dirs,
            base.defines + self.defines,
            self.call_rate or base.call_rate,
        )


@dataclass(frozen=True)
class ProfileSettings:
    """The table `[profile]`. Its paths and commands start at the folder of `file`."""

    file: Path | None = None
    sources: tuple[Path, ...] = ()
    build: str | None = None
    run: str | None = None
    threshold_percent: float | None = None
    time_limit_s: float | None = None


def is_call_rate(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 < value <= _HIGHEST_RATE


def project_settings(start: Path) -> Settings:
    """The nearest wattlens.toml at or above `start`."""
    path = nearest_settings_file(start)
    return _read(path) if path else Settings()


def profile_settings(start: Path) -> ProfileSettings:
    """Only profiling reads this table, so a mistake in it does not stop the analysis."""
    path = nearest_settings_file(start)
    if path is None:
        return ProfileSettings()
    whole = read_toml(path)
    check_format(path, whole, SETTINGS_FORMAT)
    table = whole.get("profile", {})
    if not isinstance(table, dict):
        raise InputError(f"{path}: 'profile' must be a table, headed [profile]")
    for key in table:
        if key not in _PROFILE_KEYS:
            raise InputError(
                f"{path}: unknown key 'profile.{key}'; expected one of {', '.join(_PROFILE_KEYS)}"
            )

    def require(key: str, holds: bool, expected: str) -> None:
        if key in table and not holds:
            raise InputError(f"{path}: 'profile.{key}' must be {expected}")

    def number(key: str) -> float:
        return float(table[key]) if type(table.get(key)) in (int, float) else math.nan

    sources = table.get("sources", [])
    are_strings = isinstance(sources, list) and all(isinstance(source, str) for source in sources)
    require("sources", are_strings, "a list of files or folders, in quotes")
    for key in ("build", "run"):
        require(key, isinstance(table.get(key), str) and bool(table[key].strip()), "a command, in quotes")
    require("sources", not sources or "build" not in table, "left out when 'profile.build' is given")
    require("threshold", 0 <= number("threshold") <= 100, "a percentage, from 0 to 100")
    require("time_limit", 0 < number("time_limit") < math.inf, "a number of seconds, above 0")
    paths = tuple(path.parent / source for source in sources)
    return ProfileSettings(
        path, paths, table.get("build"), table.get("run"), table.get("threshold"), table.get("time_limit")
    )


def nearest_settings_file(start: Path) -> Path | None:
    start = start.absolute()
    files = (folder / SETTINGS_FILE for folder in (start, *start.parents))
    return next((file for file in files if os.path.isfile(file)), None)


def _read(path: Path) -> Settings:
    table = read_toml(path)
    check_format(path, table, SETTINGS_FORMAT)
    for key in table:
        if key not in _KEYS:
            raise InputError(f"{path}: unknown key '{key}'; expected one of {', '.join(_KEYS)}")

    def strings(key: str) -> list[str]:
        values = table.get(key, [])
        if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
            raise InputError(f"{path}: '{key}' must be a list of strings")
        if any("\0" in value for value in values):
            raise InputError(f"{path}: '{key}' must be text without NUL characters")
        return values

    device = table.get("device")
    if device is not None and (not isinstance(device, str) or "\0" in device):
        raise InputError(f"{path}: 'device' must be a device's id or a device file's path, in quotes")
    if device and device.lower().endswith(".toml"):
        device = str(path.parent / os.path.expanduser(device))
    if device:
        device = DeviceOfFile(device)
        device.file = path
    sizes = table.get("sizes", {})
    if not isinstance(sizes, dict):
        raise InputError(f"{path}: 'sizes' must be a table, such as sizes = {{ n = 1024 }}")
    includes = tuple(str(path.parent / os.path.expanduser(folder)) for folder in strings("include"))
    for define in strings("define"):
        if not DEFINE.fullmatch(define):
            raise InputError(f"{path}: 'define' must list NAME or NAME=VALUE, without -D, not {define!r}")
    rate = table.get("call_rate")
    if rate is not None and not is_call_rate(rate):
        raise InputError(f"{path}: 'call_rate' must be a number of calls a second, above 0")
    return Settings(device, _flat_sizes(path, sizes, ""), includes, tuple(strings("define")), rate)


def _flat_sizes(path: Path, table: Mapping[str, object], prefix: str) -> dict[str, int]:
    """TOML reads `im.w = 640` as a nested table; here it is the size `im.w`."""
    sizes = {}
    for name, value in table.items():
        if isinstance(value, dict):
            sizes.update(_flat_sizes(path, value, f"{prefix}{name}."))
        elif type(value) is int and 0 <= value <= LARGEST_SIZE:
            sizes[prefix + name] = value
        else:
            raise InputError(f"{path}: 'sizes.{prefix}{name}' must be a whole number, from 0 to 2^48")
    return sizes
