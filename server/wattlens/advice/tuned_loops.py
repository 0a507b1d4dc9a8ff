"""Finds what `wattlens tune` wrote: a variant in one branch of an `if`, and the original in the other."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace

from wattlens.advice.port_text import past_closing_bracket
from wattlens.findings import Loop, Note, Range, Tuning
from wattlens.source.annotations import TuningComment
from wattlens.source.lexer import TOKEN, blank_comments
from wattlens.source.source_map import SourceMap

_TEST = re.compile(r"(?:\s|#(?:.*\\\n)*.*)*if\s*(?=\()")
_THEN, _ELSE = re.compile(r"\s*(?=\{)"), re.compile(r"\s*else\s*(?=\{)")
_STALE = (
    "this loop has changed since it was tuned, but its tuned version above runs in its place; "
    "delete that branch, and tune it again"
)


def token_digest(code: str) -> str:
    """Comments and spacing do not change it."""
    tokens = " ".join(match[0] for match in TOKEN.finditer(blank_comments(code)[0]))
    return hashlib.sha256(tokens.encode(errors="surrogatepass")).hexdigest()


def digest_of(original: str) -> str:
    return token_digest(original)[:8]


def with_tunings(
    loops: Sequence[Loop], comments: Sequence[TuningComment], source: SourceMap
) -> tuple[Loop, ...]:
    code = blank_comments(source.original)[0] if comments else ""
    for comment in comments:
        if branches := _branches(code, comment.end):
            start, end = branches[1]
            is_stale = digest_of(source.original[start + 1 : end - 1]) != comment.digest
            variant, original = (source.location(*branch) for branch in branches)
            tuning = Tuning("original", comment.speedup, comment.energy_gain, comment.where, is_stale)
            inside = [loop for loop in loops if original.line <= loop.line <= original.end_line]
            loops = [
                _original(loop, tuning, loop is inside[0])
                if loop in inside
                else _variant(loop, tuning)
                if variant.line <= loop.line <= variant.end_line
                else loop
                for loop in loops
            ]
    return tuple(loops)


def _branches(code: str, at: int) -> list[tuple[int, int]] | None:
    found = []
    for lead in (_TEST, _THEN, _ELSE):
        if not (match := lead.match(code, at)) or not (at := past_closing_bracket(code, match.end())):
            return None
        found.append((match.end(), at))
    return found[1:]


def _variant(loop: Loop, tuning: Tuning) -> Loop:
    return replace(loop, tuned=replace(tuning, role="variant"), candidate=False, estimate=None, effort=None)


def _original(loop: Loop, tuning: Tuning, is_first: bool) -> Loop:
    if tuning.stale:
        return replace(
            loop, tuned=tuning, warnings=(*loop.warnings, *[Note("stale-tuning", _STALE)] * is_first)
        )
    if loop.estimate is None:
        return replace(loop, tuned=tuning)
    gain, by = loop.estimate.energy_gain, tuning.energy_factor
    left = Range(gain.value / by, gain.low / by, gain.high / by)
    return replace(
        loop, tuned=replace(tuning, gpu_energy_gain=left), candidate=loop.candidate and left.value > 1
    )
