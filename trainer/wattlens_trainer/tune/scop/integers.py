"""Integer expressions and tests, as affine functions of the counters and the sizes."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping

import islpy as isl

from wattlens.ir import nodes as ir
from wattlens.ir.constants import constant_value
from wattlens.ir.integers import limits
from wattlens.ir.nodes import Expr, Span, Symbol
from wattlens.ir.poly import Atom, Poly
from wattlens.ir.types import Pointer, Scalar, is_integer
from wattlens_trainer.tune.scop import sets
from wattlens_trainer.tune.scop.model import Counter, NotStaticError, Size

# A named constant up to this is built in, so that strides and short loops are known.
_LARGEST_BUILT_IN = 16
_TESTS = {"<": "lt_set", "<=": "le_set", ">": "gt_set", ">=": "ge_set", "==": "eq_set", "!=": "ne_set"}

Path = tuple[Hashable, ...]


def path_of(node: Expr) -> Path | None:
    """Of a variable, or of a field that is reached without a subscript."""
    match node:
        case ir.Name(symbol=symbol):
            return (symbol,)
        case ir.Member(base=ir.Index(base=base, index=None), name=name) if isinstance(base.type, Pointer):
            return (start := path_of(base)) and (*start, "->", name)
        case ir.Member(base=base, name=name):
            return (start := path_of(base)) and (*start, name)
        case ir.Call(name="vector::size", arguments=(ir.AddressOf(operand=vector),)):
            return (start := path_of(vector)) and (*start, "size()")
    return None


class Integers:
    def __init__(
        self,
        changing: set[Path],
        constant_name: Callable[[Expr], tuple[str, Span] | None],
        note_read: Callable[[Expr], None],
    ) -> None:
        self._changing, self._constant_name, self._note_read = changing, constant_name, note_read
        self.counters: dict[Symbol, Counter] = {}
        self.values: Mapping[Symbol, Expr] = {}
        """Of the variables that only name an expression."""
        self.sizes: dict[Hashable, Size] = {}
        self.fixed: dict[str, str] = {}
        self.in_range: list[tuple[isl.Set, Expr]] = []
        """Where what was last read does not wrap round. The caller knows where it is evaluated."""

    def is_fixed(self, node: Expr) -> bool:
        path = path_of(node)
        if path is None or path[0] in self.counters or path[0] in self.values:
            return False
        return not any(path[:end] in self._changing for end in range(1, len(path) + 1))

    def affine(self, node: Expr) -> isl.PwAff:
        if (leaf := self._leaf(node)) is not None:
            found = sets.linear(leaf)
            assert found is not None
            return self._unwrapped(found, node)
        match self._plain(node):
            case same if same is not node:
                value = self.affine(same)
                self.note_conversion(value, same, node)
            case ir.Unary(op="-", operand=operand):
                value = self.affine(operand).neg()
            case ir.Binary(op="+" | "-" | "*" as op, left=left, right=right):
                one, other = self.affine(left), self.affine(right)
                if op == "*" and not (one.is_cst() or other.is_cst()):
                    assert isinstance(node, ir.Binary)
                    one, other = self._with_a_constant(node, one, other)
                value = one.add(other) if op == "+" else one.sub(other) if op == "-" else one.mul(other)
            case ir.Binary(op="/" | "%" | ">>" | "<<" as op, left=left, right=right):
                value = self._scaled(node, op, self._operand(left, node), self.built_in(right))
            case ir.Call(effect="min" | "max" as effect, arguments=(left, right)):
                value = getattr(self._operand(left, node), effect)(self._operand(right, node))
            case ir.Conditional(condition=condition, then=then, otherwise=otherwise):
                where = self.test(condition)
                sides = self.affine(then), self.affine(otherwise)
                value = (
                    sides[0].intersect_params(where).union_add(sides[1].intersect_params(where.complement()))
                )
            case _:
                raise _not_affine(node)
        return self._unwrapped(value, node)

    def _with_a_constant(
        self, product: ir.Binary, left: isl.PwAff, right: isl.PwAff
    ) -> tuple[isl.PwAff, isl.PwAff]:
        """A large named constant is read as a size, but as a factor it must be built in."""
        if (factor := self.built_in(product.right)) is not None:
            return left, sets.number(factor)
        if (factor := self.built_in(product.left)) is not None:
            return sets.number(factor), right
        raise NotStaticError(product, "multiplies two variables")

    def note_conversion(self, value: isl.PwAff, source: Expr, target: Expr) -> None:
        if is_integer(source.type) and is_integer(target.type):
            (least, most), (lowest, highest) = limits(source.type), limits(target.type)
            if least < lowest or most > highest:
                self._note_range(value, target)

    def polynomial(self, node: Expr) -> Poly | None:
        """None if it takes more than sums and products."""
        if (leaf := self._leaf(node)) is not None:
            return leaf
        match self._plain(node):
            case same if same is not node:
                value = self.polynomial(same)
                if value is not None and (linear := sets.linear(value)) is not None:
                    self.note_conversion(linear, same, node)
                return value
            case ir.Unary(op="-", operand=operand):
                return None if (value := self.polynomial(operand)) is None else -value
            case ir.Binary(op="+" | "-" | "*" as op, left=left, right=right):
                one, other = self.polynomial(left), self.polynomial(right)
                if one is not None and other is not None:
                    return one + other if op == "+" else one - other if op == "-" else one * other
        return None

    def require_a_polynomial(self, node: Expr) -> None:
        """For a subscript that multiplies variables. Names the part that keeps it from being a row and a column."""
        if self.polynomial(node) is not None:
            return
        match self._plain(node):
            case same if same is not node:
                self.require_a_polynomial(same)
            case ir.Binary(op="+" | "-" | "*", left=left, right=right):
                self.require_a_polynomial(left)
                self.require_a_polynomial(right)
        self.affine(node)
        raise NotStaticError(
            node,
            "is more than a sum or a product, beside a product of variables",
            "give the array rows of their own, as in a[i][j]",
        )

    def test(self, node: Expr) -> isl.Set:
        match node:
            case ir.Unary(op="!", operand=operand):
                return self.test(operand).complement()
            case ir.Binary(op="&&", left=left, right=right):
                return self.test(left).intersect(self.test(right))
            case ir.Binary(op="||", left=left, right=right):
                return self.test(left).union(self.test(right))
            case ir.Binary(op=op, left=left, right=right) if op in _TESTS:
                compare: Callable[[isl.PwAff], isl.Set] = getattr(self._operand(left, right), _TESTS[op])
                return compare(self._operand(right, left))
        return self.affine(node).ne_set(sets.number(0))

    def test_if_affine(self, node: Expr) -> isl.Set | None:
        known = len(self.in_range)
        try:
            return self.test(node)
        except NotStaticError:
            del self.in_range[known:]
            return None

    def built_in(self, node: Expr) -> int | None:
        value = constant_value(node)
        for part in ir.walk(node) if value is not None else ():
            if (
                isinstance(part, Expr)
                and (name := self._constant_name(part))
                and (own := constant_value(part)) is not None
            ):
                self.fixed[name[0]] = str(own)
        return value

    def _scaled(self, node: Expr, op: str, value: isl.PwAff, by: int | None) -> isl.PwAff:
        if by is None or by <= 0 or (op in ("<<", ">>") and by > 30):
            raise NotStaticError(node, "divides or shifts by what is not a positive constant")
        if op in ("<<", ">>"):
            return value.mul(sets.number(1 << by)) if op == "<<" else value.div(sets.number(1 << by)).floor()
        return value.tdiv_q(sets.number(by)) if op == "/" else value.tdiv_r(sets.number(by))

    def _plain(self, node: Expr) -> Expr:
        """What it stands for, or else itself."""
        match node:
            case ir.Name(symbol=symbol) if symbol in self.values and _is_wide(node):
                return self.values[symbol]
            case ir.Cast(operand=operand) | ir.Unary(op="+", operand=operand) if _is_wide(node):
                return operand
        return node

    def _leaf(self, node: Expr) -> Poly | None:
        if not is_integer(node.type) or node.type.volatile:
            raise NotStaticError(node, "is not a plain integer")
        value = constant_value(node)
        if value is not None and (name := self._constant_name(node)):
            if value > _LARGEST_BUILT_IN and not name[0].startswith("sizeof("):
                return self._size(name[0], name[1], node.type, value)
            self.fixed[name[0]] = str(value)
            return Poly.of(value)
        if value is not None and not isinstance(node, ir.Binary | ir.Cast | ir.Unary):
            return Poly.of(value)
        if isinstance(node, ir.Name) and node.symbol in self.counters:
            return Poly.of(self.counters[node.symbol].atom)
        if self.is_fixed(node):
            self._note_read(node)
            return self._size(path_of(node), node.span, node.type)
        return None

    def _size(self, key: Hashable, span: Span, type_: Scalar, value: int | None = None) -> Poly:
        if key not in self.sizes:
            self.sizes[key] = Size(Atom(f"p{len(self.sizes)}", "input"), span, type_, value)
        return Poly.of(self.sizes[key].atom)

    def _operand(self, node: Expr, beside: Expr) -> isl.PwAff:
        """C makes it unsigned if the other is."""
        return self._unwrapped(self.affine(node), beside)

    def _unwrapped(self, value: isl.PwAff, like: Expr) -> isl.PwAff:
        if is_integer(like.type) and not like.type.signed and like.type.bits >= 32:
            self._note_range(value, like)
        return value

    def _note_range(self, value: isl.PwAff, like: Expr) -> None:
        assert is_integer(like.type)
        least, most = map(sets.number, limits(like.type))
        self.in_range += [(value.ge_set(least), like), (value.le_set(most), like)]


def _is_wide(node: Expr) -> bool:
    return is_integer(node.type) and node.type.bits >= 32


def _not_affine(node: Expr) -> NotStaticError:
    if isinstance(node, ir.Index) or (isinstance(node, ir.Member) and path_of(node) is None):
        return NotStaticError(node, "is read from an array")
    if path_of(node):
        return NotStaticError(node, "changes inside the loops, and is not a counter of one around it")
    return NotStaticError(node, "is not an affine function of the counters")
