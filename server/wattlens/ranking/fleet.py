"""Which devices are compared: the shipped ones, and the user's own."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from wattlens.errors import InputError
from wattlens.estimate.device import Device, load_device, shipped_devices, shipped_ids
from wattlens.settings import project_settings
from wattlens.store.location import store_folders

Fleet = dict[str, Device]
"""By what `--device` takes: ids can repeat among device files."""


def key_of(choice: str) -> str:
    return choice if choice in shipped_ids() else os.path.realpath(os.path.expanduser(choice))


def is_jetson(device: Device) -> bool:
    return device.unified_memory and "jetson" in f"{device.id} {device.name} {device.base}".lower()


def usable_devices(path: Path) -> list[Device]:
    """For a comparison on the side, which a broken device must not stop; `devices rank` names that."""
    try:
        return list(fleet_for(path, (), (), False, lambda _: None).values())
    except InputError:
        return [*shipped_devices(), *(device for _, device in _calibrations(path, lambda _: None))]


def fleet_for(
    path: Path, added: Sequence[str], only: Sequence[str], jetsons: bool, warn: Callable[[str], None]
) -> Fleet:
    """`only` holds parts of ids. The `added` devices stay whatever it says."""
    chosen = {key_of(choice): load_device(choice) for choice in added}
    fleet = {device.id: device for device in shipped_devices()}
    fleet.update(_calibrations(path, warn))
    if own := project_settings(path).device:
        fleet[key_of(own)] = load_device(own)
    fleet.update(chosen)
    for word in only:
        if not any(word.lower() in device.id.lower() for device in fleet.values()):
            raise InputError(f"no device has '{word}' in its id; `wattlens devices` lists them")
    kept = {
        key: device
        for key, device in fleet.items()
        if (is_jetson(device) or not jetsons)
        and (not only or key in chosen or any(word.lower() in device.id.lower() for word in only))
    }
    if not kept:
        raise InputError(f"no Jetson has '{only[0]}' in its id")
    return kept


def _calibrations(path: Path, warn: Callable[[str], None]) -> Iterator[tuple[str, Device]]:
    for store in store_folders(path / "file" if path.is_dir() else path):
        for file in sorted(Path(store, "devices").glob("*.toml")):
            try:
                device = load_device(str(file))
            except InputError as error:
                warn(f"{error}; that device is left out")
                continue
            if _is_a_real_machine(device):
                yield key_of(str(file)), device


def _is_a_real_machine(device: Device) -> bool:
    """Not a simulation, a stand-in from training, or a laptop's CPU paired with a shipped GPU."""
    has_its_gpu = device.has_calibrated_gpu or bool(device.base and device.id.startswith(device.base))
    return device.is_calibrated and has_its_gpu and not device.source.startswith("a stand-in")
