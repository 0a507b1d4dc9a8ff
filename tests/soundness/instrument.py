"""Adds the oracle's hooks to a nest: around its loops, and after the declaration of each variable."""

import re
from dataclasses import dataclass

_TYPE = (
    r"(?:(?:static|const|unsigned|signed|struct)\s+)*"
    r"(?:int|unsigned|char|short|long|float|double|bool|size_t|auto|[A-Z][a-z]\w*|(?:std|cv)::\w+)\b(?:<.*>)?"
)
_DECLARATION = re.compile(
    rf"{_TYPE}\s*(?P<marks>[*&]*)\s*(?:restrict |const )?(?P<name>\w+)\s*(?:$|[=;\[({{])"
)
_LOOP = re.compile(r"(?:for|while|do|FOR\w*)\b")
_CONTROL = re.compile(r"(?:if|else|switch)\b|\{")
_PARAMETERS = re.compile(r"\(([^()]*)\)[^()]*\{$")
# A jump that only counters decide is one more bound on the loop; one that data decide orders its iterations.
_JUMP_ON_DATA = re.compile(r"(?P<test>if \(.*\[.*\)) (?P<jump>break;|return\b.*;)")


@dataclass
class _Block:
    kind: str
    line: int
    on_closing: str = ""


def instrument(nest):
    """The nest in a namespace of its own, with a function `drive` that runs it once."""
    lines, blocks, globals_ = [], [], []
    for number, line in enumerate(nest.source.splitlines(), 1):
        line = line.strip()
        if line.startswith("#"):
            lines.append("" if line.startswith("#include") else line)
        elif line.startswith("}") and not line.endswith("{"):
            lines.append(line + blocks.pop().on_closing)
        elif line.endswith("{") and not line.startswith("}"):
            lines.append(_open(line, number, blocks))
        elif jump := _JUMP_ON_DATA.fullmatch(line):
            lines.append(_jump(jump, blocks))
        elif not blocks:
            globals_.append(_watch(line))
            lines.append(line)
        else:
            lines.append(line if blocks[-1].kind == "struct" else line + _watch(line))
    assert not blocks, nest.source
    setup = [line + _watch(line) for line in nest.setup]
    macros = sorted(set(re.findall(r"#define (\w+)", nest.source)))
    return "\n".join(
        (
            f"namespace nest{nest.seed} {{",
            *lines,
            f"void drive() {{ {''.join(globals_)}",
            *setup,
            f"trace_start(); {nest.call}; }} }}",
            *(f"#undef {name}" for name in macros),
        )
    )


def _open(line, number, blocks):
    if _LOOP.match(line):
        blocks.append(_Block("loop", number, f" trace_leave({number});"))
        return f"trace_enter({number}); {line} trace_iteration({number});"
    if _CONTROL.match(line):
        blocks.append(_Block("control", number))
        return line
    parameters = _PARAMETERS.search(line)
    if parameters is None:
        blocks.append(_Block("struct", number))
        return line
    is_lambda = "= [" in line
    blocks.append(_Block("function", number, _watch(line) if is_lambda else ""))
    return line + "".join(_watch(one.strip()) for one in re.split(r",(?![^<]*>)", parameters[1]))


def _jump(jump, blocks):
    loops = [block.line for block in reversed(blocks) if block.kind == "loop"]
    if jump["jump"] == "break;":
        hooks = f"trace_abandon({loops[0]});"
    else:
        hooks = "".join(f"trace_abandon({line}); trace_leave({line});" for line in loops)
    return f"{jump['test']} {{ {hooks} {jump['jump']} }}"


def _watch(text):
    declaration = _DECLARATION.match(text)
    if declaration is None:
        return ""
    name, marks = declaration["name"], declaration["marks"]
    # A vector's buffer goes by the vector's name.
    buffer = (
        f' trace_alias("{name}", {name}.data());'
        if text.startswith("std::vector<int>") and "*" not in marks
        else ""
    )
    if "&" in marks:
        return f' trace_alias("{name}", &{name});{buffer}'
    return f" WATCH({name}){buffer}" + (f' trace_alias("{name}", {name});' if marks else "")
