"""The estimates, CNN class and effort of one function's loops."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

from wattlens.advice.cascade import cnn_opinion, with_cnn
from wattlens.advice.learned_figures import Learner
from wattlens.advice.named_constants import named_constants
from wattlens.analysis.counts import count_name
from wattlens.analysis.trace import LoopRun
from wattlens.estimate.cpu import Baseline
from wattlens.estimate.device import Device
from wattlens.estimate.effort import predict_effort
from wattlens.estimate.models import Models
from wattlens.estimate.observed import Fit, ObservedNest, fit
from wattlens.estimate.offloading import Chooser, Offer, Offloading
from wattlens.estimate.pricing import Price
from wattlens.estimate.whole_program import Remainder, remainder
from wattlens.findings import Cnn, Dynamic, Effort, Estimate, Profile, Size
from wattlens.ir.nodes import Span
from wattlens.measurements import Measurement


@dataclass
class Figures:
    """For one loop. Other loops are named by their spans, since lines move."""

    tiny: bool = False
    candidate: bool = False
    fits_memory: bool = True
    estimate: Estimate | None = None
    cnn: Cnn | None = None
    dynamic: Dynamic | None = None
    effort: Effort | None = None
    priced: list[Span] = field(default_factory=list)
    remainder: Remainder | None = None
    measurement: Measurement | None = None
    """The one that the estimate rests on."""
    modelled: Estimate | None = None
    """What the cost model makes of the measured sizes."""
    profile: tuple[object, Profile] | None = None
    """The last one that was worked out with these figures, and what else it rests on."""
    origin: tuple[Pricing, Offer] | None = None
    """For asking what other sizes or another device would make of the same loops."""


class Known(NamedTuple):
    """What is known of one nest's sizes, the weakest first."""

    passed: Mapping[str, Size]
    observed: ObservedNest | None
    stated: Mapping[str, Size]


class Pricing:
    """Of one function. `written` gives a span's text as the user wrote it."""

    def __init__(
        self,
        offloading: Offloading,
        known: Mapping[LoopRun, Known],
        device: Device,
        baseline: Baseline,
        written: Callable[[Span], str],
        function_span: Span,
        models: Models | None,
        is_profiled: bool,
    ) -> None:
        self.device, self._cnn_device = models.classing(device) if models else device, device
        self._offloading, self._known, self._baseline = offloading, known, baseline
        self._written, self._function_span = written, function_span
        self._models, self._is_profiled = models, is_profiled
        work = offloading.facts.work
        self._fits = {nest: fit(nest, work, one.observed) for nest, one in known.items() if one.observed}
        self._overruled = {
            nest for nest, one in self._fits.items() if one.is_overruled_by(known[nest].stated, work)
        }
        self._chooser, self._trips = _chooser(offloading, known, self._fits, self.device, baseline)
        self._runs = {nest: (one.observed, self._fits[nest]) for nest, one in known.items() if one.observed}
        as_priced = {nest: run for nest, run in self._runs.items() if nest not in self._overruled}
        self._learner = Learner(models.gain, as_priced) if models and models.gain else None

    def figures(self) -> dict[Span, Figures]:
        modelled, found = self._chooser.offers(), {}
        offers = self._learner.offers(modelled) if self._learner else modelled
        for nest in self._offloading.facts.nests:
            is_tiny = self._chooser.is_tiny(nest)
            for loop in (run for run in nest.nest() if run.is_own):
                one = found[loop.node.span] = Figures(tiny=is_tiny)
                offer = offers.get(loop)
                if self._models and (offer or loop is nest):
                    source = loop.function.text[slice(*loop.node.span)]
                    one.cnn = cnn_opinion(source, self._cnn_device, self._models.cnn)
                if offer:
                    self._fill(one, offer, self._trips)
                    one.dynamic = self._opinion(modelled.get(loop) or modelled[nest])
        for loop, offer in offers.items():
            self._consult_cnn(found[loop.node.span], found[offer.plan.roots[0].node.span], loop)
        return found

    def supposing(self, sizes: Mapping[str, Size], device: Device, models: Models | None) -> Pricing:
        """The same function at other sizes, or on another device."""
        known = {nest: one._replace(stated={**one.stated, **sizes}) for nest, one in self._known.items()}
        return Pricing(
            self._offloading, known, device, self._baseline, self._written, self._function_span, models, False
        )

    def alone(self, loop: LoopRun, cnn: Cnn | None) -> Figures | None:
        return self.together((loop,), cnn)

    def together(self, roots: tuple[LoopRun, ...], cnn: Cnn | None) -> Figures | None:
        """By the models in use, as if nothing else in their nests could move."""
        if (offer := self._chooser.offer_for(roots)) is None:
            return None
        one = Figures(cnn=cnn, dynamic=self._opinion(offer))
        self._fill(one, self._learner.offer(offer) if self._learner else offer, self._trips)
        self._consult_cnn(one, one, roots[0])
        return one

    def _opinion(self, modelled: Offer) -> Dynamic | None:
        return self._learner.opinion(modelled) if self._learner else None

    def _consult_cnn(self, one: Figures, speaker: Figures, loop: LoopRun) -> None:
        """Loops that share an estimate keep sharing it, so the first of them speaks for all."""
        if self._models and one.estimate and not one.tiny:
            one.estimate = with_cnn(one.estimate, speaker.cnn or one.cnn, loop.outermost in self._fits)

    def of_loops(
        self,
        roots: tuple[LoopRun, ...],
        sizes: Mapping[str, Size] | None = None,
        device: Device | None = None,
    ) -> Figures | None:
        """By the cost model, perhaps at other sizes or on another device. None if they cannot be offloaded."""
        known = {
            nest: one._replace(stated={**one.stated, **(sizes or {})}) for nest, one in self._known.items()
        }
        chooser, trips = _chooser(self._offloading, known, self._fits, device or self.device, self._baseline)
        if (offer := chooser.offer_for(roots)) is None:
            return None
        one = Figures()
        self._fill(one, offer, trips)
        return one

    def remainder(
        self, roots: tuple[LoopRun, ...], correct: Callable[[Price], Price] = lambda price: price
    ) -> Remainder | None:
        def price_at(sizes: Mapping[str, int]) -> Price | None:
            price = self._as_run.price_at(roots, sizes)
            return correct(price) if price else None

        seen = self._fits.get(roots[0].outermost) or Fit(0, ())
        return remainder(seen.shapes, seen.entries, price_at) if self._is_profiled else None

    @cached_property
    def _as_run(self) -> Chooser:
        """The whole program's gain is about the run that was seen, whatever sizes the user asks about."""
        if not self._overruled:
            return self._chooser
        unstated = {
            nest: one._replace(stated={}) if nest in self._overruled else one
            for nest, one in self._known.items()
        }
        return _chooser(self._offloading, unstated, self._fits, self.device, self._baseline)[0]

    def _fill(self, one: Figures, offer: Offer, trips: Mapping[LoopRun, float]) -> None:
        nests, written = {root.outermost for root in offer.plan.roots}, self._written
        _add_offer(one, offer, written, trips, nests <= self._fits.keys() - self._overruled)
        one.origin = self, offer
        one.remainder = self._remainder_of(offer) if self._is_profiled else None
        if self._models:
            texts = tuple(map(written, one.priced))
            one.effort = predicted_effort(texts, written(self._function_span), self._models.effort)

    def _remainder_of(self, offer: Offer) -> Remainder | None:
        """Each shape's price is corrected by as much as a learned model corrects the heaviest's."""
        roots, shown = offer.plan.roots, offer.estimate
        is_taught = self._learner is not None and (shown.learned or shown.not_learned)
        if self._learner and is_taught and self._overruled and (as_run := self._as_run.offer_for(roots)):
            offer = replace(self._learner, runs=self._runs).offer(as_run)
        if offer.estimate.learned is None:
            return self.remainder(roots)
        factor = offer.estimate.energy_gain.value / offer.estimate.learned.cost_model_energy_gain
        return self.remainder(roots, lambda price: price.with_gains_scaled(factor, factor))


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
    sizes = {**named_constants(counted, written), **offer.estimate.sizes}
    for loop in (loop for loop in loops if trips.get(loop, 0) >= 1):
        sizes.setdefault(count_name(loop), Size(round(trips[loop]), "profile"))
    one.estimate = replace(
        offer.estimate, sizes=sizes, evidence="profiled" if is_as_run else offer.estimate.evidence
    )
    one.candidate, one.fits_memory = offer.is_candidate, offer.fits_memory
    one.tiny &= not offer.is_candidate
    one.priced = [root.node.span for root in offer.plan.roots]


predicted_effort = lru_cache(maxsize=2048)(predict_effort)
