"""The probes at a loop's entry and at the start of each of its iterations."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from tree_sitter import Node

from wattlens.source.outline import LOOP_NODES
from wattlens_trainer.profile.probes.context import Context
from wattlens_trainer.profile.probes.dialects import Dialect
from wattlens_trainer.profile.probes.known_names import Local
from wattlens_trainer.profile.probes.sites import LoopSite
from wattlens_trainer.profile.probes.size_slots import ARRAY, SizeSlots
from wattlens_trainer.profile.probes.syntax import part, walk

_NO_SIZE = "-0x7fffffffffffffffL - 1"
# An overloaded operator may hide a branch, and so may a call.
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
        self._entry = f"wattlens_entry{self._number}"
        self.turn = f"{self._entry}.turns++"

    def opening(self, own: Mapping[str, Local], outer: Mapping[str, Local]) -> str:
        """`own` holds the function's variables in scope, and `outer` those that a lambda sees around it."""
        entry, sizes, names = self._entry, self._sizes, self._context.names
        lines, given = [], "0"
        if sizes.is_nest(self._loop) and sizes.names:
            visible = own.keys() | {name for name, one in outer.items() if not one.is_const}
            visible |= (names.globals | names.variables) - names.bit_fields - names.functions - outer.keys()
            for name in sizes.variables_of(self._loop):
                if name in visible and not (name in own and own[name].dimensions):
                    lines.append(self._context.dialect.size(f"{ARRAY}[{sizes.slot(name)}]", name))
            known, telling = sizes.masks(self._loop)
            lines.append(f"const struct wattlens_sizes {entry}_sizes = {{{ARRAY}, {known}u, {telling}u}}")
            given = f"&{entry}_sizes"
        lines += [
            f"struct wattlens_entry {entry} __attribute__((cleanup(wattlens_leave)))",
            f"wattlens_enter(&{entry}, {self._context.dialect.unit}, {self._number}, __builtin_dwarf_cfa(), {given})",
        ]
        mentioned = self._context.syntax.names_in(self._loop)
        arrays = [
            name for name, one in own.items() if one.dimensions and not one.is_parameter and not one.is_static
        ]
        # Those that it reaches only through pointers are the less likely to matter.
        for name in sorted(arrays, key=lambda name: name not in mentioned):
            lines.append(f"wattlens_outlives(&{entry}, {name}, sizeof {name})")
        return "".join(f"{line}; " for line in lines)

    def iteration(self, is_turned: bool) -> str:
        syntax = self._context.syntax
        inside = (one for child in self._loop.named_children for one in walk(child))
        may_branch = syntax.is_cpp or any(one.type in _MAY_BRANCH for one in inside)
        lines = [] if is_turned else [self.turn]
        lines += [f"wattlens_compare_paths(&{self._entry})"] * may_branch
        return "".join(f"{line}; " for line in (*lines, f"wattlens_iterate(&{self._entry})"))
