"""Finds the loop that a `// wattlens: ignore` comment is about."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from wattlens.findings import Loop, Note, Silence
from wattlens.source.annotations import IgnoreComment
from wattlens.source.lexer import blank_comments
from wattlens.source.source_map import SourceMap

# A loop's pragma may stand between the two, inside a test for OpenMP.
_GAP = re.compile(r"(?:\s|#[ \t]*(?:pragma|if|ifdef|ifndef|endif)\b.*)*")
_KEYWORD = re.compile(r"\b(?:for|while|do)\b")
_END_OF_DO = re.compile(r"\bwhile\b.*;\s*$")
_ASTRAY = "'wattlens: ignore' silences nothing here; put it right above a loop, or at the end of its header"


def with_silences(
    loops: Sequence[Loop], comments: Sequence[IgnoreComment], source: SourceMap
) -> tuple[tuple[Loop, ...], list[Note]]:
    """The loops, and a problem for each comment that is about none of them."""
    code = blank_comments(source.original)[0] if comments else ""
    marked: dict[tuple[int, int], Silence] = {}
    problems = []
    for comment in comments:
        place = source.location(comment.start, comment.end)
        before = code[code.rfind("\n", 0, comment.start) + 1 : comment.start]
        gap = _GAP.match(code, comment.end)
        assert gap
        if before.strip() and "\n" in gap[0]:
            found = [loop for loop in loops if loop.line <= place.line <= loop.header.end_line]
            if _END_OF_DO.search(before):
                found = found or [loop for loop in reversed(loops) if loop.end_line == place.line]
            is_at_a_keyword = _KEYWORD.search(before)
        else:
            following = source.location(gap.end(), gap.end())
            found = [loop for loop in loops if (loop.line, loop.column) == (following.line, following.column)]
            is_at_a_keyword = _KEYWORD.match(code, gap.end())
        if found:
            marked[found[0].line, found[0].column] = Silence(comment.reason, place)
        elif not is_at_a_keyword:  # Else an #if has left the loop out.
            problems.append(Note("annotation", _ASTRAY, (place,)))
    return _handed_down(loops, marked) if marked else tuple(loops), problems


def _handed_down(loops: Sequence[Loop], marked: dict[tuple[int, int], Silence]) -> tuple[Loop, ...]:
    around: list[Silence | None] = []
    found = []
    for loop in loops:
        del around[loop.depth :]
        around.append(marked.get((loop.line, loop.column)) or (around[-1] if around else None))
        found.append(replace(loop, silenced=around[-1]) if around[-1] else loop)
    return tuple(found)
