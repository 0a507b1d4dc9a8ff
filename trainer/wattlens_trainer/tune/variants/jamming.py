"""Independent copies of a statement that has loops of its own, printed so that they share those loops."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from wattlens.ir import flow
from wattlens.ir import nodes as ir
from wattlens.ir.nodes import Node, Stmt, Symbol
from wattlens.port.names import Names
from wattlens.port.text import indented
from wattlens_trainer.tune.scop import variables
from wattlens_trainer.tune.scop.model import Statement
from wattlens_trainer.tune.variants.pieces import Offset
from wattlens_trainer.tune.variants.statement_text import StatementText


def jammed(statement: Statement, copies: Mapping[Offset, StatementText], names: Names) -> list[str]:
    """Each copy gets temporaries of its own, and keeps the order of its operations."""
    texts, temporaries = list(copies.values()), statement.temporaries
    for number, text in enumerate(texts):
        text.renamed = {one: names.fresh(f"{one.name}_{number}") for one in temporaries}
    moving = {one.symbol for at, one in enumerate(statement.counters) if any(offset[at] for offset in copies)}

    def lines(nodes: Sequence[Stmt]) -> Iterator[str]:
        for node in nodes:
            if (loop := flow.loop_of(node)) and moving.isdisjoint(_bounding(node, loop, statement)):
                yield from texts[0].header(node, loop)
                yield from indented(lines(variables.flat(loop.body)))
                yield "}"
            else:
                yield from (line for text in texts for line in text.lines_of(node))

    declarations = dict.fromkeys(line for text in texts for line in text.declarations())
    return [*declarations, *lines(statement.nodes)]


def _bounding(node: Stmt, loop: ir.Loop, statement: Statement) -> Iterator[Symbol]:
    """Bounds are affine, so only counters can make them differ between copies."""

    def named(*parts: Node | None) -> Iterator[Symbol]:
        for symbol in flow.named(*parts):
            yield symbol
            yield from named(statement.stand_ins.get(symbol))

    return named(*ir.children(node)[:-1], loop.condition, loop.step)
