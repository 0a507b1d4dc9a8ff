"""A tuned loop's variant runs in its place, so that is what the GPU has to beat."""

from dataclasses import replace

from wattlens.findings import Estimate, Loop, Range


def against_what_runs(estimate: Estimate, loop: Loop) -> Estimate:
    """The tuning's factors are taken to hold at any size and on any device, so the result is never measured."""
    tuning = loop.tuned
    if tuning is None or tuning.gpu_energy_gain is None:
        return estimate
    faster, leaner = tuning.speedup, tuning.energy_factor
    return replace(
        estimate,
        evidence="estimated",
        time_evidence=None,
        energy_gain=_divided(estimate.energy_gain, leaner),
        speedup=_divided(estimate.speedup, faster),
        resident_energy_gain=estimate.resident_energy_gain / leaner,
        cpu_s=estimate.cpu_s / faster,
        cpu_j=estimate.cpu_j / leaner,
        break_even=None,
        baseline=f"the tuned version, as measured on {tuning.where}, if its gain holds here",
    )


def _divided(known: Range, by: float) -> Range:
    return Range(known.value / by, known.low / by, known.high / by)
