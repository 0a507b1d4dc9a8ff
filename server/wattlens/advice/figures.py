"""The estimates, CNN class and effort of one function's loops."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache

from wattlens.analysis.trace import LoopRun
from wattlens.estimate.cpu import Baseline
from wattlens.estimate.device import Device
from wattlens.estimate.offloading import Chooser, Offer, Offloading, doubted
from wattlens.findings import Cnn, Effort, Estimate, Size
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


def figures(
    offloading: Offloading,
    given: Mapping[LoopRun, Mapping[str, Size]],
    device: Device,
    baseline: Baseline,
    written: Callable[[Span], str],
    function_span: Span,
    use_models: bool,
) -> dict[Span, Figures]:
    """`written` gives a span's text as the user wrote it."""
    chooser = Chooser(offloading, given, device, baseline)
    offers = chooser.offers()
    found = {}
    for nest in offloading.facts.nests:
        is_tiny = chooser.is_tiny(nest)
        for loop in (run for run in nest.nest() if run.is_own):
            one = found[loop.node.span] = Figures(tiny=is_tiny)
            offer = offers.get(loop)
            if use_models and (offer or loop is nest):
                one.cnn = _cnn(loop.function.text[slice(*loop.node.span)], device.id)
            if offer:
                _add_offer(one, offer, written)
                if use_models:
                    one.effort = predicted_effort(tuple(map(written, one.priced)), written(function_span))
    _doubt_where_the_cnn_disagrees(found)
    return found


def _add_offer(one: Figures, offer: Offer, written: Callable[[Span], str]) -> None:
    constants = {name: size for root in offer.plan.roots for name, size in _constants(root, written).items()}
    one.estimate = replace(offer.estimate, sizes={**constants, **offer.estimate.sizes})
    one.candidate, one.fits_memory = offer.is_candidate, offer.fits_memory
    one.tiny &= not offer.is_candidate
    one.priced = [root.node.span for root in offer.plan.roots]


def _doubt_where_the_cnn_disagrees(found: dict[Span, Figures]) -> None:
    """Loops that share an estimate keep sharing it, so the first of them speaks for all."""
    for one in found.values():
        speaker = found[one.priced[0]] if one.priced else one
        cnn = speaker.cnn or one.cnn
        if (
            one.estimate
            and cnn
            and not one.estimate.suggest_profile
            and not one.tiny
            and (cnn.p_high >= 0.5) != (one.estimate.gain_class == "high")
        ):
            one.estimate = doubted(one.estimate)


def _constants(root: LoopRun, written: Callable[[Span], str]) -> dict[str, Size]:
    """The named constants in the loops' tests."""
    sizes = {}
    for loop in (run for run in root.nest() if run.is_own):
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
