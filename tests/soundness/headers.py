"""The forms of a counted loop."""

from soundness.draft import Counter, Level

_MACROS = {
    "FOR(": "#define FOR(i, n) for (int i = 0; i < (n); i++)",
    "FOR_RANGE(": "#define FOR_RANGE(i, ...) FOR_BETWEEN(i, __VA_ARGS__)\n"
    "#define FOR_BETWEEN(i, from, to) for (int i = from; i < to; ++i)",
}


def add_loop(draft):
    depth = len(draft.levels)
    i, size = "ijk"[depth - 1], draft.pick(*["nmn"[depth - 1]] * 4, "n", "6")
    plain = f"for (int {i} = 0; {i} < {size}; {i}++) {{"
    forms = {
        "for": [plain, f"for (int {i} = 0; {i} != {size}; ++{i}) {{"],
        "inner bounds": [
            f"for (int {i} = 1; {i} < {size} - 1; {i}++) {{",
            f"for (int {i} = 1; {i} <= {size}; {i}++) {{",
        ],
        "unsigned counter": [
            f"for ({type_} {i} = 0; {i} < {size}; {i}++) {{" for type_ in ("size_t", "unsigned")
        ],
        "strided bounds": [f"for (int {i} = {first}; {i} < {size}; {i} += 2) {{" for first in (0, 1)],
        "descending bounds": [
            f"for (int {i} = {size} - 1; {i} >= 0; {i}--) {{",
            f"for (int {i} = {size}; {i}-- > 0;) {{",
            f"for (int {i} = {size}; {i} > 0; {i} -= 2) {{",
        ],
        "counter declared outside": f"for ({i} = 0; {i} < {size}; {i}++) {{",
        "loop macro": [f"FOR({i}, {size}) {{", f"FOR_RANGE({i}, 1, {size}) {{"],
        "while": f"while ({i} < {size}) {{",
        "do": "do {",
    }
    if depth > 1:
        outer = draft.levels[-1].counter
        forms["triangular bounds"] = [
            f"for (int {i} = 0; {i} < {outer.name}; {i}++) {{",
            f"for (int {i} = 0; {i} <= {outer.name}; {i}++) {{",
            f"for (int {i} = {outer.name} + 1; {i} < {outer.extent}; {i}++) {{",
        ]
    header = plain if draft.chance(0.25) else draft.choose(forms)
    if header in forms.get("triangular bounds", ()):
        size = outer.extent
    draft.has_open_sizes |= size in ("n", "m")
    starts_at_one = any(text in header for text in (" = 1;", ", 1,", " + 1;", "-= 2"))
    level = Level(Counter(i, size, int(starts_at_one)), [header], ["}"])
    if header.startswith(("while", "do")):
        level.opening.insert(0, f"int {i} = 0;")
        level.closing = [f"{i}++;", "}"] if header.startswith("while") else [f"}} while (++{i} < {size});"]
        level.can_continue = not header.startswith("while")
    elif header.startswith(f"for ({i} "):
        draft.add(0, f"int {i} = 0;")
        if draft.chance(0.3):
            draft.uses("live after the loop")
            draft.results.append(i)
    for use, definition in _MACROS.items():
        if header.startswith(use):
            draft.define(definition)
    draft.levels.append(level)
