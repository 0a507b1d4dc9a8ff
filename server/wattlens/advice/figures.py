"""The estimates, CNN class and effort of one function's loops."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import NamedTuple

from wattlens.analysis.counts import count_name
from wattlens.analysis.trace import LoopRun
from wattlens.estimate.cpu import Baseline
from wattlens.estimate.device import Device
from wattlens.estimate.observed import Fit, ObservedNest, fit
from wattlens.estimate.offloading import Chooser, Offer, Offloading, doubted
from wattlens.estimate.whole_program import Remainder, remainder
from wattlens.findings import Cnn, Effort, Estimate, Profile, Size
from wattlens.ir import nodes as ir
from wattlens.ir.constants import constant_value
from wattlens.ir.nodes import Span


@dataclass
class Figures:
    """For one loop. Other loops are named by their spans, since lines move."""

    tiny: bool = False
    candidate: bool = False
    fits_memory: bool = True
    estimate: Estimate | None = None
    cnn: Cnn | None = None
    effort: Effort | None = None
    priced: list[Span] = field(default_factory=list)
    remainder: Remainder | None = None
    profile: tuple[object, Profile] | None = None
    """The last one that was worked out with these figures, and what else it rests on."""


class Known(NamedTuple):
    """What is known of one nest's sizes, the weakest first."""

    passed: Mapping[str, Size]
    observed: ObservedNest | None
    stated: Mapping[str, Size]


def figures(
    offloading: Offloading,
    known: Mapping[LoopRun, Known],
    device: Device,
    baseline: Baseline,
    written: Callable[[Span], str],
    function_span: Span,
    use_models: bool,
    is_profiled: bool,
) -> dict[Span, Figures]:
    """`written` gives a span's text as the user wrote it."""
    work = offloading.facts.work
    fits = {nest: fit(nest, work, one.observed) for nest, one in known.items() if one.observed}
    overruled = {nest for nest, one in fits.items() if one.is_overruled_by(known[nest].stated, work)}
    chooser, trips = _chooser(offloading, known, fits, device, baseline)
    # The whole program's gain is about the run that was seen, whatever sizes the user asks about.
    unstated = {nest: one._replace(stated={}) if nest in overruled else one for nest, one in known.items()}
    as_run = _chooser(offloading, unstated, fits, device, baseline)[0] if overruled else chooser
    offers = chooser.offers()
    found = {}
    for nest in offloading.facts.nests:
        is_tiny = chooser.is_tiny(nest)
        for loop in (run for run in nest.nest() if run.is_own):
            one = found[loop.node.span] = Figures(tiny=is_tiny)
            offer = offers.get(loop)
            if use_models and (offer or loop is nest):
                one.cnn = _cnn(loop.function.text[slice(*loop.node.span)], device.id)
            if not offer:
                continue
            roots = offer.plan.roots
            is_as_run = all(root.outermost in fits and root.outermost not in overruled for root in roots)
            _add_offer(one, offer, written, trips, is_as_run)
            if is_profiled:
                seen = fits.get(roots[0].outermost) or Fit(0, ())
                one.remainder = remainder(seen.shapes, seen.entries, partial(as_run.price_at, roots))
            if use_models:
                one.effort = predicted_effort(tuple(map(written, one.priced)), written(function_span))
    _doubt_where_the_cnn_disagrees(found)
    return found


def _chooser(
    offloading: Offloading,
    known: Mapping[LoopRun, Known],
    fits: Mapping[LoopRun, Fit],
    device: Device,
    baseline: Baseline,
) -> tuple[Chooser, dict[LoopRun, float]]:
    """With the counts that come straight from a run."""
    given, trips = {}, {}
    for nest, (passed, _, stated) in known.items():
        seen = fits.get(nest) or Fit(0, ())
        given[nest] = {
            **passed,
            **{name: Size(value, "profile") for name, value in seen.sizes.items()},
            **stated,
        }
        trips.update(seen.trips_left_by(stated, offloading.facts.work))
    return Chooser(offloading.with_trips(trips), given, device, baseline), trips


def _add_offer(
    one: Figures,
    offer: Offer,
    written: Callable[[Span], str],
    trips: Mapping[LoopRun, float],
    is_as_run: bool,
) -> None:
    loops = [loop for root in offer.plan.roots for loop in root.nest()]
    counted = [loop for loop in loops if loop.is_own and loop not in trips]
    sizes = {**_constants(counted, written), **offer.estimate.sizes}
    for loop in (loop for loop in loops if trips.get(loop, 0) >= 1):
        sizes.setdefault(count_name(loop), Size(round(trips[loop]), "profile"))
    one.estimate = replace(offer.estimate, sizes=sizes, evidence="profiled" if is_as_run else "estimated")
    one.candidate, one.fits_memory = offer.is_candidate, offer.fits_memory
    one.tiny &= not offer.is_candidate
    one.priced = [root.node.span for root in offer.plan.roots]


def _doubt_where_the_cnn_disagrees(found: dict[Span, Figures]) -> None:
    """Loops that share an estimate keep sharing it, so the first of them speaks for all.

    The CNN sees no sizes, so it cannot cast doubt on an estimate at the real ones.
    """
    for one in found.values():
        speaker = found[one.priced[0]] if one.priced else one
        cnn = speaker.cnn or one.cnn
        if (
            one.estimate
            and cnn
            and one.estimate.evidence != "profiled"
            and not one.estimate.suggest_profile
            and not one.tiny
            and (cnn.p_high >= 0.5) != (one.estimate.gain_class == "high")
        ):
            one.estimate = doubted(one.estimate)


def _constants(loops: list[LoopRun], written: Callable[[Span], str]) -> dict[str, Size]:
    """The named constants in the loops' tests."""
    sizes = {}
    for loop in loops:
        pending: list[ir.Node | None] = [loop.node.condition]
        while pending:
            node = pending.pop()
            value = constant_value(node) if isinstance(node, ir.Expr) else None
            if node and value is not None and (name := written(node.span)).isidentifier():
                sizes[name] = Size(value, "constant")
            elif node:
                pending += ir.children(node)
        sizes.update({name: Size(value, "constant") for name, value in loop.constants.items()})
    return sizes


@lru_cache(maxsize=2048)
def _cnn(source: str, device_id: str) -> Cnn | None:
    # Imported here, so that a file without loops never pays for onnxruntime.
    from wattlens.estimate.cnn import predict_high

    p_high = predict_high(source, device_id)
    return None if p_high is None else Cnn(p_high)


@lru_cache(maxsize=2048)
def predicted_effort(nests: tuple[str, ...], function_text: str) -> Effort:
    from wattlens.estimate.effort import predict_effort

    return predict_effort(nests, function_text)
