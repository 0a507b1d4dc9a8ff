"""Recognises matrix products and convolutions, for which a library beats any generated kernel.

All are sums of products of two array elements. The tree shows that a statement adds such a product, since
the trace does not follow real numbers; the loops in which the two subscripts move show which kind it is.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from math import prod

from wattlens.analysis.facts import Facts
from wattlens.analysis.trace import Access, Guard, LoopRun, Use
from wattlens.analysis.updates import same
from wattlens.findings import Note
from wattlens.ir import nodes as ir
from wattlens.ir.conditions import Choice, tests, with_operands
from wattlens.ir.poly import ONE, Poly
from wattlens.ir.types import Scalar, is_float, same_layout

_MAX_EXPRESSION_DEPTH = 12
# A sum over three colours or four coordinates is no work for cuBLAS.
_SHORTEST_MATRIX_ROW = 8
_BLAS_LETTERS = {32: "S", 64: "D"}
_NPP_PIXELS = {
    ("float", 32, True): "32f",
    ("float", 64, True): "64f",
    ("int", 8, False): "8u",
    ("int", 16, False): "16u",
    ("int", 16, True): "16s",
}
_OPENCV_PIXELS = ("32f", "8u", "16u")


@dataclass(frozen=True)
class _SumOfProducts:
    first: Access
    second: Access
    summed: frozenset[LoopRun]
    outputs: frozenset[LoopRun]
    """Each of their iterations has a sum of its own."""
    guard: Guard

    @property
    def loops(self) -> frozenset[LoopRun]:
        return self.summed | self.outputs

    def outputs_only_in(self, one: Access, other: Access) -> frozenset[LoopRun]:
        return (self.outputs & one.place.loops) - other.place.loops


def library_note(root: LoopRun, facts: Facts) -> Note | None:
    """Names the call for the deepest matrix product or convolution in the nest, if there is one."""
    sums = sorted(_sums_of_products(root, facts), key=lambda one: -len(one.loops))
    for one in sums:
        if found := _library_call(one):
            kind, call = found
            return Note("library-call", f"this nest holds {kind}: {call} beats a generated kernel")
    return None


def _sums_of_products(root: LoopRun, facts: Facts) -> Iterator[_SumOfProducts]:
    # Inside a callee, every access has the call's span, so none can be matched with its node.
    for loop in (run for run in root.nest() if run.is_own):
        updates = {
            event.span: event
            for event in loop.events
            if isinstance(event, Use | Access) and event.is_write and event.update == "+"
        }
        for node in _outside_inner_loops(loop.node.body):
            if not isinstance(node, ir.Assign) or node.target.span not in updates:
                continue
            term = _added_term(node)
            elements = _Factors(root).of(term) if term else None
            if elements and (found := _over_loops(root, loop, updates[node.target.span], elements, facts)):
                yield found


def _outside_inner_loops(node: ir.Node | None) -> Iterator[ir.Node]:
    if node is not None and not isinstance(node, ir.Loop):
        yield node
        for child in ir.children(node):
            yield from _outside_inner_loops(child)


def _added_term(update: ir.Assign) -> ir.Expr | None:
    value = update.value
    if update.op:
        return value
    if not isinstance(value, ir.Binary):
        return None
    if same(value.left, update.target):
        return value.right
    return value.left if same(value.right, update.target) else None


class _Factors:
    """Breaks a product into the array elements that it multiplies, through the scalars that hold them."""

    def __init__(self, root: LoopRun) -> None:
        self._reads = [access for access in root.accesses if not access.is_write]
        self._values: dict[ir.Symbol, list[ir.Expr]] = {}
        for node in ir.walk(root.node):
            if isinstance(node, ir.Declare) and node.value:
                self._values.setdefault(node.symbol, []).append(node.value)
            elif isinstance(node, ir.Assign) and isinstance(node.target, ir.Name):
                self._values.setdefault(node.target.symbol, []).append(node if node.op else node.value)

    def of(self, node: ir.Expr, depth: int = 0) -> list[Access] | None:
        """None unless it is a product of elements and of values that stay the same throughout the nest."""
        if self._is_fixed(node):
            return []
        parts = self._parts(node)
        if parts is None:
            reads = [read for read in self._reads if read.span == node.span]
            return reads[-1:] if reads and _is_element(node) else None
        if depth > _MAX_EXPRESSION_DEPTH:
            return None
        found = [self.of(part, depth + 1) for part in parts]
        return None if None in found else [element for elements in found for element in elements or ()]

    def _parts(self, node: ir.Expr) -> list[ir.Expr] | None:
        match node:
            case ir.Cast(operand=operand) if is_float(node.type) or not is_float(operand.type):
                return [operand]
            case ir.Unary(op="-" | "+", operand=operand):
                return [operand]
            case ir.Binary(op="*", left=left, right=right):
                return [left, right]
            case ir.Binary(op="/", left=left, right=right) if is_float(node.type) and self._is_fixed(right):
                return [left]
            case ir.Conditional(then=then, otherwise=otherwise):
                return _one_besides_zeros([then, otherwise])
            case ir.Name(symbol=symbol) if symbol in self._values:
                return _one_besides_zeros(self._values[symbol])
        return None

    def _is_fixed(self, node: ir.Expr) -> bool:
        start, end = node.span
        return not any(
            start <= read.span[0] and read.span[1] <= end and read.place.loops for read in self._reads
        ) and not any(isinstance(part, ir.Name) and part.symbol in self._values for part in ir.walk(node))


def _one_besides_zeros(values: list[ir.Expr]) -> list[ir.Expr] | None:
    """Beyond an image's border, a pixel is often taken to be zero."""
    others = [value for value in values if not (isinstance(value, ir.Constant) and value.value == 0)]
    return others if len(others) == 1 else None


def _is_element(node: ir.Expr) -> bool:
    """An element of an array, or a call to a function that only picks one."""
    if isinstance(node, ir.Call) and node.function:
        statements = ir.walk(node.function.body)
        returned = [one.value for one in statements if isinstance(one, ir.Jump) and one.value]
        return any(isinstance(value, ir.Index | ir.Member) for value in _one_besides_zeros(returned) or ())
    return isinstance(node, ir.Index | ir.Member)


def _over_loops(
    root: LoopRun, innermost: LoopRun, update: Use | Access, elements: list[Access], facts: Facts
) -> _SumOfProducts | None:
    """Only the loops up to the first that must run in order count: one call cannot stand for that one."""
    path = innermost.path_from(root)
    unsafe = [depth for depth, loop in enumerate(path) if not facts.judgement(loop).is_safe]
    loops = frozenset(path[max(unsafe, default=-1) + 1 :])
    name = update.variable.name if isinstance(update, Use) else update.place.name
    summed = frozenset(loop for loop in loops if name in facts.judgement(loop).reduced)
    operands = [element for element in elements if element.place.loops & summed]
    if len(operands) != 2 or not all(summed <= operand.place.loops for operand in operands):
        return None
    if isinstance(update, Access) and update.place.loops & summed:
        return None
    is_one_step = _is_triangular(update.guard, frozenset(path) - loops, loops)
    if unsafe and (is_one_step or _updates_in_place(path[unsafe[-1] + 1], operands)):
        return None
    found = _SumOfProducts(operands[0], operands[1], summed, loops - summed, update.guard)
    subscripts = [subscript for operand in operands for subscript in operand.place.subscripts]
    conditions = [test.poly for condition in update.guard for test in tests(condition)]
    return None if any(_rests_on_data(poly, loops) for poly in (*subscripts, *conditions)) else found


def _updates_in_place(loop: LoopRun, operands: list[Access]) -> bool:
    """As a step of a factorisation does."""
    written = {access.place.region for access in loop.accesses if access.is_write}
    return any(operand.place.region in written for operand in operands)


def _rests_on_data(poly: Poly, loops: frozenset[LoopRun]) -> bool:
    return any(atom.kind in ("load", "opaque") and atom.loops & loops for atom in with_operands(poly.atoms))


def _library_call(product: _SumOfProducts) -> tuple[str, str] | None:
    """What it is, and the call for that."""
    for image, weights in ((product.first, product.second), (product.second, product.first)):
        if windows := _windows(product, image, weights):
            return _convolution(product, image, weights, windows)
    return _matrix_product(product)


def _windows(product: _SumOfProducts, image: Access, weights: Access) -> set[tuple[LoopRun, LoopRun]]:
    """Pairs of an output loop and a summed loop that slide along the same axis of the image."""
    steps = {}
    for subscript in map(_unclamped, image.place.subscripts):
        for output in product.outputs & subscript.loops:
            for tap in product.summed & subscript.loops:
                if step := _ratio(_stride(subscript, output), _stride(subscript, tap)):
                    steps[output, tap] = step
    overlapping = {pair for pair, step in steps.items() if _overlaps(step, pair[1])}
    # On one axis, a window with an unknown step looks just like a matrix's row. On two it does not.
    strided = {
        pair
        for one, other in combinations(steps, 2)
        if steps[one] == steps[other] and _are_two_axes(one[1], other[1], image, weights)
        for pair in (one, other)
    }
    return overlapping or strided


def _unclamped(subscript: Poly) -> Poly:
    """As it is away from the borders."""
    inside = {
        atom: _unclamped(max(choice.then, choice.otherwise, key=lambda side: len(side.loops)))
        for atom in subscript.atoms
        if atom.loops and isinstance(choice := atom.definition, Choice)
    }
    return subscript.substitute(inside)


def _stride(subscript: Poly, loop: LoopRun) -> Poly:
    return subscript.split(loop.counter)[0]


def _ratio(stride: Poly, unit: Poly) -> Poly | None:
    if not stride.terms or not unit.terms or stride.loops or unit.loops:
        return None
    quotient, remainder = stride.divide(unit)
    return None if remainder.terms else quotient


def _trips(loop: LoopRun) -> int | None:
    """The most iterations that it runs, if constants say."""
    limits = [(room.constant, stride.constant) for room, stride in loop.limits]
    return min((room // stride + 1 for room, stride in limits if room is not None and stride), default=None)


def _overlaps(step: Poly, taps: LoopRun) -> bool:
    return step in (ONE, -ONE) or (step.constant is not None and abs(step.constant) < (_trips(taps) or 0))


def _are_two_axes(one: LoopRun, other: LoopRun, image: Access, weights: Access) -> bool:
    """The two loops of a tile move through both operands alike, where a window's two do not."""

    def stride(access: Access, loop: LoopRun) -> list[Poly]:
        strides = (_stride(_unclamped(subscript), loop) for subscript in access.place.subscripts)
        return [found for found in strides if found.terms]

    def crossed(first: LoopRun, second: LoopRun) -> list[Poly]:
        return [a * b for a in stride(image, first) for b in stride(weights, second)]

    def share_a_subscript(access: Access) -> bool:
        return any({one, other} <= subscript.loops for subscript in access.place.subscripts)

    is_tile = share_a_subscript(image) and share_a_subscript(weights)
    return one is not other and not (is_tile and crossed(one, other) == crossed(other, one))


def _convolution(
    product: _SumOfProducts, image: Access, weights: Access, windows: set[tuple[LoopRun, LoopRun]]
) -> tuple[str, str] | None:
    sliding, taps = {output for output, _ in windows}, {tap for _, tap in windows}
    pixel = image.type
    if sliding & weights.place.loops or image.place.region is weights.place.region:
        return None
    if not isinstance(pixel, Scalar):
        return None
    if product.summed - taps or product.outputs & weights.place.loops or len(taps) > 2:
        kind = "a convolution over a volume" if len(taps) > 2 else "a multi-channel convolution"
        return (kind, "cuDNN's cudnnConvolutionForward") if is_float(pixel) else None
    suffix = _NPP_PIXELS.get((pixel.kind, pixel.bits, pixel.signed))
    if suffix is None:
        return None
    family = "nppiFilter32f" if is_float(weights.type) and not is_float(pixel) else "nppiFilter"
    opencv = " or cv::cuda::createLinearFilter" if suffix in _OPENCV_PIXELS else ""
    return "a convolution", f"NPP's {family}_{suffix}_*{opencv}"


def _matrix_product(product: _SumOfProducts) -> tuple[str, str] | None:
    first, second = product.first, product.second
    if not is_float(first.type) or not same_layout(first.type, second.type):
        return None
    letter = _BLAS_LETTERS.get(first.type.bits)
    if letter is None or not all(_is_strided(one, product.loops) for one in (first, second)):
        return None
    if prod(_trips(loop) or _SHORTEST_MATRIX_ROW for loop in product.summed) < _SHORTEST_MATRIX_ROW:
        return None
    rows, columns = product.outputs_only_in(first, second), product.outputs_only_in(second, first)
    batches = product.outputs & first.place.loops & second.place.loops
    if _is_triangular(product.guard, product.summed, product.outputs):
        return None
    if _is_triangular(product.guard, rows, columns):
        is_gram_matrix = first.place.region is second.place.region and not batches
        return ("a matrix times its transpose", f"cublas{letter}syrk") if is_gram_matrix else None
    if rows and columns and batches:
        return "a batch of matrix multiplies", f"cublas{letter}gemmStridedBatched"
    if rows and columns:
        return "a matrix multiply", f"cublas{letter}gemm"
    return ("a matrix-vector product", f"cublas{letter}gemv") if (rows or columns) and not batches else None


def _is_strided(access: Access, loops: frozenset[LoopRun]) -> bool:
    """Each loop moves it by a fixed distance."""
    if access.place.region.moves_in & loops:
        return False
    for subscript in access.place.subscripts:
        for monomial in subscript.terms:
            moving = [atom for atom in monomial if atom.loops & loops]
            if len(moving) > 1 or any(atom.kind != "counter" for atom in moving):
                return False
    return True


def _is_triangular(guard: Guard, one: frozenset[LoopRun], other: frozenset[LoopRun]) -> bool:
    """Whether a bound or a test ties a loop of one group to a loop of the other."""
    return any(
        test.poly.loops & one and test.poly.loops & other for condition in guard for test in tests(condition)
    )
