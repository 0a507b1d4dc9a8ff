"""Existing OpenMP pragmas: they set the baseline, and they are claims to check."""

from __future__ import annotations

import re
from collections.abc import Sequence

from wattlens.findings import Note

_SHARES_WORK = re.compile(r"omp\b(?!.*\btarget\b).*\b(for|taskloop|loop)\b")
_SIMD = re.compile(r"omp\b.*\bsimd\b")
_ORDERS_ACCESSES = re.compile(r"omp\b.*\b(atomic|critical|ordered|scan)\b")
_CLAUSE = re.compile(r"(?:private|reduction|linear)\s*\(([^)]*)\)")


def shares_work(pragmas: Sequence[str]) -> bool:
    return any(map(_SHARES_WORK.match, pragmas))


def asks_for_simd(pragmas: Sequence[str]) -> bool:
    return any(map(_SIMD.match, pragmas))


def race_warning(
    reason: Note, own: Sequence[str], in_function: Sequence[str], inside: Sequence[str]
) -> Note | None:
    """For a dependent loop, unless its clauses or inner pragmas may be there to deal with the dependence."""
    if not any(re.match(r"omp\b.*\b(for|taskloop|loop)\b", pragma) for pragma in own):
        return None
    if any(map(_ORDERS_ACCESSES.match, (*own, *inside))):
        return None
    named = {
        word
        for pragma in in_function
        for listed in _CLAUSE.findall(pragma)
        for word in re.findall(r"\w+", listed)
    }
    subject = re.search(r"element of (\w+)", reason.message) or re.match(r"(\w+)", reason.message)
    if subject and subject[1] in named:
        return None
    return Note("openmp-race", f"this loop has an OpenMP pragma, but {reason.message}", reason.locations)
