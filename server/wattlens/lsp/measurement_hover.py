"""The part of a hover that tells what a board showed, beside what was predicted."""

from collections.abc import Iterator, Sequence

from wattlens.estimate.call_rate import at_rate
from wattlens.findings import Measured
from wattlens.lsp.markup import PlainText
from wattlens.report import measurement_phrases as said
from wattlens.report import measurement_tables as tables
from wattlens.report.device_label import DeviceLabel


def measurement_blocks(found: Sequence[Measured], device: DeviceLabel, markup: PlainText) -> Iterator[str]:
    """The newest in full, and the one that the estimate rests on; a line for each of the rest."""
    detailed = [one for one in found if one is found[0] or one.unused is None]
    for one in detailed:
        yield from _blocks(one, device, markup)
    if earlier := [one for one in found if one not in detailed]:
        yield markup.items(
            markup.text(f"On {said.when(one.measurement)}: {said.briefly(one)}.") for one in earlier
        )


def _blocks(found: Measured, device: DeviceLabel, markup: PlainText) -> Iterator[str]:
    one, unused = (
        found.measurement,
        said.why_unused(found, f"{device.name} in power mode {device.power_mode}"),
    )
    if found.stale:
        origin = f"It is from {said.shortened(one.board.host)}, {said.when(one)}."
        yield f"{markup.strong('Stale measurement.')} {markup.text(f'{origin} {unused}')}"
        return
    steady = at_rate(one, found.call_rate)
    rest = [*said.provisos(one), unused, said.rate_in_full(one, steady) if steady else ""]
    yield f"{markup.strong(said.what_happened(one))} {markup.text(' '.join(rest))}"
    for rows in filter(None, (tables.table(one), tables.prediction_table(one))):
        yield markup.table([[markup.text(cell) for cell in row] for row in rows])
    facts = [f"Warning: {note.message}" for note in one.warnings]
    facts += [f"{name}: {value}" for name, value in tables.conditions(one)]
    facts.append(f"Run on {said.when(one)}. {tables.INTERVALS if said.versions(one) else ''}")
    yield markup.items(map(markup.text, facts))
