"""The breakdown shown on a loop's header, or on a kernel's name."""

from collections.abc import Iterator
from pathlib import Path

from lsprotocol import types

from wattlens.findings import Estimate, ExistingPort, Loop
from wattlens.lsp.document import Snapshot
from wattlens.lsp.hover_parts import HoverParts
from wattlens.lsp.kernel_hover import kernel_blocks
from wattlens.lsp.markup import PlainText
from wattlens.lsp.measurement_hover import measurement_blocks
from wattlens.lsp.profile_hover import profile_blocks
from wattlens.port.result import BACKEND_NAMES
from wattlens.report import measurement_phrases, model_phrases, phrases, summary
from wattlens.report.device_label import DeviceLabel


def hover(snapshot: Snapshot, position: types.Position, markup: PlainText) -> types.Hover | None:
    device = snapshot.outcome.device
    for loop in snapshot.loops:
        header = snapshot.text.range(loop.header)
        if device and header.start <= position <= header.end:
            text = "\n\n".join(_Page(snapshot, loop, device, markup).blocks())
            return types.Hover(types.MarkupContent(markup.kind, text), header)
    for kernel in snapshot.kernels:
        name = snapshot.text.range(kernel.header)
        if device and name.start <= position <= name.end:
            text = "\n\n".join(kernel_blocks(kernel, device, markup, HoverParts(snapshot, markup)))
            return types.Hover(types.MarkupContent(markup.kind, text), name)
    return None


class _Page:
    def __init__(self, snapshot: Snapshot, loop: Loop, device: DeviceLabel, markup: PlainText) -> None:
        self._parts = HoverParts(snapshot, markup)
        self._loop = loop
        self._estimate = None if loop.outputs_differ else loop.estimate
        self._device = device
        self._markup = markup

    def blocks(self) -> Iterator[str]:
        loop, markup = self._loop, self._markup
        place = " (on the GPU already)" if loop.in_kernel else ""
        yield markup.strong(f"wattlens: {phrases.verdict(loop)}{place}")
        if loop.silenced:
            yield (
                markup.text(f"This loop is {phrases.silence(loop.silenced)}")
                + f" ({self._parts.link(loop.silenced.comment)})."
            )
        if notes := [*loop.reasons, *loop.warnings]:
            yield self._parts.notes(notes)
        if loop.port:
            yield from self._port(loop.port)
        if loop.tuned and not loop.tuned.stale:
            others = " Other figures are against the original." * bool(loop.tuned.gpu_energy_gain)
            yield markup.text(phrases.tuning(loop.tuned) + others)
        if estimate := self._estimate:
            yield self._headline(estimate)
            yield markup.text(model_phrases.source(estimate))
        yield from measurement_blocks(loop.measurements, self._device, markup)
        if loop.profile:
            yield from profile_blocks(loop, loop.profile, markup, self._parts.note)
        if estimate and not estimate.is_timed:
            yield self._table(estimate)
        if facts := list(self._facts()):
            yield markup.items(facts)
        if loop.assumptions:
            yield markup.strong("Assuming that")
            yield self._parts.notes(loop.assumptions)

    def _port(self, port: ExistingPort) -> Iterator[str]:
        markup, path = self._markup, Path(port.path)
        if port.counted is None:
            yield markup.text(f"{summary.ported(port)}.")
            return
        lead = markup.strong(f"Ported to {BACKEND_NAMES[port.backend]}")
        together = (
            f", for {phrases.line_numbers(port.loop_lines)} together" if len(port.loop_lines) > 1 else ""
        )
        yield f"{lead} in {markup.link(path.name, path.as_uri())}{together}"
        rows = [
            ("Size of the port", "Code", "Halstead effort, against the loop's"),
            ("Counted", phrases.counted_lines(port.counted.lines), phrases.effort_ratio(port.counted)),
        ]
        if effort := port.predicted:
            label = "Predicted" if port.backend == "cuda" else "Predicted for CUDA"
            rows.append((label, phrases.lines_to_write(effort), phrases.effort_ratio(effort)))
        yield markup.table([[markup.text(cell) for cell in row] for row in rows])

    def _headline(self, estimate: Estimate) -> str:
        label = "Offload" if self._loop.candidate else "If offloaded"
        factor = measurement_phrases.factor if estimate.is_timed else phrases.factor_with_span
        basis = f"Both {estimate.evidence}"
        if estimate.evidence == "profiled":
            basis = f"Both {'calibrated, and' if estimate.calibrated else 'estimated'} at the profiled sizes"
        elif estimate.time_evidence:
            basis = "The time is measured; the energy is estimated, since no sensor was read"
        rest = f"Speed-up {factor(estimate.speedup)}. {basis}."
        gain = f"{label}: {summary.gain(estimate, self._device)}."
        return f"{self._markup.strong(gain)} {self._markup.text(rest)}"

    def _table(self, estimate: Estimate) -> str:
        ms, mj = phrases.milliseconds, phrases.millijoules
        gpu_s = estimate.kernel_s + estimate.launch_s + estimate.transfer_s + estimate.host_s
        title = "Per call, by the cost model" if self._loop.measurements else "Per call"
        if model_phrases.is_corrected(estimate):
            title = "Per call, with the GPU's side scaled to the learned gain"
        rows = [
            (title, "Time", "Energy"),
            (f"CPU baseline: {estimate.baseline}", ms(estimate.cpu_s), mj(estimate.cpu_j)),
            ("GPU, in all", ms(gpu_s), mj(estimate.gpu_j)),
            (f"· kernels (threads: {estimate.threads:,})", ms(estimate.kernel_s), ""),
            (f"· launches ({estimate.launches:,})", ms(estimate.launch_s), ""),
            (f"· copies ({phrases.data_size(estimate.transfer_bytes)})", ms(estimate.transfer_s), ""),
        ]
        if estimate.host_s:
            rows.append(("· work left on the CPU", ms(estimate.host_s), ""))
        rows += [
            ("CPU, one core", ms(estimate.cpu_one_core_s), ""),
            ("CPU, all cores", ms(estimate.cpu_all_cores_s), ""),
        ]
        return self._markup.table([[self._markup.text(cell) for cell in row] for row in rows])

    def _facts(self) -> Iterator[str]:
        loop, text = self._loop, self._markup.text
        if estimate := self._estimate:
            yield text(f"Gain class: {estimate.gain_class}. Bound by {phrases.BOUNDS[estimate.bound_by]}.")
            yield text(f"{self._device.name} in power mode {estimate.power_mode}, idle power included.")
            if estimate.calibrated and not estimate.is_timed:
                yield text(phrases.calibration(estimate))
            if estimate.learned:
                yield text(model_phrases.held_out(estimate, estimate.learned))
            if estimate.break_even:
                yield text(f"Break-even: {phrases.break_even(estimate.break_even)}.")
            yield text(f"Without copies: {summary.resident_gain(estimate)}.")
            if estimate.sizes:
                yield self._parts.sizes(estimate.sizes, "loop")
            yield from map(text, self._advice(estimate))
        if (effort := loop.effort) and not loop.port:
            yield text(
                f"Effort: {phrases.lines_to_write(effort)} of CUDA to write, with "
                f"{phrases.effort_ratio(effort)} the loop's Halstead effort."
            )
        if loop.cnn:
            yield text(model_phrases.cnn(loop.cnn))
        if loop.dynamic and self._estimate and self._estimate.source != "cascade":
            yield text(model_phrases.second_opinion(loop.dynamic, self._estimate))

    def _advice(self, estimate: Estimate) -> Iterator[str]:
        profile = self._loop.profile
        if estimate.suggest_profile:
            yield "The range is wide: a trip count is guessed, or the CNN disagrees. Profile first."
        elif estimate.profile_advice == "not-needed":
            unless = ", except to find the real sizes" * estimate.has_assumed_sizes
            yield f"The CNN agrees that the gain is high, so no profile is needed{unless}."
        elif estimate.profile_advice and (profile is None or profile.stale):
            yield "A profile is suggested: the source alone settles only a high gain that the CNN agrees on."
