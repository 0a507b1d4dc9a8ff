"""The way into this package: chosen statements in, a file of plain C out."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from wattlens.ir import flow
from wattlens.ir import nodes as ir
from wattlens.ir.nodes import Function, Node, Symbol
from wattlens.ir.types import Array, Pointer, Reference, Struct, Type
from wattlens.port.extract import requirements
from wattlens.port.extract.calls import callee, is_taken_apart
from wattlens.port.extract.expressions import local_name
from wattlens.port.extract.module import Module, not_portable
from wattlens.port.extract.paths import THROUGH, Path
from wattlens.port.extract.scope import Scope
from wattlens.port.extract.statements import CONSTANT_TABLE, Statements
from wattlens.port.macros import is_standard
from wattlens.port.names import portable
from wattlens.port.selection import Selection
from wattlens.port.text import STEP, indented, laid_out
from wattlens.source.outline import Outline
from wattlens.source.unit import Unit

NUMBER = re.compile(r"[-+*/()<\s]*(?:\d[\w.]*[-+*/()<\s]*)+")


@dataclass(frozen=True, eq=False)
class Input:
    """One parameter of the extracted function."""

    name: str
    path: Path
    type: Type
    is_result: bool
    """The loops change the variable itself, and its new value is wanted afterwards."""

    is_swapped: bool = False
    """The elements of a vector that trades its buffer with another."""

    @property
    def is_array(self) -> bool:
        return isinstance(self.type, Pointer)

    @property
    def is_shared(self) -> bool:
        """A pointer elsewhere could lead to it."""
        root = self.path.root
        is_reachable = (
            root.address_taken or root.storage in ("global", "static") or isinstance(root.type, Reference)
        )
        is_hidden = (
            self.path.container or self.path.is_dimension or (root.const and THROUGH not in self.path.steps)
        )
        return (is_reachable or THROUGH in self.path.steps) and not is_hidden


@dataclass(frozen=True)
class Extraction:
    directives: list[str]
    declarations: list[str]
    opening: str
    """The file, up to the brace of its last function, whose parameters are the inputs."""
    body: str
    """The rest. Its last statements read the results."""
    inputs: list[Input]
    locals: list[Symbol]
    """Declared outside the loops, but neither their earlier nor their later values matter."""
    fixed: dict[str, str]
    """Named constants whose values the port is written for."""
    copied: dict[Outline, Unit]
    equal_sizes: list[tuple[str, str]]
    """Inputs that the port takes to be equal: the sizes of vectors that it swaps."""
    checks_bounds: bool
    """It calls `at`, so a subscript beyond a container's end must still throw."""

    def source(self, first_statements: Sequence[str]) -> str:
        return "\n".join((self.opening, *indented(first_statements), self.body, ""))


def extract(selection: Selection, units: Callable[[], Sequence[Unit]]) -> Extraction:
    statements, function = selection.statements, selection.function
    requirements.require_real_types(selection)
    if jump := next(
        (jump for one in statements for jump in flow.jumps_out(one) if _leaves(jump, statements)), None
    ):
        raise not_portable(f"the {jump.kind} that leaves the loop", "set a flag and use break")
    module = Module(units, _variable_names(statements))
    sunk = {symbol for symbols in selection.sunk.values() for symbol in symbols}
    needed = flow.needed(statements)
    outside = [symbol for symbol in flow.free(*statements) if symbol not in sunk]
    locals_ = [one for one in outside if one not in needed and _is_only_a_temporary(one, selection)]
    span = statements[0].span[0], statements[-1].span[1]
    tables = {match["name"] for match in CONSTANT_TABLE.finditer(function.text, *span)}
    statics = {symbol for symbol in outside if symbol.storage == "static" and symbol.name in tables}
    own = flow.declared(*statements) | sunk | set(locals_) | statics
    scope = Scope(module, lambda symbol: symbol not in own, set(map(local_name, own)), is_helper=False)
    text = module.text_of(function)
    writer = Statements(text, scope, None, selection.sunk)
    writer.note_jumps(*statements)
    list(writer.edits(*statements))
    scope.settle()
    body = laid_out(text.write(span, writer.edits(*statements)), text.indent(span), STEP)
    parameters = [scope.declaration(path) for path in scope.parameters]
    swapped = {vector.then("_") for pair in scope.swapped for vector in pair}
    inputs = [
        Input(
            name,
            path,
            scope.type_of(path),
            path in scope.written and _is_wanted(path, selection),
            path in swapped,
        )
        for path, name in scope.parameters.items()
    ]
    for one in inputs:
        requirements.require_nameable(one.path, selection)
    requirements.require_known_layouts(selection.unit, module.copied, (one.path.root for one in inputs))
    lines = [
        *(f"{STEP}{module.declaration(symbol.type, local_name(symbol))};" for symbol in locals_),
        body,
        *(f"{STEP}(void){one.name};" for one in inputs if one.is_result or one.is_swapped),
        "}",
    ]
    directives, declarations = list(map(portable, module.macros.directives())), module.declarations()
    sizes = list(dict.fromkeys(scope.use(vector.then("_size")) for pair in scope.swapped for vector in pair))
    equal_sizes = [(size, sizes[0]) for size in sizes[1:]]
    head = f"void wattlens_extracted({', '.join(parameters) or 'void'})\n{{"
    opening = "\n".join(("#include <math.h>", *directives, *declarations, *module.helpers.values(), head))
    declared_inside = set(re.findall(r"\bconst(?:expr)?\b[^;=]*?(\w+)\s*=", text.expanded(span)))
    fixed = {name: str(value) for name, value in writer.constants.items() if name not in declared_inside}
    fixed.update(
        (use, value)
        for use, value in text.kept_uses.items()
        if use.isidentifier() and not is_standard(use) and NUMBER.fullmatch(value)
    )
    return Extraction(
        directives,
        declarations,
        opening,
        "\n".join(lines),
        inputs,
        [*locals_, *sunk],
        fixed,
        module.copied,
        equal_sizes,
        module.checks_bounds,
    )


def _leaves(jump: ir.Jump, statements: Sequence[ir.Stmt]) -> bool:
    labels = (node.name for one in statements for node in ir.walk(one) if isinstance(node, ir.Label))
    return jump.kind != "goto" or jump.label not in labels


def _variable_names(roots: Sequence[Node]) -> set[str]:
    """Of the loops and of all that they call."""
    names: set[str] = set()
    seen: set[Function] = set()
    pending = list(roots)
    while pending:
        root = pending.pop()
        # A temporary is named after its type.
        symbols = (*flow.declared(root), *flow.named(root))
        names.update(local_name(one) for one in symbols if one.name != getattr(one.type, "name", None))
        for node in ir.walk(root):
            function = callee(node) if isinstance(node, ir.Call) and not node.effect else None
            if function and function not in seen and not function.modelled:
                seen.add(function)
                names.update(map(local_name, function.parameters))
                pending.append(function.body)
    return names


def _is_only_a_temporary(symbol: Symbol, selection: Selection) -> bool:
    is_simple = not isinstance(symbol.type, Reference | Struct) and not is_taken_apart(symbol.type)
    return is_simple and not _is_wanted(Path(symbol), selection)


def _is_wanted(path: Path, selection: Selection) -> bool:
    root = path.root
    is_own = root.storage in ("local", "parameter") and not isinstance(root.type, Reference)
    is_variable = not isinstance(path.type, Struct | Array)
    return is_variable and (not is_own or THROUGH in path.steps or root in selection.live)
