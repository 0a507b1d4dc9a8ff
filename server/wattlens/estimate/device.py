"""Device files: a GPU, the CPU beside it, and their power. docs/devices.md describes the keys."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from wattlens.errors import InputError
from wattlens.settings import DEFAULT_DEVICE, DeviceOfFile
from wattlens.shipped import MODELS_DIR
from wattlens.tomlfile import check_format, read_toml

DEVICE_FORMAT = 1
_DEVICES_DIR = MODELS_DIR / "devices"
_DEFAULTS_FILE = MODELS_DIR / "device-defaults.toml"
LABELS = frozenset({"id", "name", "short_name", "source", "confirmed", "base", "calibrated", "sources"})
"""The keys that are no constants, and so have no source."""
_MAY_BE_ZERO = (
    "launch_us",
    "copy_latency_us",
    "cpu_div_overlap",
    "cpu_loop_exit_cycles",
    "cpu_overlapped_iterations",
    "cpu_aligned_miss_cycles",
    "idle_w",
    "dram_w",
)
_SHARES = ("cpu_div_overlap", "dram_efficiency")
# Far from any device's, and near enough to 1 that no product of them overflows.
_LEAST, _MOST = 1e-12, 1e12
_HIGHEST_MHZ = 100_000


@dataclass(frozen=True)
class Device:
    id: str
    name: str
    short_name: str
    gpu_arch: str
    compute_capability: str
    sms: int
    fp32_cores: int
    gpu_max_mhz: float
    fp64_to_fp32_ratio: float
    l2_kib: float
    mem_gib: float
    mem_bandwidth_gbs: float
    unified_memory: bool
    power_max_w: float
    power_mode: str

    threads_per_sm: int
    issue_lanes_per_sm: int
    loads_per_sm_cycle: float
    dram_efficiency: float
    l2_bytes_per_sm_cycle: float
    atomics_per_sm_cycle: float
    gpu_load_cycles: float
    gpu_dependent_cycles: float
    gpu_div_instructions: float
    gpu_math_instructions: float
    launch_us: float
    copy_gbs: float
    copy_latency_us: float

    cpu_model: str
    cpu_cores: int
    cpu_max_mhz: float
    cpu_ipc: float
    cpu_fp_per_cycle: float
    cpu_accesses_per_cycle: float
    cpu_fp_latency_cycles: float
    cpu_div_cycles: float
    cpu_div_overlap: float
    cpu_int_div_factor: float
    cpu_f64_div_factor: float
    cpu_math_cycles: float
    cpu_f64_math_factor: float
    cpu_branch_cycles: float
    cpu_loop_exit_cycles: float
    cpu_overlapped_iterations: float
    cpu_vector_bytes: float
    cpu_l1_kib: float
    cpu_cache_kib: float
    cpu_cache_bytes_per_cycle: float
    cpu_cache_miss_cycles: float
    cpu_aligned_miss_cycles: float
    cpu_core_gbs: float
    cpu_all_cores_gbs: float
    cpu_dram_latency_ns: float
    cpu_parallel_misses: float

    idle_w: float
    cpu_core_w: float
    gpu_w: float
    dram_w: float
    high_gain_threshold: float

    power_min_mode_w: float | None = None
    source: str = ""
    confirmed: str = ""
    base: str = ""
    """The shipped device that a calibration started from."""
    calibrated: tuple[str, ...] = ()
    """The keys that `wattlens calibrate` measured."""
    sources: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    """Where each constant comes from."""

    @property
    def is_calibrated(self) -> bool:
        return bool(self.calibrated)

    @property
    def has_calibrated_gpu(self) -> bool:
        return "loads_per_sm_cycle" in self.calibrated

    @property
    def has_calibrated_power(self) -> bool:
        return "idle_w" in self.calibrated and "gpu_w" in self.calibrated


def shipped_devices() -> list[Device]:
    devices = [load_device(path.stem) for path in sorted(_DEVICES_DIR.glob("*.toml"))]
    return sorted(devices, key=lambda device: not device.unified_memory)


def load_device(choice: str | None) -> Device:
    """By a shipped device's id, or by a device file's path."""
    choice = choice or DEFAULT_DEVICE
    path = _DEVICES_DIR / f"{choice}.toml" if choice in shipped_ids() else Path(os.path.expanduser(choice))
    if not os.path.isfile(path):
        where = f"{choice.file}: 'device': " if isinstance(choice, DeviceOfFile) else ""
        if path.suffix.lower() == ".toml" or len(path.parts) > 1:
            raise InputError(f"{where}{choice}: there is no such device file")
        raise InputError(
            f"{where}unknown device '{choice}'; give a device file, or one of {', '.join(shipped_ids())}"
        )
    return _read(path, path.stat().st_mtime_ns)


@cache
def shipped_ids() -> tuple[str, ...]:
    return tuple(sorted(path.stem for path in _DEVICES_DIR.glob("*.toml")))


@cache
def _defaults() -> dict[str, Any]:
    return read_toml(_DEFAULTS_FILE)


@lru_cache(maxsize=64)
def _read(path: Path, version: int) -> Device:
    table = read_toml(path)
    check_format(path, table, DEVICE_FORMAT)
    table.pop("format", None)
    return device_from({**table, "id": table.get("id", "") or path.stem}, str(path))


def device_from(table: Mapping[str, Any], where: str) -> Device:
    """Fills in whatever `table` leaves out, from the defaults for its architecture."""
    given = {key: _checked(key, value, where) for key, value in table.items() if value != ""}
    for key in ("sms", "fp32_cores", "gpu_max_mhz", "mem_bandwidth_gbs"):
        if key not in given:
            raise InputError(f"{where}: '{key}' is missing; it has no default")
    defaults = _defaults()
    kind = defaults["module" if given.get("unified_memory", given["id"].startswith("jetson")) else "card"]
    architecture = _architecture(given, defaults["gpu"], where)
    cpu_model = given.get("cpu_model", kind["cpu_model"]["value"])
    cpu = next((entry for name, entry in defaults["cpu"].items() if name.lower() in cpu_model.lower()), None)
    values: dict[str, Any] = {"gpu_arch": architecture}
    sources: dict[str, str] = {}
    for layer in (
        defaults["common"],
        kind,
        defaults["gpu"][architecture],
        cpu or defaults["cpu"][kind["cpu_model"]["value"]],
    ):
        for key, entry in layer.items():
            values[key], sources[key] = entry["value"], entry["source"]
    for key in given.keys() - LABELS:
        sources[key] = given.get("source", "the device file")
    values.update(given)
    for key, value in values.items():
        if isinstance(value, dict) and key != "sources":
            # A default may be a share of another key.
            values[key] = value["times"] * values[value["of"]]
    values.setdefault("name", values["id"])
    values.setdefault("short_name", values["name"])
    return Device(**{**values, "sources": {**sources, **given.get("sources", {})}})


def _architecture(given: Mapping[str, Any], known: Mapping[str, Any], where: str) -> str:
    if "gpu_arch" in given:
        name = next((name for name in known if name.lower().startswith(given["gpu_arch"].lower())), None)
        if name:
            return name
        if "compute_capability" not in given:
            raise InputError(
                f"{where}: 'gpu_arch' must be one of {', '.join(known)}, unless 'compute_capability' is given"
            )
    capability = float(given.get("compute_capability", 8.7))
    earlier = [
        name for name, entry in known.items() if float(entry["compute_capability"]["value"]) <= capability
    ]
    return earlier[-1] if earlier else next(iter(known))


def _checked(key: str, value: Any, where: str) -> Any:
    expected = next((str(one.type) for one in fields(Device) if one.name == key), None)
    if expected is None:
        raise InputError(f"{where}: unknown key '{key}'; docs/devices.md lists the keys")
    if key == "compute_capability":
        is_valid, wanted = bool(re.fullmatch(r"[12]?[0-9](\.[0-9]*)?", str(value))), 'a version such as "8.7"'
        value = str(value)
    elif key == "sources":
        is_valid = isinstance(value, dict) and all(isinstance(one, str) for one in value.values())
        wanted = "a table of strings"
    elif key == "calibrated":
        constants = [one.name for one in fields(Device) if one.name not in LABELS]
        is_valid = isinstance(value, list | tuple) and all(one in constants for one in value)
        wanted, value = "a list of keys", tuple(value) if is_valid else value
    elif expected == "str":
        is_valid, wanted = isinstance(value, str), "text in quotes"
    elif expected == "bool":
        is_valid, wanted = isinstance(value, bool), "true or false"
    else:
        is_number = (
            type(value) in (int, float)
            and math.isfinite(value)
            and (expected != "int" or value == int(value))
        )
        is_valid = is_number and (value > 0 or (value == 0 and key in _MAY_BE_ZERO))
        wanted = f"a {'whole ' if expected == 'int' else ''}number above 0"
        if key in _SHARES:
            is_valid, wanted = is_valid and value <= 1, "a share, from 0 to 1"
        if is_valid and key.endswith("_mhz") and value > _HIGHEST_MHZ:
            is_valid, wanted = False, "in MHz"
        elif is_valid and (value > _MOST or (value < _LEAST and key not in _MAY_BE_ZERO)):
            is_valid, wanted = False, f"a number from {_LEAST:g} to {_MOST:g}"
    if not is_valid:
        raise InputError(f"{where}: '{key}' must be {wanted}, not {value!r}")
    return value
