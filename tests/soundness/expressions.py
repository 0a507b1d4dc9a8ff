"""Subscripts, values and conditions at a given depth of the nest. No subscript is ever negative."""

from soundness import storage


def near(draft, counter):
    return counter.name + draft.pick("", " + 1", " + 2", " - 1" if counter.least else " + 1")


def subscript(draft, depth):
    counters = draft.counters(depth)
    if not counters:
        return draft.pick("0", "1", "n")
    counter, other = draft.pick(counters[-1], *counters), draft.pick(*counters)
    i = counter.name
    if draft.chance(0.6):
        return near(draft, counter)
    return draft.pick(
        *(f"2 * {i}", f"2 * {i} + 1", f"{i} + {other.name}", f"{i} + n", f"{i} + 16", f"8 - {i}"),
        *(f"{i} / 2", f"{i} % 3", f"{i} >> 1", f"{i} & 3", f"{i} ^ 1", f"{i} * {i}", "0", "3", "n"),
    )


def cell(draft, grid, depth):
    counters = draft.counters(depth)
    columns = [one for one in counters if grid.width in (None, one.extent)]
    row = near(draft, draft.pick(counters[0], *counters)) if counters else "0"
    column = near(draft, draft.pick(columns[-1], *columns)) if columns else "0"
    if counters and grid.width is None and draft.chance(0.3):
        i, j = (draft.pick(*counters).name for _ in range(2))
        across = draft.pick(f"2 * {j}", f"2 * {j} + 1", f"{i} + {j}", f"8 - {j}", f"{j} / 2", "3")
        row, column = draft.pick((row, across), (across, column))
    return grid.pattern.format(row, column)


def own_element(draft, depth):
    """An element of a new array that no other iteration of the enclosing loops gets."""
    counters = draft.counters(depth)
    names = [counter.name for counter in counters]
    if depth == 3:
        return "{}[({} * 10 + {}) * 10 + {}]".format(draft.pointer(), *names)
    if depth == 2:
        return storage.grid(draft, counters[1].extent).pattern.format(*names)
    return storage.array(draft).format(*names or "0")


def shared_element(draft, depth):
    """Any element of any array so far."""
    if draft.grids and draft.chance(0.6):
        return cell(draft, draft.pick(*draft.grids), depth)
    array = draft.pick(*draft.arrays) if draft.arrays else storage.array(draft)
    return array.format(subscript(draft, depth))


def read_only(draft, depth):
    if "in" not in draft.parameters:
        draft.parameter("const int* in", 'int* in = input_ints("in");', name="in")
    return f"in[{subscript(draft, depth)}]"


def indices(draft):
    return draft.parameter("const int* index", 'int* index = input_indices("index");', name="index")


def value(draft, depth):
    first = shared_element(draft, depth) if draft.chance(draft.risk / 2) else read_only(draft, depth)
    if draft.chance(0.5):
        return first
    if draft.chance(0.15):
        draft.uses("variadic macro")
        draft.define("#define APPLY(f, ...) f(__VA_ARGS__)\n#define MIX(a, b) ((a) * 3 - (b))")
        return f"APPLY(MIX, {first}, {read_only(draft, depth)})"
    return f"({first} {draft.pick('+', '-', '*', '^')} {draft.pick(read_only(draft, depth), '3', 'n')})"


def data_test(draft, depth):
    return f"{read_only(draft, depth)} {draft.pick('> 0', '< 2', '& 1', '> -4')}"


def condition(draft, depth):
    counters = draft.counters(depth)
    if not counters or draft.chance(0.5):
        return data_test(draft, depth)
    i, j = draft.pick(*counters).name, counters[-1].name
    return draft.pick(
        f"{i} > 1", f"{i} % 2 == 0", f"{i} == 2", f"{i} < 3", f"{i} != {j} + 1", f"{i} < m", "n > 4"
    )


def guarded(draft, depth, statement, probability=0.25):
    if not draft.chance(probability):
        return statement
    draft.uses("guard")
    return f"if ({condition(draft, depth)}) {{\n{statement}\n}}"
