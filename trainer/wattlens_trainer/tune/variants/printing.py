"""A tree of loops to C, through isl's AST builder."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import islpy as isl

from wattlens.port.names import Names
from wattlens.port.text import indented
from wattlens.port.user_types import declared
from wattlens.source.lexer import IDENTIFIER
from wattlens_trainer.tune.variants.expressions import arguments, as_c
from wattlens_trainer.tune.variants.generating import NODE, Generated, children
from wattlens_trainer.tune.variants.jamming import jammed
from wattlens_trainer.tune.variants.knobs import Knobs
from wattlens_trainer.tune.variants.pieces import Loop, Offset, pieces_in
from wattlens_trainer.tune.variants.registers import Element, kept_elements, meet_plainly, sums_of
from wattlens_trainer.tune.variants.spelling import Spelling
from wattlens_trainer.tune.variants.statement_text import StatementText


def _below(node: isl.AstNode) -> Iterator[isl.AstNode]:
    for child in children(node):
        yield child
        yield from _below(child)


def _braced(head: str, body: Sequence[str], is_single: bool = False) -> list[str]:
    return [head, *indented(body)] if is_single else [f"{head} {{".lstrip(), *indented(body), "}"]


class Printer:
    def __init__(self, generated: Generated, spelling: Spelling, knobs: Knobs, may_reorder: bool) -> None:
        self._generated, self._spelling = generated, spelling
        self._knobs, self._may_reorder = knobs, may_reorder
        self.reorders_sums = False

    def lines(self) -> list[str]:
        return self._node(self._generated.root, self._spelling.sizes)

    def _node(self, node: isl.AstNode, names: Mapping[str, str]) -> list[str]:
        kind = node.get_type()
        if kind == NODE.for_:
            return self._loop(node, names)
        if kind == NODE.user:
            piece = self._generated.piece(node)
            is_sharing = piece.is_unrolled and not piece.statement.has_loops
            before, body, after = self._body(
                node, names, kept_elements(piece, None).kept if is_sharing else []
            )
            return body if self._is_single(node) else _braced("", [*before, *body, *after])
        parts = [self._node(child, names) for child in children(node)]
        if kind == NODE.block:
            return [line for part in parts for line in part]
        lines = _braced(f"if ({as_c(node.if_get_cond(), names)})", parts[0])
        return [*lines[:-1], *_braced("} else", parts[1])] if parts[1:] else lines

    def _is_single(self, node: isl.AstNode) -> bool:
        if node.get_type() != NODE.user:
            return False
        piece = self._generated.piece(node)
        return not piece.is_unrolled and piece.statement.is_an_expression

    def _loop(self, node: isl.AstNode, outer: Mapping[str, str]) -> list[str]:
        iterator, body = node.for_get_iterator().get_id().get_name(), node.for_get_body()
        piece = self._generated.piece(next(one for one in _below(node) if one.get_type() == NODE.user))
        *around, loop = self._generated.loops_around[piece][: int(iterator[1:]) + 1]
        name = self._fresh(outer).fresh(loop.name)
        names, start = {**outer, iterator: name}, as_c(node.for_get_init(), outer)
        counter = f"{self._spelling.counter_type.name} {name} = {start}"
        if node.for_is_degenerate():
            return _braced("", [f"const {counter};", *self._node(body, names)])
        step, test = node.for_get_inc().get_val().to_python(), node.for_get_cond()
        head = f"for ({counter}; {as_c(test, names)}; {f'{name}++' if step == 1 else f'{name} += {step}'})"
        is_innermost = not piece.statement.has_loops and all(
            one.get_type() != NODE.for_ for one in _below(node)
        )
        if body.get_type() != NODE.user or piece.statement.has_loops:
            is_simd = self._knobs.simd and is_innermost and loop.is_parallel
            pragma = self._pragma(
                loop, is_innermost, is_simd and meet_plainly(pieces_in(loop), loop.values), []
            )
            return [*pragma, *_braced(head, self._node(body, names), self._is_single(body))]
        kept, others, are_plain = kept_elements(piece, [one.values[piece.statement] for one in around])
        if loop.has_threads:
            kept = [one for one in kept if not (one.is_hoisted and one.is_written)]
        is_simd = self._knobs.simd and are_plain
        sums = sums_of(piece, kept, others, self._may_reorder) if is_simd and not loop.is_parallel else []
        before, lines, after = self._body(body, names, kept, {**outer, iterator: f"({start})"})
        variables = self._variables(kept, names)
        summed = [variables.get(one) or self._spelling.of(one.array.memory.root) for one in sums]
        self.reorders_sums |= bool(sums) and self._may_reorder
        is_single = len(lines) == 1 and piece.statement.is_an_expression
        lines = [
            *self._pragma(loop, True, is_simd and (loop.is_parallel or bool(sums)), summed),
            *_braced(head, lines, is_single),
        ]
        if not before:
            return lines
        # What is kept across the loop may be out of bounds if it does not run.
        return _braced(f"if ({as_c(test, {**outer, iterator: start})})", [*before, *lines, *after])

    def _pragma(self, loop: Loop, is_innermost: bool, is_simd: bool, sums: Sequence[str]) -> list[str]:
        words = ["parallel for"] * loop.has_threads + ["simd"] * is_simd
        if loop.has_threads:
            words += ["schedule(guided)"] * (not is_innermost) + [f"num_threads({self._knobs.threads})"]
        words += [f"reduction(+: {', '.join(sums)})"] * bool(sums)
        return [f"#pragma omp {' '.join(words)}"] * bool(words)

    def _fresh(self, names: Mapping[str, str]) -> Names:
        return Names({*self._spelling.taken, *names.values()})

    def _variables(self, kept: Sequence[Element], names: Mapping[str, str]) -> dict[Element, str]:
        fresh, found = self._fresh(names), {}
        for element in kept:
            word = IDENTIFIER.findall(self._spelling.of(element.array.memory.root))[-1]
            siblings = [one for one in kept if one.array.memory is element.array.memory]
            found[element] = fresh.fresh(f"{word}_{siblings.index(element)}")
        return found

    def _body(
        self,
        node: isl.AstNode,
        names: Mapping[str, str],
        kept: Sequence[Element],
        at_start: Mapping[str, str] | None = None,
    ) -> tuple[list[str], list[str], list[str]]:
        """What goes before the innermost loop, in it, and after it."""
        piece, variables = self._generated.piece(node), self._variables(kept, names)
        values = arguments(node.user_get_expr())[1:]

        def text(offset: Offset, known: Mapping[str, str]) -> StatementText:
            pairs = zip(piece.statement.counters, values, offset, strict=True)
            return self._spelling.statement(
                piece.statement, {one.symbol: as_c(value, known, by) for one, value, by in pairs}
            )

        copies = {offset: text(offset, names) for offset in piece.offsets}
        if piece.is_unrolled and piece.statement.has_loops:
            return [], jammed(piece.statement, copies, self._fresh(names)), []
        parts: list[list[str]] = [[], [], [], []]
        before, first, last, after = parts
        for element, variable in variables.items():
            reference, offset = element.uses[0]
            place = text(offset, at_start if element.is_hoisted and at_start else names).render(
                reference.node
            )
            declaration = "const " * (not element.is_written) + declared(
                reference.node.type, variable, self._spelling.unit
            )
            (before if element.is_hoisted else first).append(f"{declaration} = {place};")
            (after if element.is_hoisted else last).extend([f"{place} = {variable};"] * element.is_written)
            for use, at in element.uses:
                copies[at].variables[use.node] = variable
        needs_braces = piece.is_unrolled and not piece.statement.is_an_expression
        lines = [
            line
            for one in copies.values()
            for line in (_braced("", one.lines()) if needs_braces else one.lines())
        ]
        return before, [*first, *lines, *last], after
