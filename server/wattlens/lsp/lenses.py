"""One lens for each nest: its best candidate, or why it has none."""

from collections.abc import Sequence

from lsprotocol import types

from wattlens.findings import Estimate, Loop
from wattlens.lsp import summary
from wattlens.lsp.document import Snapshot
from wattlens.lsp.markup import plain_label
from wattlens.lsp.messages import DeviceLabel
from wattlens.lsp.nests import is_quiet, is_safe, nests
from wattlens.report import phrases

SHOW_DETAILS = "wattlens.showDetails"

_LONGEST_REASON = 110
_GAIN_WORTH_NAMING = 1.1


def code_lenses(snapshot: Snapshot) -> list[types.CodeLens]:
    device = snapshot.outcome.device
    if device is None:
        return []
    loud = [nest for nest in nests(snapshot.loops) if not is_quiet(nest[0])]
    return [_lens(snapshot, *_describe(nest, device)) for nest in loud]


def _lens(snapshot: Snapshot, loop: Loop, title: str) -> types.CodeLens:
    start = snapshot.text.range(loop.header).start
    command = types.Command(
        title=plain_label(title), command=SHOW_DETAILS, arguments=[snapshot.uri, start.line, start.character]
    )
    return types.CodeLens(types.Range(start, start), command)


def _describe(nest: Sequence[Loop], device: DeviceLabel) -> tuple[Loop, str]:
    """The loop that carries the lens, and the title."""
    candidates = [(loop, loop.estimate) for loop in nest if loop.candidate and loop.estimate]
    if candidates:
        best, estimate = max(candidates, key=lambda pair: pair[1].cpu_j - pair[1].gpu_j)
        others = [loop.line for loop, _ in candidates if loop.line not in (best.line, *estimate.region)]
        also = f" · also offload {phrases.line_numbers(others)}" if others else ""
        return best, f"⚡ {summary.offload(best, estimate, device)}{also}"
    outer = nest[0]
    if outer.estimate and is_safe(outer):
        return outer, _does_not_pay(outer, outer.estimate, device)
    inside = " · offloading its inner loops does not pay" if outer.estimate else ""
    return outer, _obstacle(outer) + inside


def _does_not_pay(loop: Loop, estimate: Estimate, device: DeviceLabel) -> str:
    verdict = phrases.verdict(loop)
    lead = f"{verdict[0].upper()}{verdict[1:]}, but"
    # Such as data that do not fit in the device's memory, whatever the gain would be.
    if obstacle := next((note for note in loop.reasons if note.code != "reduction"), None):
        return f"{lead} {obstacle.message} · {summary.evidence(estimate)}"
    parts = [f"{lead} not worth offloading: {summary.gain(estimate, device)}"]
    if estimate.break_even:
        parts.append(phrases.break_even(estimate.break_even))
    if estimate.resident_energy_gain > _GAIN_WORTH_NAMING:
        parts.append(summary.resident_gain(estimate))
    return " · ".join([*parts, summary.evidence(estimate)])


def _obstacle(loop: Loop) -> str:
    verdict = summary.OBSTACLES.get(loop.verdict, "Parallel")
    if not loop.reasons:
        return verdict
    reason = loop.reasons[0].message
    if len(reason) > _LONGEST_REASON:
        reason = reason[:_LONGEST_REASON].rsplit(" ", 1)[0] + "…"
    return f"{verdict}: {reason}"
