"""The user's macros that a port keeps by name."""

from __future__ import annotations

import re
from collections.abc import Mapping

from wattlens.port.names import names_a_function
from wattlens.source.languages import STANDARD_MACROS
from wattlens.source.lexer import IDENTIFIER, TOKEN, blank_comments
from wattlens.source.macros import Expander, Macro, RunawayMacroError, tokenize
from wattlens.source.preprocessor import as_directive
from wattlens.source.unit import Unit

_STANDARD = {macro.name: macro for macro in map(Macro.parse, STANDARD_MACROS) if macro}
# C's headers and OpenCL C both define these.
_EVERYWHERE = re.compile(
    r"CHAR_BIT|(?:[US]CHAR|U?SHRT|U?INT|LONG|FLT|DBL)_(?:MAX|MIN|EPSILON)|INFINITY|NAN|HUGE_VALF?"
)
# What the printers write after the user's macros, and so no macro may be called.
_PRINTED = re.compile(
    r"[abcixyz]|at|blocks|bool|bytes|count|false|filled|first|found|from|host|last|last_thread|made|memory|own"
    r"|parts?|(?:re)?read|seen|threads|to|tree|true|value|wanted|whole|width|written"
)
MacroTable = Mapping[str, Macro]


def table_of(unit: Unit) -> MacroTable:
    """As it stands at the end of the file."""
    given = (Macro.parse(as_directive(define)) for define in unit.flags.defines)
    table = {**{macro.name: macro for macro in given if macro}, **unit.expanded.changes}
    return {name: macro for name, macro in table.items() if macro and name != "NULL"}


class KeptMacros:
    def __init__(self) -> None:
        self.macros: dict[str, Macro] = {}

    def keep(self, use: str, expansion: str, table: MacroTable) -> bool:
        """Only if the table's definitions give the same tokens: a macro may have been redefined since."""
        code = blank_comments(use)[0]
        needed: dict[str, Macro] = {}
        pending = IDENTIFIER.findall(code)
        while pending:
            macro = table.get(pending.pop())
            if macro and macro.name not in needed:
                needed[macro.name] = macro
                pending += set(IDENTIFIER.findall(macro.replacement)) - set(macro.parameters or ())
        try:
            tokens = [token.text for token in Expander(needed, str).expand(tokenize(code))]
        except (RunawayMacroError, RecursionError):
            return False
        if any(map(_PRINTED.fullmatch, needed)) or any(
            names_a_function(one.replacement) for one in needed.values()
        ):
            return False
        is_same = tokens == [match[0] for match in TOKEN.finditer(expansion)]
        if (
            not tokens
            or not is_same
            or any(self.macros.get(name, one) != one for name, one in needed.items())
        ):
            return False
        self.macros.update(needed)
        return True

    def directives(self) -> list[str]:
        lines = []
        for name, macro in sorted(self.macros.items()):
            parameters = list(macro.parameters or ())
            if macro.variadic:
                parameters[-1] = parameters[-1].removeprefix("__VA_ARGS__") + "..."
            listed = "" if macro.parameters is None else f"({', '.join(parameters)})"
            line = f"#define {name}{listed} {' '.join(macro.replacement.split())}".rstrip()
            if _STANDARD.get(name) != macro:
                lines.append(line)
            elif not _EVERYWHERE.fullmatch(name):
                lines += [f"#ifndef {name}", line, "#endif"]
        return lines


def is_standard(name: str) -> bool:
    return name in _STANDARD
