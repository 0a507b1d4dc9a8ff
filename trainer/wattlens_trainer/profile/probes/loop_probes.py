"""The probes at a loop's entry and at the start of each of its iterations."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from tree_sitter import Node

from wattlens.source.outline import LOOP_NODES
from wattlens_trainer.profile.probes.context import Context
from wattlens_trainer.profile.probes.dialects import DONE, Dialect
from wattlens_trainer.profile.probes.known_names import Local
from wattlens_trainer.profile.probes.sites import LoopSite
from wattlens_trainer.profile.probes.size_slots import ARRAY, SizeSlots
from wattlens_trainer.profile.probes.syntax import part, walk

_NO_SIZE = "-0x7fffffffffffffffL - 1"
_MAY_BRANCH = LOOP_NODES | {"if_statement", "switch_statement", "conditional_expression", "call_expression"}


def size_array(sizes: SizeSlots, dialect: Dialect) -> str:
    """For the start of a function."""
    if not sizes.names:
        return ""
    reads = (
        f"{dialect.size(f'{ARRAY}[{slot}]', name)};"
        for slot, name in enumerate(sizes.names)
        if name in sizes.parameters
    )
    return f"long {ARRAY}[] = {{{', '.join([_NO_SIZE] * len(sizes.names))}}}; {' '.join(reads)}"


def is_entered_by_a_jump(loop: Node, function: Node) -> bool:
    """Such a jump would pass the probe at its entry."""
    labels = {part(node, "label").text for node in walk(loop) if node.type == "labeled_statement"}
    outside = (
        (one for one in walk(function) if not loop.start_byte <= one.start_byte < loop.end_byte)
        if labels
        else ()
    )
    is_target = any(
        one.type in ("statement_identifier", "identifier") and one.text in labels for one in outside
    )
    return is_target or any(_cases_of_outer_switches(loop))


def _cases_of_outer_switches(node: Node) -> Iterator[Node]:
    for child in node.named_children:
        if child.type == "case_statement":
            yield child
        elif child.type != "switch_statement":
            yield from _cases_of_outer_switches(child)


class LoopProbes:
    def __init__(self, loop: Node, context: Context, sizes: SizeSlots) -> None:
        self._loop, self._context, self._sizes = loop, context, sizes
        self._number = len(context.sites.loops)
        context.sites.loops.append(LoopSite(context.places[loop.id], tuple(sizes.names)))
        self._state = f"wattlens_loop{self._number}"
        self.turn = f"wattlens_turn(&{self._state})"

    def opening(self, own: Mapping[str, Local], outer: Mapping[str, Local]) -> str:
        """`own` holds the function's variables in scope, and `outer` those that a lambda sees around it."""
        context, state, entry = self._context, self._state, f"wattlens_entry{self._number}"
        lines: list[str] = []
        sizes = "0, 0"
        if self._sizes.is_nest(self._loop) and self._sizes.names:
            lines += self._size_reads(own, outer)
            known, bounding = self._sizes.masks(self._loop)
            sizes = f"{ARRAY}, {known << 32 | bounding}ul"
        identity = (
            f"{context.dialect.unit}, {self._number}, {context.sites.new_salt()}, {int(self._may_branch())}"
        )
        lines += [
            f"struct wattlens_entry {entry}",
            f"struct wattlens_loop {state} __attribute__((cleanup(wattlens_end)))",
            f"wattlens_begin(&{state}, &{entry}, &{DONE}, {identity}, __builtin_dwarf_cfa(), {sizes})",
        ]
        mentioned = context.syntax.names_in(self._loop)
        arrays = [
            name for name, one in own.items() if one.dimensions and not one.is_parameter and not one.is_static
        ]
        # The runtime keeps only the first few, and those that the loop names matter most.
        for name in sorted(arrays, key=lambda name: name not in mentioned):
            lines.append(f"if (!{state}.brief) wattlens_outlives(&{entry}, {name}, sizeof {name})")
        return "".join(f"{line}; " for line in lines)

    def iteration(self, is_turned: bool) -> str:
        return f"{'' if is_turned else self.turn + '; '}wattlens_iterate(&{self._state});"

    def _size_reads(self, own: Mapping[str, Local], outer: Mapping[str, Local]) -> Iterator[str]:
        names = self._context.names
        visible = own.keys() | {name for name, one in outer.items() if not one.is_const}
        # A field is known to be in scope only if the loop names it.
        fields = names.variables & self._context.syntax.names_in(self._loop)
        visible |= (names.globals | fields) - names.bit_fields - names.functions - outer.keys()
        for name in self._sizes.variables_of(self._loop):
            if name in visible and not (name in own and own[name].dimensions):
                yield self._context.dialect.size(f"{ARRAY}[{self._sizes.slot(name)}]", name)

    def _may_branch(self) -> bool:
        inside = (one for child in self._loop.named_children for one in walk(child))
        return self._context.names.has_own_operators or any(one.type in _MAY_BRANCH for one in inside)
