"""Groups loops into the nests that get a lens."""

from collections.abc import Iterable

from wattlens.findings import Loop


def is_quiet(loop: Loop) -> bool:
    return loop.tiny or loop.in_kernel


def is_cold(loop: Loop) -> bool:
    return loop.profile is not None and loop.profile.cold


def is_safe(loop: Loop) -> bool:
    return loop.verdict in ("parallel", "reduction")


def nests(loops: Iterable[Loop]) -> list[list[Loop]]:
    """Each nest in source order, its outermost loop first."""
    groups: list[list[Loop]] = []
    for loop in loops:
        if loop.depth == 0 or not groups:
            groups.append([])
        groups[-1].append(loop)
    return groups
