"""The breakdown shown on a kernel's name."""

from collections.abc import Iterator
from dataclasses import replace

from wattlens.findings import Kernel, KernelWork, Launch, Note, Penalty
from wattlens.lsp.hover_parts import HoverParts
from wattlens.lsp.markup import PlainText
from wattlens.report import kernel_phrases, phrases
from wattlens.report.device_label import DeviceLabel
from wattlens.report.quantities import JOULES, SECONDS, WATTS

_MOST_LINKS = 3
_SHAPE_ORIGINS = {"launch": "as launched", "stated": "as stated", "assumed": "assumed"}


def kernel_blocks(kernel: Kernel, device: DeviceLabel, markup: PlainText, parts: HoverParts) -> Iterator[str]:
    yield markup.strong(f"wattlens: GPU kernel {kernel.name}")
    if kernel.launch and kernel.work and kernel.bound_by:
        figures = f"{kernel_phrases.time(kernel)} and {kernel_phrases.energy(kernel)}"
        basis = kernel_phrases.evidence(kernel)
        rest = f"Bound by {phrases.BOUNDS[kernel.bound_by]}. {basis[0].upper()}{basis[1:]}."
        yield f"{markup.strong(f'One launch: {figures} on {device.short_name}.')} {markup.text(rest)}"
    if kernel.reasons:
        yield parts.notes(_with_cost(note, kernel) for note in kernel.reasons)
    if kernel.launch and kernel.work:
        yield markup.table([[markup.text(cell) for cell in row] for row in _rows(kernel)])
        yield markup.items(_facts(kernel, kernel.launch, kernel.work, device, markup, parts))
    if kernel.assumptions:
        yield markup.strong("Assuming that")
        yield parts.notes(kernel.assumptions)


def _with_cost(note: Note, kernel: Kernel) -> Note:
    if not isinstance(note, Penalty):
        return note
    message = f"{note.message}; {kernel_phrases.cost(note, kernel)}"
    return replace(note, message=message, locations=note.locations[:_MOST_LINKS])


def _rows(kernel: Kernel) -> list[tuple[str, str, str]]:
    def row(label: str, seconds: float | None, joules: float | None) -> tuple[str, str, str]:
        return label, SECONDS.text(seconds or 0), "" if joules is None else JOULES.text(joules)

    return [
        ("One launch", "Time", "Energy"),
        row("On the GPU", kernel.kernel_s, kernel.energy_j),
        row("Latency of the launch, besides", kernel.launch_s, None),
        row("The same work on all CPU cores, estimated", kernel.cpu_s, kernel.cpu_j),
    ]


def _facts(
    kernel: Kernel,
    launch: Launch,
    work: KernelWork,
    device: DeviceLabel,
    markup: PlainText,
    parts: HoverParts,
) -> Iterator[str]:
    text = markup.text
    shape = ", ".join(
        filter(
            None,
            [kernel_phrases.launch(launch), _SHAPE_ORIGINS[launch.origin], kernel_phrases.launches(launch)],
        )
    )
    yield text(f"Launch: {shape}") + (f" ({parts.link(launch.location)})." if launch.location else ".")
    yield text(_per_thread(work))
    read, written = (phrases.data_size(round(amount)) for amount in (work.read_bytes, work.written_bytes))
    yield text(f"It reads {read} and writes {written} of global memory. Copies are not included.")
    power = WATTS.text(kernel.power_w or 0)
    yield text(f"{device.name} in power mode {device.power_mode}: ~{power}, idle power included.")
    if kernel.sizes:
        yield parts.sizes(kernel.sizes, "kernel")
    if kernel.fitted:
        yield text(kernel_phrases.fitted(kernel.fitted))
    else:
        command = markup.code(f"wattlens kernels fit FILE:{kernel.line} --time 12ms")
        yield f"One timed launch narrows the range, at other sizes and on related GPUs too: {command}."


def _per_thread(work: KernelWork) -> str:
    counts = {
        "float": work.f32_ops,
        "double": work.f64_ops,
        "integer": work.integer_ops,
        "global loads": work.global_loads,
        "global stores": work.global_stores,
        "shared accesses": work.shared_loads + work.shared_stores,
        "atomics": work.atomics,
        "barriers": work.barriers,
    }
    each = (f"{name} {phrases.digits(count / work.threads, 2)}" for name, count in counts.items() if count)
    return f"Operations of a thread, on average: {', '.join(each) or 'none'}."
