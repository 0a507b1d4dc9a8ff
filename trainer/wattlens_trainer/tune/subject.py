"""The loop that is tuned, with all that follows from the source alone."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from wattlens.advice.callers import Callers
from wattlens.advice.given_sizes import StatedSizes
from wattlens.advice.tuned_loops import token_digest
from wattlens.advisor import Advisor
from wattlens.errors import InputError
from wattlens.estimate.default_sizes import defaults
from wattlens.estimate.sizes import given_size
from wattlens.findings import Size
from wattlens.port.check import declarations, subject
from wattlens.port.check.slots import Slot, slots_of
from wattlens.port.porting import Isolated, isolate
from wattlens.port.result import RefusedError
from wattlens.port.selection import Selection, finder_at, pointed_loop
from wattlens.report import phrases
from wattlens.settings import Settings
from wattlens.source.annotations import read_annotations
from wattlens.source.flags import Flags
from wattlens_trainer.measure.sizes import lens_sizes
from wattlens_trainer.measure.versions import cpu_versions
from wattlens_trainer.tune import forking
from wattlens_trainer.tune.inputs import Inputs
from wattlens_trainer.tune.region import ObstacleError, region_around
from wattlens_trainer.tune.scop.model import NotStaticError
from wattlens_trainer.tune.variants.dependences import IllegalError, TooHardError
from wattlens_trainer.tune.variants.knobs import Knobs
from wattlens_trainer.tune.variants.space import Code, Space

_IMPORTS = ("void tune_start(void);", "void tune_stop(void);")


@dataclass(frozen=True)
class Subject:
    isolated: Isolated
    slots: list[Slot]
    inputs: Inputs
    space: Space
    sizes: Mapping[str, Size]
    original: list[str]
    has_threads: bool
    """The original has, by a pragma of the user's."""
    _files: dict[Knobs, str | None] = field(default_factory=dict)

    @property
    def selection(self) -> Selection:
        return self.isolated.selection

    @property
    def digest(self) -> str:
        """Comments and spacing do not change it."""
        return token_digest("\n".join(self.original_files().values()))

    def original_files(self) -> dict[str, str]:
        return subject.sources(self.isolated, self.slots, {"check_original": self.original}, _IMPORTS)

    def variant_files(self, some: Sequence[Knobs], limit_s: float = 0) -> dict[Knobs, str]:
        """Of those that can be generated in that time. A limit of 0 is none."""
        new = [knobs for knobs in some if knobs not in self._files]
        self._files.update(forking.within(limit_s, self._generated, new))
        return {knobs: text for knobs in some if (text := self._files.get(knobs))}

    def _generated(self, knobs: Knobs) -> str | None:
        try:
            return self.variant_file(self.space.code(knobs))
        except (IllegalError, TooHardError):
            return None

    def variant_file(self, code: Code) -> str:
        """It takes the place of the first of the original's files."""
        lines = ["tune_start();", *code.around(["check_has_run = 0;"]), "tune_stop();"]
        versions = {"check_original": self.original, "check_port": list(map(declarations.as_compiled, lines))}
        return next(iter(subject.sources(self.isolated, self.slots, versions, _IMPORTS).values()))


def subject_at(
    path: Path,
    line: int,
    column: int | None,
    settings: Settings,
    *,
    only: bool,
    may_reorder: bool,
    heeds_pragmas: Callable[[Flags], bool],
) -> Subject:
    """Raises RefusedError, and InputError for a file that cannot be read."""
    advisor = Advisor(use_models=False)
    findings = advisor.analyze(path, settings)
    if (unit := advisor.last_unit) is None:
        raise InputError(findings.problems[0].message)
    pointed = pointed_loop(findings, line, column)
    finder, run = finder_at(unit, advisor.document(path), findings, pointed)
    if run is None:
        raise RefusedError("unknown", pointed.reasons[0].message, "")
    region = region_around(finder, run, only)
    try:
        isolated = isolate(region.selection, advisor)
    except RefusedError as refusal:
        reason = f"trials copy the loop out of its program, within the limits of a port: {refusal.reason}"
        raise RefusedError(refusal.code, reason, refusal.fix) from refusal
    slots, sizes = slots_of(isolated), _sizes(isolated, advisor, path, settings)
    inputs = Inputs(isolated, slots, region.scop, sizes)
    try:
        space = Space(region.selection, region.scop, inputs.scop_values(), may_reorder)
    except NotStaticError as cause:
        raise ObstacleError(region.selection, cause) from cause
    except TooHardError as cause:
        raise RefusedError(
            "too-complex", "its dependences are too much for isl", "tune an inner loop with --only"
        ) from cause
    ways = cpu_versions(isolated, slots, heeds_pragmas(unit.flags))
    if ways.lacks_threads:
        lines = phrases.line_numbers([loop.line for loop in region.selection.loops])
        raise RefusedError(
            "in-threads",
            f"trials cannot give the original the threads that a pragma asks for within {lines}, "
            "so any gain would be too large",
            "tune a loop without that pragma with --only, or remove it to tune against one core",
        )
    has_threads = ways.baseline == "all_cores" and ways.has_all_cores
    _, text, _ = ways.texts["check_all_cores" if has_threads else "check_original"]
    return Subject(
        isolated, slots, inputs, space, sizes, ["tune_start();", text, "tune_stop();"], has_threads
    )


def _sizes(isolated: Isolated, advisor: Advisor, path: Path, settings: Settings) -> dict[str, Size]:
    """The lens's. A loop that is not parallel has no lens, but the same sources of sizes."""
    selection, unit = isolated.selection, isolated.selection.unit
    stated = StatedSizes(unit, read_annotations(unit.expanded), settings.sizes)
    sizes = {name: Size(value, "assumed") for name, value in defaults(selection.facts).values.items()}
    sizes |= Callers(unit, advisor.document(path), stated.at).sizes(selection.definition)
    sizes |= lens_sizes(isolated, settings.sizes)
    given = stated.at(selection.definition, selection.statements[0].span[0])
    return {name: given_size(name, given) or size for name, size in sizes.items()}
