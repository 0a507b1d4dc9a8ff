"""Runs the advisor on source text in which each loop's line ends with what is expected of it."""

import re
from pathlib import Path
from textwrap import dedent

from wattlens.advisor import Advisor
from wattlens.analysis.facts import Facts
from wattlens.settings import Settings

# A folder that holds no other sources and no compile flags.
NOWHERE = Path("/no-such-folder")
EXPECTATION = re.compile(r"// (parallel|reduction|dependent|unknown)\b(.*)")


def findings(source, suffix=".c", **settings):
    return Advisor(use_models=False).analyze(
        NOWHERE / f"snippet{suffix}", Settings(**settings), dedent(source)
    )


def loops(source, suffix=".c", **settings):
    return findings(source, suffix, **settings).loops


def estimate(source, suffix=".c", device=None, **sizes):
    return loops(source, suffix, device=device, sizes=sizes)[0].estimate


def facts(source, suffix=".c"):
    unit = Advisor(use_models=False).unit(NOWHERE / f"snippet{suffix}", Settings(), source)
    return Facts(unit.lower(unit.definitions[-1]))


def check(source, suffix=".c", **settings):
    """`// parallel no-overlap` names all of a safe loop's assumptions; `// unknown io`, its first reason."""
    lines = dedent(source).splitlines()
    marked = {number: EXPECTATION.search(line) for number, line in enumerate(lines, 1)}
    expected = {number: [match[1], *sorted(match[2].split())] for number, match in marked.items() if match}
    actual = {}
    for loop in loops(source, suffix, **settings):
        is_safe = loop.verdict in ("parallel", "reduction")
        codes = {note.code for note in (loop.assumptions if is_safe else loop.reasons[:1])}
        actual.setdefault(loop.line, [loop.verdict, *sorted(codes)])
    assert expected
    wrong = {line: (actual.get(line), expected.get(line)) for line in {*actual, *expected}}
    assert not (wrong := {line: pair for line, pair in wrong.items() if pair[0] != pair[1]}), wrong


def cases(text):
    """Splits a text at its `== name` lines."""
    parts = re.split(r"^== (.*)\n", text, flags=re.MULTILINE)[1:]
    return dict(zip(parts[::2], parts[1::2], strict=True))
