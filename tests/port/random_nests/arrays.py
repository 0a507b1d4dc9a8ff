"""Arrays, in each of the ways that a function can reach and index one."""

from collections.abc import Callable
from dataclasses import dataclass

from port.random_nests.numbers_in_c import layout, small_range

# A subscript may pass its extent by this much.
SLACK = 3
_FIXED_ROW, _FIXED_LENGTH = 24, 320


@dataclass(frozen=True)
class Array:
    type: str
    extents: tuple[str, ...]
    at: Callable[..., str]
    """Spells an element, given a subscript for each extent."""


def grouped(text):
    return f"({text})" if " " in text else text


def room(extents):
    return " * ".join(f"({extent} + {SLACK})" for extent in extents) + " + 8"


def flattened(subscripts, widths):
    text = subscripts[0]
    for subscript, width in zip(subscripts[1:], widths[1:], strict=True):
        text = f"{grouped(text)} * {grouped(width)} + {grouped(subscript)}"
    return text


def _fill_and_show(build, name, first, count, type_, values, is_written, stride=None):
    where = f"{first}, {count}, {stride or f'sizeof({type_})'}, {layout(type_)}"
    low, high = values or small_range(type_)
    build.setup.append(f"trial_fill({where}, {low}, {high});")
    if is_written:
        build.showing.append(f'trial_show("{name}", {where});')


def _allocate(build, name, type_, count, is_const):
    allocation = f"trial_allocate({count}, sizeof({type_}), EXACT({name}), {int(is_const)})"
    build.setup.append(f"{type_} *{name} = ({type_} *){allocation};")


def pointer(build, type_, count, is_written, values=None, stem=None, home=None):
    """A flat array. One with `values` of its own holds indices or totals, and never overlaps another."""
    name = build.name(stem or ("out" if is_written else "in"))
    is_const = not is_written and build.chance(0.8)
    _allocate(build, name, type_, count, is_const)
    _fill_and_show(build, name, name, count, type_, values, is_written)
    if not values and not stem:
        build.may_overlap.append((name, (type_, count)))
    home = home or build.some_home(*["parameter"] * 10)
    return build.house(f"{'const ' * is_const}{type_} *", name, home)[0]


def table(build, type_, count, is_written, values=None, stem=None):
    """Anything that takes one subscript."""
    if build.is_cpp and build.chance(0.5):
        build.uses("std::vector")
        name = build.name(stem or "v")
        build.setup.append(f"std::vector<{type_}> {name}({count});")
        _fill_and_show(build, name, f"{name}.data()", count, type_, values, is_written)
        build.pass_in(f"{'const ' * (not is_written)}std::vector<{type_}> &{name}", name)
        return name
    return pointer(build, type_, count, is_written, values, stem)


def _flat(build, type_, extents, is_written):
    name = table(build, type_, room(extents), is_written)
    if len(extents) == 2 and build.chance(0.2):
        build.uses("macro")
        build.define("#define AT@(array, row, column, width) (array)[(row) * (width) + (column)]")
        return lambda row, column: f"AT@({name}, {row}, {column}, {extents[1]})"
    return lambda *subscripts: f"{name}[{flattened(subscripts, extents)}]"


def _interleaved(build, type_, extents, is_written):
    name, lane = table(build, type_, f"3 * ({room(extents)})", is_written), build.pick(0, 1, 2)
    return lambda *subscripts: f"{name}[3 * {grouped(flattened(subscripts, extents))} + {lane}]"


def _pitched(build, type_, extents, is_written):
    build.uses("row pitch")
    name, pitch, width = table(build, type_, room(extents), is_written), build.name("pitch"), extents[-1]
    short = f"{grouped(width)} / 2"
    build.setup.append(
        f"int {pitch} = trial.kind == TRIAL_HAS_SHORT_ROWS ? {short} : {width} + {build.pick(0, 1, 3)};"
    )
    pitch = build.house(
        build.pick("int", "int", "long", "size_t"), pitch, build.some_home("parameter", "parameter")
    )[0]
    return lambda *subscripts: f"{name}[{flattened(subscripts, (*extents[:-1], pitch))}]"


def _fixed_shape(build, extents):
    if len(extents) == 1:
        return f"[{_FIXED_LENGTH}]", _FIXED_LENGTH
    build.uses("2-D array")
    build.cap(_FIXED_ROW - SLACK - 2)
    return f"[{_FIXED_ROW}][{_FIXED_ROW}]", _FIXED_ROW**2


def _subscripted(name):
    return lambda *subscripts: name + "".join(f"[{one}]" for one in subscripts)


def _global(build, type_, extents, is_written):
    build.uses("global array")
    name, (shape, count) = build.name("g") + "@", _fixed_shape(build, extents)
    build.define(f"{build.pick('', 'static ')}{type_} {name}{shape};")
    _fill_and_show(build, name, name, count, type_, None, is_written)
    return _subscripted(name)


def _rows(build, type_, extents, is_written):
    name = build.name("grid")
    if len(extents) == 2 and (build.is_cpp or build.chance(0.5)):
        shape, count = _fixed_shape(build, extents)
    else:
        build.uses("variable-length array")
        shape, count = "".join(f"[{extent} + {SLACK}]" for extent in extents), room(extents)
    _allocate(build, name, type_, count, False)
    _fill_and_show(build, name, name, count, type_, None, is_written)
    build.pass_in(f"{type_} {name}{shape}", f"({type_} (*){shape[shape.index(']') + 1 :]}){name}")
    return _subscripted(name)


def records(build, type_, count, is_written):
    """An array of structs with padding, whose `value` and `pair` have the type. Gives it and the struct's name."""
    build.uses("struct array")
    name, struct = build.name("cells"), f"struct {build.name('cell')}@"
    build.define(f"{struct} {{ signed char tag; {type_} value; short weight; {type_} pair[2]; }};")
    _allocate(build, name, struct, count, False)
    fields = {"tag": "signed char", "value": type_, "weight": "short", "pair[0]": type_, "pair[1]": type_}
    for field, its_type in fields.items():
        first = f"&{name}->{field}"
        _fill_and_show(build, f"{name}.{field}", first, count, its_type, None, is_written, f"sizeof *{name}")
    return build.house(f"{'const ' * (not is_written)}{struct} *", name, "parameter")[0], struct


def _field(build, type_, extents, is_written):
    name, field = records(build, type_, room(extents), is_written)[0], build.pick("value", "pair[1]")
    return lambda *subscripts: f"{name}[{flattened(subscripts, extents)}].{field}"


def array(build, type_, extents, is_written):
    depth = len(extents)
    ways = [_flat] * 8 + [_interleaved, _field] + [_global] * (depth <= 2) + [_pitched] * 2 * (depth > 1)
    ways += [_rows] * 2 * (depth == 2 or (depth > 2 and not build.is_cpp))
    return Array(type_, tuple(extents), build.pick(*ways)(build, type_, tuple(extents), is_written))
