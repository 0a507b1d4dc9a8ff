"""One lens for each kernel, and for each nest: its best candidate, or why it has none.

What can be done is offered beside it.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lsprotocol import types

from wattlens.findings import Estimate, Kernel, Location, Loop
from wattlens.lsp.document import Snapshot
from wattlens.lsp.markup import plain_label
from wattlens.lsp.port_offers import port_command
from wattlens.report import phrases, summary
from wattlens.report.device_label import DeviceLabel
from wattlens.report.nests import best_candidate, is_cold, is_quiet, is_safe, nests

SHOW_DETAILS = "wattlens.showDetails"
PROFILE = "wattlens.profile"
MEASURE = "wattlens.measure"
SHOW_TRACE = "wattlens.showTrace"
COMPARE_DEVICES = "wattlens.compareDevices"

_LONGEST_REASON = 110
_GAIN_WORTH_NAMING = 1.1


class Offers(NamedTuple):
    """The commands that the client can carry out."""

    port: bool
    profile: bool
    measure: bool
    compare: bool


def code_lenses(snapshot: Snapshot, offers: Offers) -> list[types.CodeLens]:
    device = snapshot.outcome.device
    if device is None:
        return []
    lenses = [lens for nest in nests(snapshot.loops) for lens in _of_nest(snapshot, nest, device, offers)]
    return lenses + [lens for one in snapshot.kernels for lens in _of_kernel(snapshot, one, device, offers)]


def _of_kernel(
    snapshot: Snapshot, kernel: Kernel, device: DeviceLabel, offers: Offers
) -> Iterator[types.CodeLens]:
    lens = _lens(snapshot, kernel.header, summary.kernel(kernel, device))
    yield lens
    if offers.compare and kernel.kernel_s:
        arguments = [snapshot.uri, kernel.line, kernel.column]
        yield types.CodeLens(
            lens.range, types.Command("Compare devices", COMPARE_DEVICES, arguments=arguments)
        )


def _of_nest(
    snapshot: Snapshot, nest: Sequence[Loop], device: DeviceLabel, offers: Offers
) -> Iterator[types.CodeLens]:
    # Without its silenced candidates, the nest would be said not to pay.
    whole, nest = nest, [loop for loop in nest if not loop.silenced]
    is_settled = any(loop.port or (loop.silenced and loop.candidate) for loop in whole)
    unported = [loop for loop in nest if loop.port is None]
    described = []
    # A loop around a port calls it, and that call is no obstacle worth a lens.
    has_advice = not is_settled or any(loop.candidate for loop in unported)
    if unported and has_advice and not is_quiet(whole[0]):
        loop, title = _describe(unported, device)
        described.append(loop)
        lens = _lens(snapshot, loop.header, summary.with_measurements(title, loop))
        yield lens
        if offers.port and loop.candidate and not (is_cold(loop) or loop.tuned):
            yield types.CodeLens(lens.range, port_command(snapshot, loop, "cuda"))
        if offers.profile and loop.candidate and _wants_profile(loop):
            yield types.CodeLens(lens.range, types.Command("Profile", PROFILE))
        can_be_ported = not loop.tuned and (loop.candidate or bool(loop.estimate and is_safe(loop)))
        yield from _measuring(snapshot, loop, lens, offers, can_be_ported)
    outermost = {
        loop.line: loop for loop in reversed(nest) if loop.port and loop.line in loop.port.loop_lines
    }
    others = [(loop, summary.ported(loop.port)) for loop in reversed(outermost.values()) if loop.port]
    described += outermost.values()
    firsts = (loop for loop in nest if any(one.lines[0] == loop.line for one in loop.measurements))
    others += [(loop, "") for loop in firsts if loop not in described]
    for loop, title in others:
        lens = _lens(snapshot, loop.header, summary.with_measurements(title, loop))
        yield lens
        yield from _measuring(snapshot, loop, lens, offers, bool(loop.port or loop.estimate))


def _wants_profile(loop: Loop) -> bool:
    if loop.profile:
        return loop.profile.stale
    # Where the class is settled, a run is still the way to find the real sizes.
    return (
        not loop.estimate or loop.estimate.profile_advice != "not-needed" or loop.estimate.has_assumed_sizes
    )


def _measuring(
    snapshot: Snapshot, loop: Loop, beside: types.CodeLens, offers: Offers, can_be_ported: bool
) -> Iterator[types.CodeLens]:
    arguments = [snapshot.uri, loop.line, loop.column]
    if offers.measure and can_be_ported and (loop.measurements or not is_cold(loop)):
        yield types.CodeLens(beside.range, types.Command("Profile on Jetson", MEASURE, arguments=arguments))
    if offers.measure and any(one.has_trace for one in loop.measurements):
        yield types.CodeLens(beside.range, types.Command("Power trace", SHOW_TRACE, arguments=arguments))


def _lens(snapshot: Snapshot, header: Location, title: str) -> types.CodeLens:
    start = snapshot.text.range(header).start
    command = types.Command(
        title=plain_label(title), command=SHOW_DETAILS, arguments=[snapshot.uri, start.line, start.character]
    )
    return types.CodeLens(types.Range(start, start), command)


def _describe(nest: Sequence[Loop], device: DeviceLabel) -> tuple[Loop, str]:
    """The loop that carries the lens, and the title."""
    tuned = [loop for loop in nest if loop.tuned]
    if tuned and (best_candidate(nest) or tuned[0]).tuned:
        loop = best_candidate(tuned) or tuned[0]
        return loop, summary.tuned(loop, device)
    if (best := best_candidate(nest)) and (estimate := best.estimate):
        if best.profile and is_cold(best):
            return best, summary.cold(best.profile, estimate, device)
        lines = (loop.line for loop in nest if loop.candidate and not is_cold(loop))
        others = [line for line in lines if line not in (best.line, *estimate.region)]
        also = f" · also offload {phrases.line_numbers(others)}" if others else ""
        return best, f"⚡ {summary.offload(best, estimate, device)}{also}"
    outer = nest[0]
    if outer.estimate and is_safe(outer):
        return outer, " · ".join([_does_not_pay(outer, outer.estimate, device), *summary.share(outer)])
    inside = " · offloading its inner loops does not pay" if outer.estimate else ""
    return outer, " · ".join([_obstacle(outer) + inside, *summary.share(outer)])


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
    # A conflict from a run ends with its second line, which must not be cut off.
    if len(reason) > _LONGEST_REASON and loop.reasons[0].code != "observed-dependence":
        reason = reason[:_LONGEST_REASON].rsplit(" ", 1)[0] + "…"
    return f"{verdict}: {reason}"
