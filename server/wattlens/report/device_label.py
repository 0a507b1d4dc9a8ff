"""What is shown of a device. The editor's server imports this, so it must not import the cost model."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wattlens.estimate.device import Device


@dataclass(frozen=True)
class DeviceLabel:
    id: str
    name: str
    short_name: str
    power_mode: str
    unified_memory: bool

    @staticmethod
    def of(device: Device) -> DeviceLabel:
        return DeviceLabel(
            device.id,
            device.name,
            device.short_name,
            device.power_mode,
            device.unified_memory,
        )
