"""Turns what is known of a file's functions into findings on their loops."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from wattlens.advice import openmp
from wattlens.advice.callers import Callers, InContext
from wattlens.advice.document import Document, Studied
from wattlens.advice.existing_ports import ExistingPorts
from wattlens.advice.figures import Figures, Known, Pricing
from wattlens.advice.function_profile import FunctionProfile
from wattlens.advice.given_sizes import StatedSizes
from wattlens.advice.loop_pragmas import LoopPragmas
from wattlens.advice.measured_figures import Overruler
from wattlens.advice.measured_loops import FunctionMeasurements, MeasuredLoops, Roots
from wattlens.advice.observations import Observations
from wattlens.analysis.trace import LoopRun, Remark
from wattlens.analysis.verdicts import TOO_COMPLEX, Judgement
from wattlens.estimate.cpu import Baseline
from wattlens.estimate.device import Device
from wattlens.estimate.models import Models
from wattlens.findings import Location, Loop, Note
from wattlens.ir.nodes import Span
from wattlens.measurements import Measurement
from wattlens.source.outline import LoopSite
from wattlens.source.unit import Definition, Placed, Unit

_UNCLOSED = Remark("syntax-error", "its function lacks a closing brace")
_NOT_REACHED = Remark("not-reached", "it is never reached, or lies in code that is not understood")
_NOT_PARSED = Remark("syntax-error", "it lies in code that does not parse")


def _why_not_judged(definition: Definition, studied: Studied | None) -> Remark:
    if studied is None:
        return _UNCLOSED
    if studied.facts is None:
        return TOO_COMPLEX
    return _NOT_PARSED if definition.entry.node.has_error else _NOT_REACHED


class LoopFinder:
    def __init__(
        self,
        unit: Unit,
        document: Document,
        stated: StatedSizes,
        observations: Observations,
        measured: MeasuredLoops,
        pragmas: LoopPragmas,
        device: Device,
        call_rate: float | None,
        models: Models | None,
    ) -> None:
        self._unit, self._document, self._stated = unit, document, stated
        self._device, self._models, self._pragmas = device, models, pragmas
        self._observations, self._measured, self._call_rate = observations, measured, call_rate
        self._callers = Callers(unit, document, stated.at)
        self.ports = ExistingPorts(unit, models)
        self.figures: dict[tuple[Location, str], Figures] = {}
        """By a loop's header and source: one macro can make several loops."""

    def loops(self, lines: tuple[int, int] | None) -> Iterator[Loop]:
        definitions = defaultdict(list)
        for definition in self._unit.definitions:
            definitions[definition.start].append(definition)
        for outline, start in self._unit.placed:
            if outline.has_loops and (lines is None or self._is_on(lines, start, len(outline.text))):
                own = [one for one in definitions[start] if one.loops]
                found = {site: loop for definition in own for site, loop in self._of_function(definition)}
                for site in outline.loops:
                    reason = _NOT_PARSED if outline.root.has_error else _NOT_REACHED
                    yield found.get(site) or self._stray_loop(Placed(outline, start), site, reason)

    def _stray_loop(self, placed: Placed, site: LoopSite, reason: Remark) -> Loop:
        loop = self._loop(placed.start, placed.outline.text, "", site, Judgement(doubts=[reason]))
        sightings = self._observations.sightings(placed, site.span)
        return replace(loop, profile=sightings[0].profile()) if sightings else loop

    def _is_on(self, lines: tuple[int, int], start: int, length: int) -> bool:
        location = self._unit.locate(start, (0, length))
        return location.line <= lines[1] and lines[0] <= location.end_line

    def _of_function(self, definition: Definition) -> Iterator[tuple[LoopSite, Loop]]:
        studied = None if definition.is_unclosed else self._document.study(self._unit, definition)
        profile = None
        if self._observations.comparisons and not definition.runs_on_gpu:
            profile = FunctionProfile(self._unit, definition, self._observations, self._device)
            if studied and studied.facts and profile.has_counts:
                rates = profile.branch_rates(studied.facts)
                studied = self._document.study_as_run(self._unit, definition, rates)
        facts = studied.facts if studied else None
        runs = {
            run.node.span: run for nest in (facts.nests if facts else ()) for run in nest.nest() if run.is_own
        }
        judgements = {span: facts.judgement(run) for span, run in runs.items()} if facts else {}
        refuted = self._apply_call_sites(definition, judgements)
        overruled = {
            **self._behind_unknown_conditions(definition, judgements),
            **{span: judgements[span] for span in refuted},
        }
        missing = Judgement(doubts=[_why_not_judged(definition, studied)])
        judgements = {**{site.span: missing for site in definition.loops}, **judgements, **overruled}
        overturned = profile.overturn(judgements, runs, facts) if profile else {}
        # Its assumption was seen to fail, so a port's own check would never let a kernel run.
        barred = frozenset(runs[span] for span in overturned if judgements[span].is_safe)
        judgements.update(overturned)
        overruled.update({span: one for span, one in overturned.items() if span in runs})
        priced, measured = {}, None
        if located := self._measured.in_function(definition):
            measured = FunctionMeasurements(located, self._device, partial(self._stated.at, definition))
        if studied and facts and not definition.runs_on_gpu:
            usable = measured.usable if measured else {}
            priced = self._figures(definition, studied, runs, overruled, barred, profile, usable)
        ports = self.ports.in_function(definition)
        for site in definition.loops:
            loop = self._loop(definition.start, definition.text, definition.name, site, judgements[site.span])
            if profile and site.span in overturned:
                loop = replace(loop, reasons=profile.conflicts[site.span])
            elif context := refuted.get(site.span):
                call = self._unit.locate(context.caller.start, context.call)
                reason = loop.reasons[0]
                message = f"as called on line {call.line}, {reason.message}"
                loop = replace(loop, reasons=(Note(reason.code, message, (*reason.locations, call)),))
            # A loop that was not understood may keep its threads apart in ways that a run does not show.
            if loop.verdict == "dependent" and (site.span not in overturned or runs.get(site.span) in barred):
                loop = replace(loop, warnings=self._race_warnings(definition, site, loop))
            if definition.runs_on_gpu:
                loop = replace(loop, in_kernel=True)
            if site.span in ports:
                loop = replace(loop, port=ports[site.span])
            if site.span in priced:
                loop = self._with_figures(loop, site, priced[site.span], definition)
            if profile:
                loop = profile.added_to(loop, site, runs.get(site.span), facts, priced.get(site.span))
            if measured:
                used = priced[site.span].measurement if site.span in priced else None
                found = measured.of_loop(site.span, used, partial(self._line_of, definition), self._call_rate)
                loop = replace(loop, measurements=found)
            yield site, loop

    def _line_of(self, definition: Definition, span: Span) -> int:
        return self._unit.locate(definition.start, span).line

    def _behind_unknown_conditions(
        self, definition: Definition, judgements: dict[Span, Judgement]
    ) -> dict[Span, Judgement]:
        """The loops from which an `#if` may have dropped code."""
        found = {}
        for at, macro in self._unit.expanded.undecided:
            message = (
                f"an #if in it tests {macro}, which is not known here; give it with -D, or its header with -I"
            )
            for span, judgement in judgements.items():
                if judgement.is_safe and span[0] < at - definition.start < span[1]:
                    found[span] = Judgement(doubts=[Remark("missing-header", message)])
        return found

    def _apply_call_sites(
        self, definition: Definition, judgements: dict[Span, Judgement]
    ) -> dict[Span, InContext]:
        """Replaces the judgements whose assumptions a call refutes or proves. Returns the refuting calls."""
        assuming = {span: one for span, one in judgements.items() if one.is_safe}
        could_be_refuted = definition.text.count("*", *definition.head) > 1 or any(
            one.assumptions for one in assuming.values()
        )
        if not assuming or not could_be_refuted or not self._callers.calls_to(definition):
            return {}
        for span in self._callers.proved_apart(definition, assuming):
            kept = [remark for remark in assuming[span].assumptions if remark.code != "no-overlap"]
            judgements[span] = replace(assuming[span], assumptions=kept)
        refuted = self._callers.refutations(definition, assuming)
        judgements.update({span: context.judgement for span, context in refuted.items()})
        return refuted

    def _figures(
        self,
        definition: Definition,
        studied: Studied,
        runs: dict[Span, LoopRun],
        overruled: dict[Span, Judgement],
        barred: frozenset[LoopRun],
        profile: FunctionProfile | None,
        measured: Mapping[Roots, Measurement],
    ) -> dict[Span, Figures]:
        unit, flags, offloading = self._unit, self._unit.flags, studied.offloading
        assert offloading is not None
        passed = self._callers.sizes(definition) if offloading.wants_sizes else {}
        small = {name for name, size in passed.items() if offloading.is_small_extent(name, size.value)}
        if small:
            # One call with a tiny size, as in a test, says nothing of the calls whose sizes are open.
            doubtful = small & self._callers.left_open(definition)
            passed = {name: size for name, size in passed.items() if name not in doubtful}
        observed = profile.nests(offloading.facts) if profile else {}
        known = {
            nest: Known(passed, observed.get(nest), self._stated.at(definition, nest.node.span[0]))
            for nest in offloading.facts.nests
        }
        priced = (run for nest in offloading.facts.nests for run in nest.nest() if flags.openmp is not False)
        pragmas = {run: self._pragmas.of(run, definition) for run in priced}
        baseline = Baseline(
            flags.optimisation or "-O2",
            flags.fast_math,
            frozenset(run for run, listed in pragmas.items() if openmp.shares_work(listed)),
            frozenset(run for run, listed in pragmas.items() if openmp.asks_for_simd(listed)),
        )
        text = unit.written(definition.start, definition.span)
        key = (
            known,
            baseline,
            self._device,
            self._models,
            text,
            overruled,
            barred,
            profile is None,
            measured,
        )
        if studied.described[0] != key:
            if overruled:
                offloading = offloading.overruled(
                    {runs[span]: judgement for span, judgement in overruled.items()}, barred
                )

            def written(span: Span) -> str:
                return unit.written(definition.start, span)

            pricing = Pricing(
                offloading,
                known,
                self._device,
                baseline,
                written,
                definition.span,
                self._models,
                bool(profile),
            )
            found = pricing.figures()
            Overruler(pricing, found, runs).apply(measured)
            studied.described = key, found
        return studied.described[1]

    def _loop(self, start: int, text: str, function: str, site: LoopSite, judgement: Judgement) -> Loop:
        locate = self._unit.locate
        header, whole = locate(start, (site.span[0], site.header_end)), locate(start, site.span)

        def notes(remarks: list[Remark]) -> tuple[Note, ...]:
            return tuple(
                Note(code, message, tuple(locate(start, span) for span in spans) or (header,))
                for code, message, spans, _ in remarks
            )

        return Loop(
            line=header.line,
            column=header.column,
            end_line=whole.end_line,
            end_column=whole.end_column,
            function=function,
            depth=site.depth,
            verdict=judgement.verdict,
            header=header,
            assumptions=notes(judgement.assumptions) if judgement.is_safe else (),
            reasons=notes(judgement.reasons),
            reductions=tuple(judgement.reduced) if judgement.is_safe else (),
            source=text[slice(*site.span)],
        )

    def _race_warnings(self, definition: Definition, site: LoopSite, loop: Loop) -> tuple[Note, ...]:
        def within(span: Span) -> list[str]:
            return [
                text for at, text in self._unit.expanded.pragmas if span[0] < at - definition.start < span[1]
            ]

        own = self._unit.pragmas_before(definition.start + site.span[0])
        warning = (
            openmp.race_warning(loop.reasons[0], own, within(definition.span), within(site.span))
            if own
            else None
        )
        return (warning,) if warning else ()

    def _with_figures(self, loop: Loop, site: LoopSite, one: Figures, definition: Definition) -> Loop:
        self.figures[loop.header, loop.source] = one
        estimate, reasons = one.estimate, loop.reasons
        lines = tuple(self._line_of(definition, span) for span in one.priced)
        if estimate and site.span not in one.priced:
            estimate = replace(estimate, inner_line=lines[0])
        if estimate and len(lines) > 1:
            estimate = replace(estimate, region=lines)
        if not one.fits_memory:
            message = (
                f"its data do not fit in the {self._device.mem_gib:g} GiB of the {self._device.short_name}"
            )
            reasons = (*reasons, Note("device-memory", message, (loop.header,)))
        return replace(
            loop,
            tiny=one.tiny,
            candidate=one.candidate,
            cnn=one.cnn,
            dynamic=one.dynamic,
            effort=one.effort,
            estimate=estimate,
            reasons=reasons,
        )
