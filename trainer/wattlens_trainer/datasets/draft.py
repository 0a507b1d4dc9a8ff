"""Writes one C function in a randomly chosen style, so that a family of nests states only its algorithm."""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")

# Constant extents by role, from toy to production sizes.
SIGNAL = (64, 256, 1000, 4096, 16384, 48000, 65536, 262144, 1000000, 4194304, 16777216)
MATRIX = (8, 16, 32, 64, 100, 128, 256, 500, 512, 1000, 1024, 2000, 2048, 4096)
IMAGE = (28, 64, 128, 240, 320, 480, 640, 720, 1080, 1280, 1920, 2160, 3840)
VOLUME = (8, 16, 32, 50, 64, 100, 128, 200, 256)
POINTS = (32, 100, 256, 1000, 1024, 2048, 4096, 10000, 16384, 65536)
FEATURES = (2, 3, 4, 8, 16, 32, 64, 128)
STEPS = (4, 10, 20, 50, 100, 256, 500, 1000)
WINDOW = (3, 3, 5, 5, 7, 9, 11, 15)
TINY = (2, 3, 3, 4, 4, 6, 8, 9, 12, 16)

BYTE = "unsigned char"


@dataclass(frozen=True)
class Array:
    """Called with subscripts, it gives the text of one element."""

    name: str
    extents: tuple[str, ...]
    layout: str

    def __call__(self, *subscripts: str | int) -> str:
        if self.layout in ("nested", "rows"):
            return self.name + "".join(f"[{subscript}]" for subscript in subscripts)
        offset = str(subscripts[0])
        for extent, subscript in zip(self.extents[1:], subscripts[1:], strict=True):
            if self.layout == "macro":
                offset = f"AT({offset}, {subscript}, {extent})"
            elif self.layout == "fastest-first":
                offset = f"{subscript} + {extent} * {grouped(offset)}"
            else:
                offset = f"{grouped(offset)} * {extent} + {subscript}"
        return f"{self.name}[{offset}]"


def grouped(expression: str) -> str:
    """In parentheses, unless it is one name, number, element or call."""
    nesting = 0
    for character in expression:
        nesting += (character in "([") - (character in ")]")
        if character == " " and nesting == 0:
            return f"({expression})"
    return expression


def _block(header: str, body: Sequence[str]) -> str:
    lines = "\n".join(statement for statement in body if statement).split("\n")
    return "\n".join([f"{header} {{", *(f"    {line}" for line in lines), "}"])


class Draft:
    """Collects the declarations that a nest needs while a family writes it."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.real = self.pick("float", "float", "float", "double", "double")
        self._constant_sizes = self.chance(0.45)
        self._layout = self.pick(
            "flat", "flat", "flat", "flat", "nested", "nested", "fastest-first", "macro", "rows"
        )
        self._counter_type = self.pick("int", "int", "int", "int", "int", "long", "size_t")
        self._counters_first = self.chance(0.35)
        self._increment = self.pick("{0}++", "{0}++", "{0}++", "++{0}", "++{0}", "{0} += 1")
        self._compound_assignment = self.chance(0.8)
        self._float_suffix = "f" if self.real == "float" and self.chance(0.85) else ""
        self._restrict = "restrict " if self.chance(0.25) else ""
        self._size_prefix = self.pick("", "", "", "", "", "", "shape.", "shape->")
        self._size_fields: list[str] = []
        self._preamble: list[str] = []
        self._parameters: list[str] = []
        self._locals: dict[str, str] = {}
        self._results: list[str] = []

    def pick(self, *options: T) -> T:
        return self.rng.choice(options)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def maybe(self, text: str, probability: float = 0.5) -> str:
        return text if self.chance(probability) else ""

    def size(self, names: str, extents: Sequence[int]) -> str:
        """A parameter or a struct's field with one of `names`, or a constant from `extents`."""
        name = self.pick(*names.split())
        if self._constant_sizes or (extents in (WINDOW, FEATURES) and self.chance(0.4)):
            self._preamble.append(f"#define {name.upper()} {self.pick(*extents)}")
            return name.upper()
        if self._size_prefix and self._layout != "nested":
            self._size_fields.append(name)
            return self._size_prefix + name
        self._parameters.append(f"int {name}")
        return name

    def image_size(self) -> tuple[str, str]:
        height, width = self.pick(("height", "width"), ("h", "w"), ("rows", "cols"), ("ny", "nx"))
        return self.size(height, IMAGE), self.size(width, IMAGE)

    def scalar(self, name: str, element: str | None = None) -> str:
        self._parameters.append(f"{element or self.real} {name}")
        return name

    def array(self, name: str, *extents: str | int, element: str | None = None) -> Array:
        element = element or self.real
        layout = self._layout if len(extents) > 1 else "flat"
        if layout == "nested":
            self._parameters.append(f"{element} {name}" + "".join(f"[{extent}]" for extent in extents))
        elif layout == "rows":
            self._parameters.append(f"{element} {'*' * len(extents)}{name}")
        else:
            self._parameters.append(f"{element} *{self._restrict}{name}")
        return Array(name, tuple(grouped(str(extent)) for extent in extents), layout)

    def arrays(self, names: str, *extents: str | int, element: str | None = None) -> list[Array]:
        return [self.array(name, *extents, element=element) for name in names.split()]

    def struct(self, name: str, fields: str, element: str | None = None) -> str:
        members = ", ".join(fields.split())
        self._preamble.append(f"typedef struct {{ {element or self.real} {members}; }} {name};")
        return name

    def declare(self, text: str) -> None:
        """Puts a helper function or a prototype before the function."""
        self._preamble.append(text)

    def result(self, name: str, initial: str = "0", element: str | None = None) -> str:
        """A local variable whose last value leaves the function."""
        self._locals[name] = f"{element or self.real} {name} = {initial};"
        self._parameters.append(f"{element or self.real} *{name}_out")
        self._results.append(f"*{name}_out = {name};")
        return name

    def number(self, value: float) -> str:
        return f"{float(value)}{self._float_suffix}"

    def coefficient(self) -> str:
        return self.number(round(self.rng.uniform(0.1, 3.0), self.pick(1, 2, 3)))

    def call(self, function: str, *arguments: str) -> str:
        return f"{function}{self._float_suffix}({', '.join(arguments)})"

    def let(self, name: str, value: str | int, element: str | None = None) -> str:
        """Gives a temporary its first value, declaring it there or at the top of the function."""
        if self._counters_first:
            self._locals[name] = f"{element or self.real} {name};"
            return f"{name} = {value};"
        return f"{element or self.real} {name} = {value};"

    def add(self, target: str, value: str) -> str:
        return f"{target} += {value};" if self._compound_assignment else f"{target} = {target} + {value};"

    def loop(self, counter: str, stop: str | int, *body: str, start: str | int = 0, step: int = 1) -> str:
        """`counter` runs from `start` to just below `stop`."""
        signed = str(start).startswith("-")
        first = self.let(counter, start, "int" if signed else self._counter_type)
        bound = str(stop)
        test = f"<= {bound.removesuffix(' + 1')}" if bound.endswith(" + 1") else f"< {bound}"
        increment = self._increment.format(counter) if step == 1 else f"{counter} += {step}"
        return _block(f"for ({first} {counter} {test}; {increment})", body)

    def loops(self, ranges: dict[str, str], *body: str, margin: int | str = 0) -> str:
        """A perfect nest, outermost first; now and then in the order that is bad for the cache."""
        order = list(ranges) if self.chance(0.12) else list(reversed(ranges))
        for counter in order:
            stop = f"{ranges[counter]} - {margin}" if margin else ranges[counter]
            body = (self.loop(counter, stop, *body, start=margin),)
        return body[0]

    def when(self, condition: str, *body: str, otherwise: str = "") -> str:
        return _block(f"if ({condition})", body) + (_block(" else", [otherwise]) if otherwise else "")

    def repeat_while(self, condition: str, *body: str) -> str:
        return _block(f"while ({condition})", body)

    def sum_into(
        self, target: str, over: Callable[[str], str], term: str, finish: str = "{}", name: str = "sum"
    ) -> str:
        """Sums `term` in the loops that `over` puts around a statement; `finish` formats the total."""
        if finish == "{}" and self.chance(0.3):
            return f"{target} = 0;\n{over(self.add(target, term))}"
        start = self.let(name, self.pick("0", self.number(0)))
        return f"{start}\n{over(self.add(name, term))}\n{target} = {finish.format(name)};"

    def expression(self, operands: Sequence[str], operations: int, calls: float = 0.0) -> str:
        """Random arithmetic on `operands`; each part is put through a maths function with chance `calls`."""
        if operations == 0:
            text = self.pick(*operands)
        else:
            on_left = self.rng.randrange(operations)
            left = self.expression(operands, on_left, calls)
            right = self.expression(operands, operations - 1 - on_left, calls)
            if right == left or (right in operands and self.chance(0.25)):
                right = self.coefficient()
            operator = self.pick("+", "+", "+", "-", "-", "*", "*", "*", "*", "/")
            if operator != "+":
                left, right = left if operator == "-" else grouped(left), grouped(right)
            text = f"{left} {operator} {right}"
        if not self.chance(calls):
            return text
        function = self.pick("sqrt", "exp", "log", "sin", "cos", "tanh", "fabs", "pow", "fmax", "atan2")
        second = [self.coefficient()] if function in ("pow", "fmax", "atan2") else []
        return self.call(function, text, *second)

    def translation_unit(self, function: str, nest: str) -> str:
        headers = [f"#include <{header}.h>" for header in ("math", "stdio", "stdlib")]
        macro = ["#define AT(row, col, width) ((row) * (width) + (col))"] if "AT(" in nest else []
        preamble, parameters = list(self._preamble), list(self._parameters)
        if self._size_fields:
            preamble.append(f"struct shape {{ int {', '.join(self._size_fields)}; }};")
            parameters.insert(
                0, "struct shape shape" if self._size_prefix == "shape." else "struct shape *shape"
            )
        signature = f"void {function}({', '.join(parameters)})"
        definition = _block(signature, [*self._locals.values(), nest, *self._results])
        return "\n".join([*headers, *macro, *preamble, "", definition, ""])


Family = Callable[[Draft], str]
"""Writes one loop nest, and declares what it uses in the draft."""
