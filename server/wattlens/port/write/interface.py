"""The host function's parameters: how each input gets from the user's function into it, and back."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from wattlens.analysis.verdicts import types_alias
from wattlens.ir.types import Pointer, Scalar, Struct, Type, Void, pointee
from wattlens.port import c_types
from wattlens.port.extents.footprint import Footprint
from wattlens.port.extract.extraction import Input
from wattlens.port.extract.paths import THROUGH, open_dimensions
from wattlens.port.names import Names
from wattlens.port.program import Program
from wattlens.port.text import grouped
from wattlens.port.user_types import type_name
from wattlens.port.write.code import Code
from wattlens.source.unit import Unit


class Parameter(NamedTuple):
    input: Input
    declaration: str
    argument: str
    """In the user's function."""
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    watched: str | None = None
    """The parameter that holds its address, if an array could overlap it."""
    finds_row: str = ""
    """For a table, the address of the row whose number is put in its braces."""


class Swaps(NamedTuple):
    """Leaves vectors of one type with the buffers that the loop's swaps would have left them."""

    declarations: list[str]
    arguments: list[str]
    lines: list[str]


@dataclass
class Interface:
    name: str
    parameters: list[Parameter]
    swaps: list[Swaps]

    @property
    def declarations(self) -> list[str]:
        return [
            *(one.declaration for one in self.parameters),
            *(one for swaps in self.swaps for one in swaps.declarations),
        ] or ["void"]

    @property
    def arguments(self) -> list[str]:
        return [
            *(one.argument for one in self.parameters),
            *(one for swaps in self.swaps for one in swaps.arguments),
        ]


def interface(name: str, footprint: Footprint, host: Code, unit: Unit) -> Interface:
    names = host.side.program.names
    written = [c_types.innermost(one.symbol.type) for one in footprint.extents.values() if one.is_written]
    written += [one.type for one in footprint.inputs if one.is_result and one.is_shared]
    # Arrays first, as in most C functions.
    inputs = sorted(
        (one for one in footprint.inputs if not one.path.is_pitch), key=lambda one: not one.is_array
    )
    parameters = [
        _array(one, footprint, host, unit) if one.is_array else _number(one, written, names) for one in inputs
    ]
    by_type: dict[Type, list[Input]] = {}
    for one in (one for one in inputs if one.is_swapped):
        by_type.setdefault(one.path.parent.type, []).append(one)
    return Interface(
        name, parameters, [_swaps(vectors, host.side.program, unit) for vectors in by_type.values()]
    )


def _swaps(vectors: list[Input], program: Program, unit: Unit) -> Swaps:
    names = program.names
    holders = [names.fresh(f"{one.name}_vector") for one in vectors]
    swap, own, held, wanted = (names.fresh(word) for word in ("swap", "vectors", "held", "wanted"))
    kind = type_name(vectors[0].path.parent.type, unit)
    return Swaps(
        [*(f"void *{holder}" for holder in holders), f"void (*{swap})(void *, void *)"],
        [
            *(f"&{one.path.parent.spelled}" for one in vectors),
            f"[](void *a, void *b) {{ (({kind} *)a)->swap(*({kind} *)b); }}",
        ],
        [
            f"void *{own}[] = {{{', '.join(holders)}}};",
            f"const void *{held}[] = {{{', '.join(program.name(f'{one.name}_gpu') + '->host' for one in vectors)}}};",
            f"const void *{wanted}[] = {{{', '.join(one.name for one in vectors)}}};",
            f"wattlens_swap_vectors({len(vectors)}, {own}, {held}, {wanted}, {swap});",
        ],
    )


def _has_a_twin_in_c(type_: Type) -> bool:
    """Whether a header can spell it without the user's declarations."""
    return (
        isinstance(type_, Scalar)
        and type_.kind != "bool"
        and not type_.spelling.startswith("enum")
        and (
            type_.spelling.count("long") < 2
            and not type_.name.startswith(("wchar", "char8", "char16", "char32"))
        )
    )


def _address(one: Input) -> str:
    path = one.path
    return path.parent.spelled if path.steps[-1:] == (THROUGH,) else f"&{path.spelled}"


def _number(one: Input, written: list[Type], names: Names) -> Parameter:
    type_, spelled = one.type, one.path.spelled
    assert isinstance(type_, Scalar)
    own, is_plain = c_types.declaration(type_, one.name), _has_a_twin_in_c(type_)
    is_watched = one.is_shared and (one.is_result or any(types_alias(type_, other) for other in written))
    if not one.is_result and not is_watched:
        if type_.kind == "bool":
            given = names.fresh(f"{one.name}_given")
            return Parameter(one, f"int {given}", spelled, (f"{own} = {given};",))
        is_enum = type_.spelling.startswith("enum")
        return Parameter(
            one, own, f"({c_types.scalar_name(type_)}){grouped(spelled)}" if is_enum else spelled
        )
    at, const = names.fresh(f"{one.name}_at"), "const " * (not one.is_result)
    pointee = c_types.scalar_name(type_)
    place = f"*{at}" if is_plain else f"*({const}{pointee} *){at}"
    return Parameter(
        one,
        f"{const}{pointee if is_plain else 'void'} *{at}",
        _address(one),
        (f"{own} = {place};",),
        (f"{place} = {one.name};",) * one.is_result,
        at if is_watched else None,
    )


def _table(one: Input, names: Names, unit: Unit) -> Parameter:
    table, path = names.fresh(f"{one.name}_table"), one.path
    if path.container != "vector" or isinstance(pointee(path.type), Pointer):
        return Parameter(
            one, f"const void *{table}", path.spelled, finds_row=f"((void *const *){table})[{{}}]"
        )
    finder, row = (
        names.fresh(f"{one.name}_find"),
        f"((const {type_name(c_types.innermost(path.type), unit)} *)rows)[row]",
    )
    return Parameter(
        one,
        f"const void *{table}, const void *(*{finder})(const void *, long)",
        f"{path.spelled}, [](const void *rows, long row) -> const void * {{ return {row}.data(); }}",
        finds_row=f"{finder}({table}, {{}})",
    )


def _array(one: Input, footprint: Footprint, host: Code, unit: Unit) -> Parameter:
    names = host.side.program.names
    symbol, path = host.side.program.parameters[one.name], one.path
    own, targets = host.declaration(symbol), footprint.pointers.variables[symbol]
    if path.row_type:
        return _table(one, names, unit)
    if one.is_result:
        at = names.fresh(f"{one.name}_at")
        before = (f"{own};", f"memcpy(&{one.name}, {at}, sizeof {one.name});")
        return Parameter(
            one, f"void *{at}", _address(one), before, (f"memcpy({at}, &{one.name}, sizeof {one.name});",)
        )
    argument = _address(one) if isinstance(path.type, Struct) else path.spelled
    is_written, element = footprint.extents[symbol].is_written, c_types.innermost(path.type)
    is_same = _has_a_twin_in_c(element) and not open_dimensions(path.type) and not isinstance(element, Void)
    if is_same and is_written != host.side.is_const(targets):
        return Parameter(one, own, argument)
    given = names.fresh(f"{one.name}_data")
    line = f"{own} = ({host.declaration(symbol, '')}){given};"
    return Parameter(one, f"{'const ' * (not is_written)}void *{given}", argument, (line,))
