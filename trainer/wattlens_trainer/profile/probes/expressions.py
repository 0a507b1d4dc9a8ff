"""Puts probes into an expression, keeping its type, its value and whether it is a place."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

from tree_sitter import Node

from wattlens.source.lexer import number
from wattlens_trainer.profile.probes import dialects
from wattlens_trainer.profile.probes.callees import Callee, callee_of
from wattlens_trainer.profile.probes.context import Context, MisreadError
from wattlens_trainer.profile.probes.dialects import BY_NAME, DONE, HANDS_OVER, READS, UNSEEN_WRITES, WRITES
from wattlens_trainer.profile.probes.known_names import Local
from wattlens_trainer.profile.probes.syntax import operator_of, part, unwrapped
from wattlens_trainer.profile.probes.tally import Kind, Straight, Tally
from wattlens_trainer.profile.probes.updates import SETS_A_CONSTANT, Update, update_in

Use = Literal[
    "read",
    "address",  # only where it is matters
    "base",  # of a subscript or an arrow
    "argument",  # of a function that may take it by reference
    "dropped",
    "result",  # read, but it may be void
]

_COMPARISONS = frozenset({"<", ">", "<=", ">=", "==", "!="})
_LITERALS = frozenset({"number_literal", "char_literal", "true", "false", "null", "sizeof_expression"})
_PLACES = frozenset({"subscript_expression", "pointer_expression", "field_expression"})
_CONTAINERS = frozenset(
    {
        "extension_expression",
        "initializer_list",
        "initializer_pair",
        "argument_list",
        "subscript_argument_list",
        "compound_literal_expression",
    }
)
# Before a call in which the program may end, or wait until it is ended.
_FLUSH = f"wattlens_flush(&{DONE})"
_BEFORE_A_CALL = {
    "changes": UNSEEN_WRITES,
    "reads": f"{_FLUSH}, wattlens_unseen_reads()",
    "jumps": f"{_FLUSH}, wattlens_jumps_away()",
    "ends": f"{_FLUSH}, wattlens_finish()",
    "exits": _FLUSH,
}


class Value(NamedTuple):
    text: str
    ready: int = 0
    """The length of the longest chain of operations that leads to it."""
    is_constant: bool = False


class Expressions:
    """For one function. `nested` rewrites a lambda or the block of a statement expression."""

    def __init__(self, context: Context, size_chains: dict[int, str], nested: Callable[[Node], str]) -> None:
        self._context, self._syntax, self._dialect = context, context.syntax, context.dialect
        self._size_chains, self._nested = size_chains, nested
        self.local: dict[str, Local] = {}
        self.update: Update | None = None
        self._tally = Tally(Straight())

    def whole(self, node: Node, use: Use, straight: Straight, control: int = 0) -> Value:
        """An expression with the probe that counts its operations."""
        if node.type in ("initializer_list", "argument_list", "initializer_pair"):
            items = (
                node.children_by_field_name("value")
                if node.type == "initializer_pair"
                else node.named_children
            )
            return Value(
                self._syntax.text(node, [(one, self.whole(one, use, straight).text) for one in items])
            )
        with self._counting(straight, control) as tally:
            value = self._rewrite(node, use)
            return value._replace(text=tally.before(value.text))

    @contextmanager
    def _counting(self, straight: Straight, control: int) -> Iterator[Tally]:
        outer, self._tally = self._tally, Tally(straight, control)
        try:
            yield self._tally
        finally:
            self._tally = outer

    def _rewrite(self, node: Node, use: Use) -> Value:
        value = self._by_type(node, use)
        if (
            use in ("read", "argument")
            and (slot := self._size_chains.get(node.id))
            and not self._is_bits(node)
        ):
            return value._replace(
                text=f"({self._dialect.size(slot, self._syntax.plain(node))}, {value.text})"
            )
        return value

    def _by_type(self, node: Node, use: Use) -> Value:
        syntax = self._syntax
        if syntax.is_cast(node):
            return self._around(node, [(node.named_children[-1], "result")])
        match node.type:
            case "subscript_expression" | "field_expression" | "identifier" | "number_literal":
                return self._accessed(node, use)
            case "pointer_expression" if operator_of(node) == "*":
                return self._accessed(node, use)
            case "pointer_expression":
                return self._around(node, [(part(node, "argument"), "address")])
            case "parenthesized_expression":
                return self._around(node, [(one, use) for one in node.named_children])
            case "comma_expression":
                return self._around(node, [(part(node, "left"), "dropped"), (part(node, "right"), use)])
            case "binary_expression" | "unary_expression":
                return self._operation(node)
            case "assignment_expression" | "update_expression":
                return self._assignment(node, use)
            case "conditional_expression":
                return self._choice(node, use)
            case "call_expression":
                return self._call(node, use)
            case "lambda_expression" | "compound_statement":
                return Value(self._nested(node))
            case "new_expression" | "delete_expression":
                return Value(f"({UNSEEN_WRITES}, {syntax.text(node)})")
            case "template_function" if self._is_variable(syntax.plain(part(node, "name"))):
                raise MisreadError
            case kind if kind in _CONTAINERS:
                inner: Use = "result" if kind == "extension_expression" else "read"
                return self._around(node, [(one, inner) for one in node.named_children])
        return Value(syntax.text(node), is_constant=node.type in _LITERALS)

    def _around(
        self, node: Node, operands: list[tuple[Node, Use]], changes: Iterable[tuple[Node, str]] = ()
    ) -> Value:
        values = [(operand, self._rewrite(operand, use)) for operand, use in operands]
        return Value(
            self._syntax.text(node, [*changes, *((operand, value.text) for operand, value in values)]),
            max((value.ready for _, value in values), default=0),
            all(value.is_constant for _, value in values),
        )

    def _is_variable(self, name: str) -> bool:
        names = self._context.names
        return name in self.local or (name in names.variables and name not in names.functions)

    def _kind(self, node: Node) -> Kind:
        node, syntax, tally = unwrapped(node), self._syntax, self._tally
        operator = operator_of(node)
        if node.type == "binary_expression" and operator in ("+", "-", "*", "/"):
            return tally.joined(self._kind(part(node, "left")), self._kind(part(node, "right")))
        if node.type == "binary_expression":
            is_stream = syntax.is_cpp and operator in ("<<", ">>")
            return self._kind(part(node, "left")) if is_stream else dialects.INTEGER
        text = syntax.plain(node)
        if node.type == "number_literal" and not text.isidentifier():
            type_ = number(text.lstrip("+- "))[1]
            return {"float": dialects.SINGLE, "double": dialects.WIDE}.get(type_.name, dialects.INTEGER)
        # A lambda or a statement expression cannot be repeated.
        if node.type in _LITERALS - {"number_literal"} or "{" in text:
            return dialects.INTEGER
        return tally.named(self._dialect.kind(text))

    def _operation(self, node: Node) -> Value:
        operator = operator_of(node)
        if operator in ("&&", "||", "and", "or"):
            left, right = part(node, "left"), part(node, "right")
            self._tally.control += 1
            first, second = self._rewrite(left, "read"), self.whole(right, "read", Straight())
            return Value(self._syntax.text(node, [(left, first.text), (right, second.text)]), first.ready)
        operands = node.named_children
        value = self._around(node, [(one, "read") for one in operands])
        if value.is_constant or (operator == "+" and len(operands) == 1):
            return value
        if operator in _COMPARISONS:
            kind = self._tally.joined(*map(self._kind, operands))
        else:
            kind = self._kind(operands[0] if len(operands) == 1 else node)
        self._tally.add(kind, operator in ("/", "%"))
        return Value(value.text, self._tally.straight.step(value.ready))

    def _choice(self, node: Node, use: Use) -> Value:
        test = part(node, "condition")
        self._tally.control += 1
        tested = self._rewrite(test, "read")
        then = node.child_by_field_name("consequence")
        arms = [
            (arm, self.whole(arm, use, Straight()))
            for arm in filter(None, (then, part(node, "alternative")))
            if unwrapped(arm).type != "throw_expression"
        ]
        changes = [(arm, value.text) for arm, value in arms]
        if then and not tested.is_constant:
            changes.append(
                (test, f"wattlens_choose(&{DONE}, ({tested.text}) ? 1 : 0, {self._context.sites.new_salt()})")
            )
        else:
            changes.append((test, tested.text))
        is_constant = tested.is_constant and all(value.is_constant for _, value in arms)
        self._tally.control -= is_constant
        return Value(self._syntax.text(node, changes), tested.ready, is_constant)

    def _call(self, node: Node, use: Use) -> Value:
        callee = callee_of(node, self._syntax, self._context.names, self.local)
        if callee.role == "untouchable":
            return Value(self._syntax.text(node))
        value = self._bare_call(node, callee)
        if callee.role == "conversion":
            return value
        if callee.role == "arithmetic":
            self._tally.add(self._kind(node))
            return Value(value.text, self._tally.straight.step(value.ready))
        self._tally.control += 1
        text = value.text
        # In C++ it may return a reference, as `image.at(y, x)` does.
        if self._syntax.is_cpp and use in ("read", "argument") and callee.role in ("harmless", "user"):
            text = self._dialect.used(text, self._code(node, READS if use == "read" else HANDS_OVER))
        before = _BEFORE_A_CALL.get(callee.role)
        if callee.role == "user":
            before = self._context.sites.callee_check(callee.name, self._takes_memory(node, callee))
        elif callee.role == "writes":
            before = f"{_FLUSH}, wattlens_unseen_call({self._takes_memory(node, callee)})"
        return Value(f"({before}, {text})" if before else text, value.ready)

    def _takes_memory(self, call: Node, callee: Callee) -> str:
        """A constant expression."""
        arguments = [unwrapped(one) for one in part(call, "arguments").named_children]
        may_be_references = not self._takes_values(callee) and any(one.type in _PLACES for one in arguments)
        is_method = unwrapped(part(call, "function")).type == "field_expression"
        texts = list(map(self._syntax.plain, arguments))
        if may_be_references or is_method or any("{" in text or "..." in text for text in texts):
            return "1"
        return f"!({' && '.join(map(self._dialect.is_number, texts)) or 1})"

    def _takes_values(self, callee: Callee) -> bool:
        names = self._context.names
        return (
            not self._syntax.is_cpp
            or callee.role in ("arithmetic", "reads", "copies", "fills")
            or (callee.name in names.functions and callee.name not in names.may_change_arguments)
            or (callee.role == "conversion" and callee.name not in ("move", "forward"))
        )

    def _block_probe(self, call: Node, role: str) -> list[tuple[Node, str]]:
        """Turns a call of `memcpy` or `memset` into one of a probe that does the same."""
        arguments = part(call, "arguments")
        to, source, *_ = arguments.named_children
        codes = [self._code(source, READS)] if role == "copies" else []
        given = ", ".join(
            (f"&{DONE}", self._dialect.unit, *(f"{code}u" for code in (*codes, self._code(to, WRITES))))
        )
        name = "wattlens_copy" if role == "copies" else "wattlens_fill"
        return [(part(call, "function"), name), (arguments.children[0], f"({given}, ")]

    def _bare_call(self, node: Node, callee: Callee) -> Value:
        function, takes_values = unwrapped(part(node, "function")), self._takes_values(callee)
        arguments = part(node, "arguments").named_children
        operands: list[tuple[Node, Use]] = [
            (one, "read" if takes_values else "argument") for one in arguments
        ]
        if function.type == "field_expression":
            operands.append(
                (part(function, "argument"), "base" if operator_of(function) == "->" else "address")
            )
        elif function.type in ("lambda_expression", "template_function"):
            operands.append((function, "address"))
        is_block = callee.role in ("copies", "fills") and len(arguments) == 3
        changes = self._block_probe(node, callee.role) if is_block else []
        return self._around(node, operands, changes)._replace(is_constant=False)

    def _place(self, node: Node) -> tuple[Value, int | None]:
        """With probes for what leads to it; and its flags, or None if it is not watched."""
        syntax, node = self._syntax, unwrapped(node)
        if name := syntax.name(node):
            return Value(name), self._flags_of(name)
        if node.type == "subscript_expression":
            base, *indexes = node.named_children
            operands: list[tuple[Node, Use]] = [(one, "read") for one in indexes]
            value = self._around(node, [(base, "address" if self._is_row(base) else "base"), *operands])
        elif node.type == "pointer_expression" or (
            node.type == "field_expression" and operator_of(node) == "->"
        ):
            value = self._around(node, [(part(node, "argument"), "base")])
        elif node.type == "field_expression":
            holder = unwrapped(part(node, "argument"))
            inner, flags = self._place(holder)
            text = inner.text if holder == part(node, "argument") else f"({inner.text})"
            is_place = holder.type != "call_expression" or syntax.is_cpp
            value = Value(syntax.text(node, [(part(node, "argument"), text)]), inner.ready)
            return value, flags if is_place and not self._is_bits(node) else None
        else:
            is_call = node.type == "call_expression" and syntax.is_cpp
            return self._rewrite(node, "address"), 0 if is_call else None
        # A compound literal would not outlive the probe's braces.
        if self._is_bits(node) or "{" in syntax.plain(node):
            return value, None
        is_member = node.type == "field_expression" and unwrapped(part(node, "argument")).type == "this"
        return value, BY_NAME if is_member else 0

    def _is_bits(self, node: Node) -> bool:
        field = node.child_by_field_name("field") if node.type == "field_expression" else node
        return field is not None and self._syntax.plain(field) in self._context.names.bit_fields

    def _is_row(self, node: Node) -> bool:
        """Of a local array. C++ templates cannot take one whose length is variable."""
        depth, inner = 0, unwrapped(node)
        while inner.type == "subscript_expression":
            depth, inner = depth + 1, unwrapped(inner.named_children[0])
        local = self.local.get(self._syntax.name(inner) or "")
        return local is not None and depth < local.dimensions

    def _flags_of(self, name: str) -> int | None:
        names, local = self._context.names, self.local.get(name)
        if local.is_reference if local else name in names.references:
            return 0
        is_shared = local.is_static if local else name in names.variables and name not in names.bit_fields
        # A global that serves as a loop's counter would be private in any port.
        return BY_NAME if is_shared and name in names.assigned and name not in names.counters else None

    def _code(self, node: Node, flags: int, update: int = 0) -> int:
        if self.update and self.update.target == self._syntax.key(node):
            update = self.update.kind
        return self._context.access_code(node, flags | update << dialects.UPDATE_SHIFT)

    def _accessed(self, node: Node, use: Use) -> Value:
        syntax, straight = self._syntax, self._tally.straight
        if node.type == "number_literal" and not syntax.name(node):
            return Value(syntax.text(node), is_constant=True)
        value, flags = self._place(node)
        ready = max(value.ready, straight.ready.get(syntax.key(node), 0))
        if flags is None or use in ("address", "dropped"):
            return Value(value.text, ready)
        code = self._code(node, flags | (HANDS_OVER if use == "argument" else READS))
        is_step = not flags & BY_NAME and use != "base"
        return Value(
            self._dialect.used(value.text, code, use == "base"), straight.step(ready) if is_step else ready
        )

    def _assignment(self, node: Node, use: Use) -> Value:
        outer = self.update
        if use == "dropped":
            self.update = update_in(node, self._syntax) or outer
        try:
            return self._stored(node)
        finally:
            self.update = outer

    def _stored(self, node: Node) -> Value:
        syntax, tally, operator = self._syntax, self._tally, operator_of(node)
        given = node.child_by_field_name("right")
        written = part(node, "left" if given else "argument")
        target = unwrapped(written)
        value = self._rewrite(given, "read") if given else Value("")
        place, flags = self._place(target)
        place_text = place.text if target == written else f"({place.text})"
        ready, is_in_memory = max(value.ready, place.ready), flags is not None and not flags & BY_NAME
        if operator != "=":
            old = max(place.ready, tally.straight.ready.get(syntax.key(target), 0))
            ready = tally.straight.step(value.ready, tally.straight.step(old) if is_in_memory else old)
            is_real = given is not None and operator in ("+=", "-=", "*=", "/=")
            kind = tally.joined(
                self._kind(target), self._kind(given) if given and is_real else dialects.INTEGER
            )
            tally.add(kind, operator in ("/=", "%="))
        elif syntax.is_cpp and flags is None and not value.is_constant:
            tally.copies(self._kind(target))
        ready = tally.straight.ready[syntax.key(target)] = (
            tally.straight.step(ready) if is_in_memory else ready
        )
        if flags is None:
            return Value(
                syntax.text(node, [(written, place_text), *([(given, value.text)] if given else [])]), ready
            )
        is_constant = operator == "=" and value.is_constant
        code = self._code(target, flags | WRITES | READS * (operator != "="), SETS_A_CONSTANT * is_constant)
        if given is None:
            return Value(syntax.text(node, [(written, self._dialect.used(place_text, code))]), ready)
        between = syntax.source.text[written.end_byte : given.start_byte]
        return Value(self._dialect.assigned(place_text, between + value.text, code), ready)
