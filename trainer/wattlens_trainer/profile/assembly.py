"""Joins what the two runs found into the record that is stored."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace

from wattlens.store.records import LibraryCall, Run
from wattlens.textfile import read_text
from wattlens_trainer.profile.builds.build import Build
from wattlens_trainer.profile.hotspots.finding import Hotspots
from wattlens_trainer.profile.probes.probing import Counted

FEWEST_SAMPLES = 50


def assemble(
    build: Build,
    hotspots: Hotspots,
    counted: Counted | None,
    edited: Set[str],
    threshold: float,
    partial: Sequence[str],
) -> Run:
    """`edited` are the files that were saved before the samples were matched with their loops."""
    files = hotspots.files | (counted.files if counted else frozenset())
    is_short = hotspots.samples < FEWEST_SAMPLES
    by_operations = (
        counted if counted and _prefers_operations(counted, is_short, bool(files & edited)) else None
    )
    trusted = by_operations.files if by_operations else files - edited
    texts = {path: _text_as_built(build, path) for path in sorted(trusted)}
    sources = {path: text for path, text in texts.items() if text is not None}
    changed = (files - sources.keys()) & (edited | texts.keys())
    reasons = [*hotspots.partial, *(_second_run_faults(hotspots, counted) if counted else ()), *partial]
    reasons += [f"{os.path.basename(path)} changed after the build" for path in sorted(changed)]
    if is_short and by_operations is None:
        reasons.append("it was too short for its shares to mean much")
    shares = by_operations.shares if by_operations else hotspots.shares
    counts, branches = (counted.counts, counted.branches) if counted else ({}, {})
    return Run(
        build.command,
        "operations" if by_operations else hotspots.method,
        threshold,
        hotspots.cpu_s,
        hotspots.wall_s,
        sources,
        {place: share for place, share in shares.items() if place.path in sources},
        {place: one for place, one in counts.items() if place.path in sources},
        {place: one for place, one in branches.items() if place.path in sources},
        () if is_short else tuple(_within(call, sources.keys()) for call in hotspots.library_calls),
        tuple(dict.fromkeys(reasons)),
    )


def _prefers_operations(counted: Counted, is_short: bool, is_edited: bool) -> bool:
    # Notes tell of code without probes, which the operations leave out.
    if not counted.shares:
        return is_short and not counted.notes and not any(one.entries for one in counted.counts.values())
    return is_short or (is_edited and not counted.notes)


def _within(call: LibraryCall, files: Set[str]) -> LibraryCall:
    return replace(call, callers=tuple(place for place in call.callers if place.path in files))


def _text_as_built(build: Build, path: str) -> str | None:
    try:
        return None if build.is_outdated(path) else read_text(build.as_built(path))
    except OSError:
        return None


def _second_run_faults(hotspots: Hotspots, counted: Counted) -> Iterator[str]:
    first, second = hotspots.ending, counted.ending
    for reason in filter(None, (*counted.partial, second.fault)):
        yield f"with probes, {reason}" if reason == second.fault and reason != first.fault else reason
    if first.status != second.status and not first.fault and not second.fault:
        yield f"it exited with status {first.status}, but with {second.status} in the run with probes"
