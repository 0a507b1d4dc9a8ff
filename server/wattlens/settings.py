"""What the user chose, from the command line, the editor or wattlens.toml."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from wattlens.errors import InputError
from wattlens.tomlfile import check_format, read_toml

DEFAULT_DEVICE = "jetson-orin-nano"
SETTINGS_FILE = "wattlens.toml"
SETTINGS_FORMAT = 1
_KEYS = ("format", "device", "sizes", "include", "define")


@dataclass(frozen=True)
class Settings:
    device: str | None = None
    """A shipped device's id or a device file's path; None leaves the choice to wattlens.toml."""
    sizes: Mapping[str, int] = field(default_factory=dict)
    include_dirs: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()
    """Each NAME or NAME=VALUE."""

    def over(self, base: Settings) -> Settings:
        """These settings, with `base` filling in what they leave open."""
        return Settings(
            self.device or base.device,
            {**base.sizes, **self.sizes},
            self.include_dirs + base.include_dirs,
            base.defines + self.defines,
        )


def project_settings(start: Path) -> Settings:
    """The nearest wattlens.toml at or above `start`."""
    start = start.absolute()
    for folder in (start, *start.parents):
        if (folder / SETTINGS_FILE).is_file():
            return _read(folder / SETTINGS_FILE)
    return Settings()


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
        return values

    device = table.get("device")
    if device is not None and not isinstance(device, str):
        raise InputError(f"{path}: 'device' must be a device's id or a device file's path, in quotes")
    if device and device.lower().endswith(".toml"):
        device = str(path.parent / device)
    sizes = table.get("sizes", {})
    if not isinstance(sizes, dict):
        raise InputError(f"{path}: 'sizes' must be a table, such as sizes = {{ n = 1024 }}")
    includes = tuple(str(path.parent / folder) for folder in strings("include"))
    return Settings(device, _flat_sizes(path, sizes, ""), includes, tuple(strings("define")))


def _flat_sizes(path: Path, table: Mapping[str, object], prefix: str) -> dict[str, int]:
    """TOML reads `im.w = 640` as a nested table; here it is the size `im.w`."""
    sizes = {}
    for name, value in table.items():
        if isinstance(value, dict):
            sizes.update(_flat_sizes(path, value, f"{prefix}{name}."))
        elif type(value) is int and value >= 0:
            sizes[prefix + name] = value
        else:
            raise InputError(f"{path}: 'sizes.{prefix}{name}' must be a whole number, 0 or more")
    return sizes
