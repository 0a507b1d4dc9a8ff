"""Whether the probes changed what they measured."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from wattlens.findings import Note
from wattlens.store.records import Place
from wattlens_trainer.profile.energy.regions import Region
from wattlens_trainer.profile.energy.report import named
from wattlens_trainer.profile.energy.watching import Watched
from wattlens_trainer.profile.hotspots.finding import Hotspots

_TINY_ENTRY_S = 1e-6
# At more entries a second than this, the probe's own calls take about a tenth of the run.
_COSTLY_RATE_HZ = 7e6
_SLOWED, _SLOWED_S = 1.25, 0.1


def costly_loops(probed: Mapping[int, Region], watched: Watched, hotspots: Hotspots) -> dict[Place, int]:
    """Those whose probes would spoil the figures of every other row, with their entries."""
    fewest = (
        0 if _is_slowed(watched, hotspots) else _COSTLY_RATE_HZ * watched.ending.wall_s * _threads(watched)
    )
    tiny = _tiny(probed, watched).items()
    return {region.place: entries for region, entries in tiny if region.kind == "loop" and entries > fewest}


def dropped_note(place: Place, entries: int) -> Note:
    return Note(
        "no-probe",
        f"{named(place)} is left out: a probe on its {entries:,} short entries slows the program. "
        "--region measures it all the same.",
    )


def disturbance_notes(
    probed: Mapping[int, Region], watched: Watched, hotspots: Hotspots | None
) -> Iterator[Note]:
    if places := ", ".join(map(named, sorted(region.place for region in _tiny(probed, watched)))):
        yield Note(
            "tiny-entries",
            f"The entries of {places} take under 1 µs each. A probe adds to that, and can keep the compiler from "
            "optimising across them. A loop around them gives truer figures.",
        )
    if hotspots and _is_slowed(watched, hotspots):
        yield Note(
            "slowed",
            f"The program took {watched.ending.wall_s:.2f} s with probes and {hotspots.ending.wall_s:.2f} s "
            "without, so the figures may be too high.",
        )


def _tiny(probed: Mapping[int, Region], watched: Watched) -> dict[Region, int]:
    presences = ((region, watched.presences[number]) for number, region in probed.items())
    return {
        region: one.entries
        for region, one in presences
        if one.is_sampled and one.open_s.rise * _threads(watched) < _TINY_ENTRY_S * one.entries
    }


def _threads(watched: Watched) -> float:
    """How many were busy, on average. A region's time counts each instant once, but its entries are of them all."""
    return max(1.0, watched.window.cpu_s / watched.window.length_s)


def _is_slowed(watched: Watched, hotspots: Hotspots) -> bool:
    """Callgrind's run, and one that was cut off, are no yardstick."""
    if not hotspots.wall_s or hotspots.ending.fault or watched.ending.fault:
        return False
    return watched.ending.wall_s > _SLOWED * hotspots.ending.wall_s + _SLOWED_S
