"""Makes a random nest from a seed: up to three loops, a few patterns in them, and sometimes a caller."""

import re

from soundness import array_patterns, call_patterns, scalar_patterns, trap_patterns
from soundness.draft import Draft
from soundness.headers import add_loop
from soundness.nest import Nest

_WEIGHTS = {
    array_patterns.elementwise: 7,
    array_patterns.free_subscripts: 5,
    array_patterns.conditional_compilation: 1,
    array_patterns.strided: 1,
    array_patterns.indirect: 2,
    array_patterns.scratch: 2,
    array_patterns.row_pointer: 1,
    array_patterns.buffer_swap: 1,
    array_patterns.whole_elements: 1,
    array_patterns.uncounted_loop: 2,
    scalar_patterns.reduction: 5,
    scalar_patterns.converting_reduction: 1,
    scalar_patterns.two_scalars: 1,
    scalar_patterns.temporary: 3,
    scalar_patterns.induction: 2,
    scalar_patterns.bumped_pointer: 2,
    scalar_patterns.wrap_around: 2,
    call_patterns.call_chain: 3,
    call_patterns.output_parameter: 2,
    call_patterns.helper_with_a_loop: 1,
    trap_patterns.affine_subscripts: 3,
    trap_patterns.guarded_subscripts: 2,
    trap_patterns.offset_from_earlier_code: 2,
    trap_patterns.hidden_alias: 2,
}
_CPP_WEIGHTS = {
    **_WEIGHTS,
    call_patterns.method: 2,
    call_patterns.closure: 2,
    call_patterns.library_call: 1,
    trap_patterns.implicit_call: 2,
    trap_patterns.reference_trap: 2,
}
_C_HEADERS = ("assert.h", "stdbool.h", "stdlib.h", "string.h")
_CPP_HEADERS = ("algorithm", "array", "cassert", "cstring", "span", "utility", "vector", "opencv2/core.hpp")


def generate(seed):
    draft = Draft(seed)
    deepest = draft.pick(1, 1, 1, 2, 2, 2, 3)
    for _ in range(deepest):
        add_loop(draft)
    weights = _CPP_WEIGHTS if draft.is_cpp else _WEIGHTS
    patterns = draft.random.choices(list(weights), list(weights.values()), k=draft.pick(1, 1, 1, 2, 2, 3))
    depths = [deepest, *(draft.pick(deepest, draft.random.randint(1, deepest)) for _ in patterns[1:])]
    placed = list(zip(patterns, depths, strict=True))
    if draft.chance(0.2):
        placed.append((scalar_patterns.jump, draft.random.randint(1, deepest)))
    draft.random.shuffle(placed)
    for pattern, depth in placed:
        pattern(draft, depth)

    caller = _caller(draft) if draft.chance(0.25) else []
    lines = [
        *(f"#include <{header}>" for header in (_CPP_HEADERS if draft.is_cpp else _C_HEADERS)),
        *"\n".join(draft.definitions).splitlines(),
        f"{draft.pick('', 'static ') if caller else ''}int kernel({_signature(draft)}) {{",
        *_body(draft.levels),
        f"return {' + '.join(draft.results) or 0};",
        "}",
        *caller,
    ]
    source = _indented(lines)
    return Nest(
        seed,
        source if not draft.is_cpp else source.replace("restrict", "__restrict"),
        (*draft.global_setup, *(line for one in draft.parameters.values() for line in one.setup)),
        f"{'caller' if caller else 'kernel'}({', '.join(draft.parameters)})",
        "nest.cpp" if draft.is_cpp else "nest.c",
        frozenset(draft.constructs),
        frozenset(draft.could_break if draft.has_open_sizes else ()),
    )


def _signature(draft):
    return ", ".join(parameter.declaration for parameter in draft.parameters.values())


def _body(levels):
    level, *inner = levels
    return [*level.opening, *level.before, *(_body(inner) if inner else ()), *level.after, *level.closing]


def _caller(draft):
    """A visible call, which may show that an assumption of the kernel's is false."""
    arguments = {name: name for name in draft.parameters}
    pointers = [
        name
        for name, parameter in draft.parameters.items()
        if re.fullmatch(r"(const )?int\* \w+", parameter.declaration) and "input_ints(" in parameter.setup[0]
    ]
    writable = [name for name in pointers if name != "in"]
    lines = []
    if writable and len(pointers) > 1 and draft.chance(0.7):
        base = draft.pick(*writable)
        other = draft.pick(*(name for name in pointers if name != base))
        arguments[other] = draft.choose(
            {"call site with far offsets into one buffer": f"{base} + 800", "call site in place": base},
            {"call site that overlaps": [f"{base} + 1", f"&{base}[2]", f"{base} + n"]},
        )
    else:
        draft.uses("call site that does not overlap")
        for name in pointers:
            draft.define(f"int {name}_store[2048];")
            draft.global_setup.append(f"input_fill({name}_store, sizeof {name}_store);")
            arguments[name] = f"{name}_store + 128"
    if "inc" in arguments:
        arguments["inc"] = draft.pick("inc", "0", "2")
    if "ld" in arguments and draft.chance(0.5):
        draft.uses("call site that fixes the row pitch")
        arguments.update(n="5", m="6", ld=draft.pick("3", "6", "16"))
    callee = "kernel"
    if draft.chance(0.3):
        callee = "forward"
        lines += [
            f"static int forward({_signature(draft)}) {{",
            f"return kernel({', '.join(arguments)});",
            "}",
        ]
    return [
        *lines,
        f"int caller({_signature(draft)}) {{",
        f"return {callee}({', '.join(arguments.values())});",
        "}",
    ]


def _indented(lines):
    depth, result = 0, []
    for line in lines:
        depth -= line.startswith("}")
        result.append("    " * depth + line)
        depth += line.endswith("{")
    return "\n".join(result) + "\n"
