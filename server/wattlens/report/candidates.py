"""Which loops a list of candidates holds, and in which order."""

from wattlens.findings import Estimate, FileFindings, Loop
from wattlens.report.tuned_gain import against_what_runs


def candidates_of(file: FileFindings) -> list[tuple[Estimate, Loop]]:
    """The loops of a region share one estimate, so the first that is not silenced stands for them all."""
    heard = [
        (loop.estimate, loop) for loop in file.loops if loop.candidate and loop.estimate and not loop.silenced
    ]
    lines = {loop.line for _, loop in heard}
    return [
        (against_what_runs(estimate, loop), loop)
        for estimate, loop in heard
        if min(lines.intersection(estimate.region), default=loop.line) == loop.line
    ]


def rank(estimate: Estimate, loop: Loop) -> tuple[int, float, bool, float]:
    """What a profile shows to matter comes first, and what it shows not to matter last."""
    whole = loop.profile and loop.profile.whole_program
    group = 3 if loop.outputs_differ else 2 if loop.profile and loop.profile.cold else 0 if whole else 1
    saved = whole.energy_saved.value if whole else 0
    return group, -saved, is_doubtful(estimate), estimate.gpu_j - estimate.cpu_j


def is_doubtful(estimate: Estimate) -> bool:
    return estimate.trips_guessed or estimate.energy_gain.low <= 1
