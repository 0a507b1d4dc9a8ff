"""Puts probes into the body of one function."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from tree_sitter import Node

from wattlens.source.outline import declared_name, has_word
from wattlens_trainer.profile.probes import loop_probes
from wattlens_trainer.profile.probes.context import Context, MisreadError
from wattlens_trainer.profile.probes.dialects import DONE, READS, UNSEEN_WRITES
from wattlens_trainer.profile.probes.expressions import Expressions, Use, Value
from wattlens_trainer.profile.probes.known_names import Local, declarator_kinds, local_of
from wattlens_trainer.profile.probes.size_slots import SizeSlots, is_loop
from wattlens_trainer.profile.probes.syntax import part, walk
from wattlens_trainer.profile.probes.tally import Straight
from wattlens_trainer.profile.probes.updates import guarded_update

_HOLDERS = frozenset(
    {
        "labeled_statement",
        "attributed_statement",
        "else_clause",
        "try_statement",
        "catch_clause",
        "init_statement",
    }
)


class Statements:
    def __init__(self, context: Context, function: Node, outer: Mapping[str, Local]) -> None:
        self._context, self._syntax, self._function = context, context.syntax, function
        self._parameters = dict(_parameters_of(function, context))
        self._sizes = SizeSlots(context.syntax, part(function, "body"), list(self._parameters))
        self._expressions = Expressions(context, self._sizes.chains, self._nested)
        self._outer = outer
        self._expressions.local = {**outer, **self._parameters}
        self._straight = Straight()

    def body(self) -> str:
        opening = f"struct wattlens_operations {DONE} __attribute__((cleanup(wattlens_flush))) = {{0}};"
        opening += loop_probes.size_array(self._sizes, self._context.dialect)
        opening += "".join(
            self._if_it_owns(name) for name, one in self._parameters.items() if not one.is_reference
        )
        text = self._statement(part(self._function, "body"))
        # In the same block, since GCC builds a result in place only if the outermost one declares it.
        return f"{{ {opening} {text[1:]}"

    def _nested(self, node: Node) -> str:
        if node.type == "compound_statement":
            outer, self._straight = self._straight, Straight()
            text, self._straight = self._statement(node), outer
            return text
        inner = Statements(self._context, node, self._expressions.local)
        return self._syntax.text(node, [(part(node, "body"), inner.body())])

    def _if_it_owns(self, name: str) -> str:
        """Its constructor may fill heap memory that an earlier iteration has used and freed."""
        is_array = self._expressions.local[name].dimensions > 0
        test = f"wattlens_type<decltype({name})>::owns"
        return f" if ({test}) {UNSEEN_WRITES};" if self._syntax.is_cpp and not is_array else ""

    @contextmanager
    def _scope(self) -> Iterator[None]:
        outer = self._expressions.local
        self._expressions.local = dict(outer)
        yield
        self._expressions.local = outer

    def _expression(self, node: Node, use: Use, control: int = 0) -> str:
        return self._value(node, use, control).text

    def _value(self, node: Node, use: Use, control: int = 0) -> Value:
        context = self._context
        try:
            if not node.has_error and not context.is_avoided(node):
                return self._expressions.whole(node, use, self._straight, control)
        except (MisreadError, RecursionError):
            pass
        context.left_alone.add(context.line_of(node))
        is_list = node.type.endswith("_list") or node.type == "string_literal"
        return Value(self._syntax.text(node) if is_list else f"({UNSEEN_WRITES}, {self._syntax.text(node)})")

    def _alone(self, node: Node) -> str:
        """A statement that a branch leads to or from."""
        self._straight = Straight()
        text = self._statement(node)
        self._straight = Straight()
        return text

    def _statement(self, node: Node) -> str:
        syntax = self._syntax
        match node.type:
            case "compound_statement":
                with self._scope():
                    return syntax.text(node, [(one, self._statement(one)) for one in node.named_children])
            case "expression_statement" | "return_statement" | "declaration" if node.has_error:
                self._context.left_alone.add(self._context.line_of(node))
                return syntax.text(node)
            case "expression_statement":
                return syntax.text(
                    node, [(one, self._expression(one, "dropped")) for one in node.named_children]
                )
            case "return_statement":
                return syntax.text(node, [(one, self._returned(one)) for one in node.named_children])
            case "declaration":
                return self._declaration(node)
            case "if_statement":
                with self._scope():
                    return self._if(node)
            case "switch_statement":
                with self._scope():
                    changes = self._header(part(node, "condition"), "{}")
                    return syntax.text(
                        node, [*changes, (part(node, "body"), self._alone(part(node, "body")))]
                    )
            case "case_statement":
                return self._case(node)
            case "for_statement" | "while_statement" | "do_statement" | "for_range_loop":
                with self._scope():
                    return self._loop(node)
            case kind if kind in _HOLDERS:
                return syntax.text(node, [(one, self._alone(one)) for one in node.named_children])
        return syntax.text(node)

    def _returned(self, node: Node) -> str:
        function = self._function
        head = self._syntax.source.own[function.start_byte : part(function, "body").start_byte]
        declarator = function.child_by_field_name("declarator")
        outside = head.split("(")[0] + head.rsplit(")", 1)[-1].partition("->")[2]
        may_be_reference = "reference" in declarator_kinds(declarator) or any(
            word in outside.lower() for word in ("&", "reference", "decltype")
        )
        # A probe around a lone name would keep it from being moved.
        is_name = self._syntax.name(node) is not None and self._syntax.is_cpp
        return self._expression(
            node, "address" if is_name or (self._syntax.is_cpp and may_be_reference) else "result"
        )

    def _declaration(self, node: Node) -> str:
        changes, after = [], ""
        for declarator in node.children_by_field_name("declarator"):
            local, name = local_of(node, declarator), declared_name(declarator)[0]
            value = declarator.child_by_field_name("value") or node.child_by_field_name("value")
            local = local._replace(
                is_const=value is not None and self._must_stay_constant(node, local, value)
            )
            for one in walk(name) if name else ():
                if one.type == "identifier":
                    self._expressions.local[self._syntax.plain(one)] = local
            if value and not local.is_static and not local.is_const:
                changes.append((value, self._initialiser(value, local, name)))
            is_in_block = node.parent is not None and node.parent.type in (
                "compound_statement",
                "case_statement",
            )
            is_object = declarator_kinds(declarator) in ([], ["function"]) and not local.is_static
            is_number = part(node, "type").type in ("primitive_type", "sized_type_specifier")
            if name and name.type == "identifier" and is_in_block and is_object and not is_number:
                after += self._if_it_owns(self._syntax.plain(name))
        return self._syntax.text(node, changes) + after

    def _initialiser(self, value: Node, local: Local, name: Node | None) -> str:
        is_call = value.type == "argument_list"
        text, ready, _ = self._value(
            value, "address" if local.is_reference else "argument" if is_call else "read"
        )
        if name:
            self._straight.ready[self._syntax.plain(name)] = ready
        return text

    def _must_stay_constant(self, declaration: Node, declared: Local, value: Node) -> bool:
        """It may be the length of an array, or the argument of a template."""
        if has_word(declaration, "constexpr", "constinit"):
            return True
        local, variables = self._expressions.local, self._context.names.variables
        return (
            self._syntax.is_cpp
            and declared.is_const
            and not any(one.type in ("this", "lambda_expression") for one in walk(value))
            and all(
                local[name].is_const if name in local else name not in variables
                for name in self._syntax.names_in(value)
            )
        )

    def _header(self, clause: Node, around: str) -> list[tuple[Node, str]]:
        """The changes to what stands in the parentheses of an `if`, a `switch` or a `while`."""
        *before, test = clause.named_children
        changes = [(one, self._statement(one)) for one in before]
        if test.type == "declaration":
            return [*changes, (test, self._declaration(test))]
        return [*changes, (test, around.replace("{}", self._expression(test, "read", control=1)))]

    def _if(self, node: Node) -> str:
        context, clause, then = self._context, part(node, "condition"), part(node, "consequence")
        outer = self._expressions.update
        self._expressions.update = guarded_update(clause.named_children[-1], then, self._syntax) or outer
        place, salt = context.places.get(node.id), context.sites.new_salt()
        if any(child.type == "constexpr" for child in node.children):
            changes = []
        elif place:
            changes = self._header(
                clause,
                f"wattlens_branch(&{DONE}, ({{}}) ? 1 : 0, {salt}, {context.sites.branch_counts(place)})",
            )
        else:
            changes = self._header(clause, "{}")
        changes.append((then, self._alone(then)))
        self._expressions.update = outer
        changes += [(one, self._alone(one)) for one in node.children_by_field_name("alternative")]
        return self._syntax.text(node, changes)

    def _case(self, node: Node) -> str:
        colon = next(child for child in node.children if child.type == ":")
        self._straight = Straight()
        changes = [
            (one, self._statement(one)) for one in node.named_children if one.start_byte > colon.start_byte
        ]
        is_in_block = node.parent is not None and node.parent.type == "compound_statement"
        mark = f": {DONE}.path += {self._context.sites.new_salt()};" if is_in_block else ":"
        return self._syntax.text(node, [(colon, mark), *changes])

    def _loop(self, node: Node) -> str:
        syntax, body = self._syntax, part(node, "body")
        if not is_loop(node):
            return syntax.text(node, [(body, self._statement(body))])
        has_probes = node.id in self._context.places and not loop_probes.is_entered_by_a_jump(
            node, self._function
        )
        if not has_probes and node.id in self._context.places:
            self._context.left_alone.add(self._context.line_of(node))
        probes = loop_probes.LoopProbes(node, self._context, self._sizes) if has_probes else None
        start, changes = "", []
        if node.type == "for_statement" and (first := node.child_by_field_name("initializer")):
            is_declaration = first.type == "declaration"
            text = self._declaration(first) if is_declaration else self._expression(first, "dropped")
            # It runs before the loop starts, so it moves out. Its line markers move with it.
            start = (text if is_declaration else f"{text};") if probes else ""
            changes.append((first, ";" * is_declaration if probes else text))
        own = {name: one for name, one in self._expressions.local.items() if self._outer.get(name) is not one}
        opening = probes.opening(own, self._outer) if probes else ""
        self._straight = Straight()
        element = self._range_header(node, changes) if node.type == "for_range_loop" else ""
        is_turned = self._test(node, probes, changes)
        if step := node.child_by_field_name("update"):
            self._straight = Straight()
            changes.append((step, self._expression(step, "dropped")))
        iteration = probes.iteration(is_turned) if probes else ""
        if node.child_by_field_name("condition") is None:
            iteration += f"{DONE}.control++;"
        changes.append((body, f"{{ {iteration} {element} {self._alone(body)} }}"))
        text = syntax.text(node, changes)
        return f"{{ {start} {opening} {text} }}" if probes else text

    def _test(
        self, node: Node, probes: loop_probes.LoopProbes | None, changes: list[tuple[Node, str]]
    ) -> bool:
        """Whether the test also marks the start of each iteration."""
        test = node.child_by_field_name("condition")
        if test is None:
            return False
        is_clause = node.type != "for_statement"
        declares = (test.named_children[-1] if is_clause else test).type == "declaration"
        is_turned = probes is not None and node.type != "do_statement" and not declares
        around = f"({probes.turn}, {{}})" if probes and is_turned else "{}"
        if is_clause:
            changes += self._header(test, around)
        else:
            changes.append((test, around.replace("{}", self._expression(test, "read", control=1))))
        return is_turned

    def _range_header(self, node: Node, changes: list[tuple[Node, str]]) -> str:
        """A copied element is bound by reference first, so that its read can be traced. Gives its declaration."""
        syntax, declarator = self._syntax, part(node, "declarator")
        local = local_of(node, declarator)._replace(is_const=False)
        for name in syntax.names_in(declarator):
            self._expressions.local[name] = local
        if (
            local.is_reference
            or self._context.is_avoided(declarator)
            or node.child_by_field_name("initializer")
        ):
            return ""
        specifiers = [one for one in node.named_children if one.start_byte < declarator.start_byte]
        element = f"wattlens_element{node.start_byte}"
        changes += [*((one, "") for one in specifiers), (declarator, f"auto &&{element}")]
        code = self._context.access_code(part(node, "right"), READS)
        read = self._context.dialect.used(f"static_cast<decltype({element})>({element})", code)
        return f"{' '.join(map(syntax.plain, (*specifiers, declarator)))} = {read};"


def _parameters_of(function: Node, context: Context) -> Iterator[tuple[str, Local]]:
    """Those that have names. An old-style definition declares them between its head and its body."""
    declarator = function.child_by_field_name("declarator")
    listed = (
        next((one for one in walk(declarator) if one.type == "parameter_list"), None) if declarator else None
    )
    old_style = [one for one in function.named_children if one.type == "declaration"]
    for parameter in (*(listed.named_children if listed else ()), *old_style):
        for inner in parameter.children_by_field_name("declarator"):
            name = declared_name(inner)[0]
            if name and name.type == "identifier" and parameter.type != "variadic_parameter_declaration":
                yield (
                    context.syntax.plain(name),
                    local_of(parameter, inner)._replace(is_parameter=True, is_const=False),
                )
