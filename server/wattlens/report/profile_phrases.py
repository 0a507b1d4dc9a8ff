"""What a profile showed as short text, for the reports and the editor alike."""

from __future__ import annotations

from collections.abc import Mapping

from wattlens.findings import Features, Profile, Shape, Trips, WholeProgram
from wattlens.report import phrases

METHODS: Mapping[str, str] = {
    "sampler": "stack samples",
    "perf": "perf's samples",
    "callgrind": "Callgrind's instruction counts",
    "operations": "operation counts",
}
BY_OPERATIONS = (
    "Shares from operation counts leave out library calls and start-up, so whole-program gains may be far too high. "
    "A longer run gives shares of time."
)
LEAST_SAVING = 0.005
_MOST_NAMES = 4


def percent(share: float) -> str:
    """93%, 0.4%, <0.1%. It never rounds up to all of the run."""
    if 0 < share < 0.00095:
        return "<0.1%"
    if 0.995 <= share < 1:
        return ">99%"
    return f"{share * 100:.1f}%" if 0 < share < 0.0095 else f"{round(share * 100)}%"


def count(number: float) -> str:
    """1,024; 3.5; 13 G"""
    for unit, size in (("T", 1e12), ("G", 1e9), ("M", 1e6)):
        if number >= 10 * size:
            return f"{number / size:,.0f} {unit}"
    return f"{number:,.0f}" if number >= 10 or number == int(number) else f"{number:.2g}"


def trips(seen: Trips) -> str:
    """1,024; 16 (1–31)"""
    mean = count(seen.mean)
    return mean if seen.least == seen.most else f"{mean} ({count(seen.least)}–{count(seen.most)})"


def named_sizes(sizes: Mapping[str, int]) -> str:
    listed = [f"{name}={value}" for name, value in sizes.items()]
    return ", ".join([*listed[:_MOST_NAMES], *["…"] * (len(listed) > _MOST_NAMES)])


def shape(one: Shape) -> str:
    """n=1024: 3 entries, 90% of its work"""
    entries = f"{count(one.entries)} {'entry' if one.entries == 1 else 'entries'}"
    return f"{named_sizes(one.sizes)}: {entries}, {percent(one.share)} of its work"


def whole_program(whole: WholeProgram) -> str:
    """~4× as fast, ~80% less energy"""
    speedup = phrases.factor(whole.speedup.value)
    if whole.energy_saved.value < LEAST_SAVING:
        return "no gain"
    return energy_saved(whole) if speedup == "1×" else f"~{speedup} as fast, {energy_saved(whole)}"


def energy_saved(whole: WholeProgram) -> str:
    """~80% less energy"""
    return f"~{percent(min(0.99, whole.energy_saved.value))} less energy"


def features(seen: Features) -> list[tuple[str, str]]:
    return [
        ("instructions", count(seen.instructions)),
        ("instruction-level parallelism", f"{seen.ilp:.2f}"),
        ("single-precision operations", count(seen.single_precision_ops)),
        ("double-precision operations", count(seen.double_precision_ops)),
        ("integer operations", count(seen.integer_ops)),
        ("control operations", count(seen.control_ops)),
        ("memory operations", count(seen.memory_ops)),
        ("divisions", count(seen.division_ops)),
        ("cold references", count(seen.cold_references)),
        ("zero-stride accesses", count(seen.zero_stride_accesses)),
        ("blocks in the same page", count(seen.same_page_blocks)),
        ("data reuse", f"{seen.data_reuse:.2f}"),
        ("branch divergence", f"{seen.branch_divergence:.2f}"),
    ]


def no_dependences(profile: Profile) -> str:
    """For a profile in which none was seen."""
    harmless = ", apart from updates that commute and data that a port makes private"
    limits = ["only memory is watched"]
    limits += ["only in some iterations"] * profile.sampled
    limits += ["not inside the code without probes that it calls"] * profile.has_unwatched_calls
    return (
        f"{profile.dependences}{harmless * profile.has_harmless_conflicts}. "
        f"That is no proof: {', and '.join(limits)}."
    )
