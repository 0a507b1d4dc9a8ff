"""Asks the product for the ports of a nest's loops."""

from dataclasses import dataclass

from port.random_nests.nest import Nest

from wattlens.advisor import Advisor
from wattlens.port.porting import draft_port
from wattlens.port.result import Port, RefusedError
from wattlens.port.saving import edited
from wattlens.settings import Settings


@dataclass(frozen=True)
class Ported:
    nest: Nest
    ports: tuple[Port, ...]
    refusals: tuple[RefusedError, ...]

    @property
    def source(self):
        edits = (edit for port in self.ports for edit in port.edits)
        return edited(self.nest.source, sorted(edits, key=lambda edit: (edit.at.line, edit.at.column)))


def port_nest(nest, backend, folder):
    """Each loop gets a port of its own unless an earlier one took it along."""
    advisor, ports, refusals = Advisor(use_models=False), [], []
    for line in nest.lines:
        taken = {one for port in ports for one in port.lines}
        if line in taken:
            continue
        arguments = (advisor, folder / nest.file_name, Settings(), backend, line)
        try:
            port = draft_port(*arguments, text=nest.source).port
            if not taken.isdisjoint(port.lines):
                port = draft_port(*arguments, text=nest.source, only=True).port
            ports.append(port)
        except RefusedError as refusal:
            refusals.append(refusal)
    return Ported(nest, tuple(ports), tuple(refusals))
