"""Groups loops into the nests that get a lens."""

from collections.abc import Iterable

from wattlens.findings import Loop


def is_quiet(loop: Loop) -> bool:
    return loop.tiny or loop.in_kernel


def is_cold(loop: Loop) -> bool:
    return loop.profile is not None and loop.profile.cold


def is_safe(loop: Loop) -> bool:
    return loop.verdict in ("parallel", "reduction")


def best_candidate(loops: Iterable[Loop]) -> Loop | None:
    return max((loop for loop in loops if loop.candidate and loop.estimate), key=_worth, default=None)


def _worth(loop: Loop) -> tuple[bool, float, float]:
    whole, estimate = loop.profile and loop.profile.whole_program, loop.estimate
    saved_j = estimate.cpu_j - estimate.gpu_j if estimate else 0
    return not is_cold(loop), whole.energy_saved.value if whole else 0, saved_j


def nests(loops: Iterable[Loop]) -> list[list[Loop]]:
    """Each nest in source order, its outermost loop first. A tuned variant is left to its original to speak for."""
    groups: list[list[Loop]] = []
    for loop in (one for one in loops if not (one.tuned and one.tuned.role == "variant")):
        if loop.depth == 0 or not groups:
            groups.append([])
        groups[-1].append(loop)
    return groups
