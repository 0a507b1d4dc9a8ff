"""Collects a nest's function, and the driver that calls it. `@` in a name stands for the seed."""

import re
from collections import Counter
from random import Random

from port.random_nests.nest import Nest
from port.random_nests.numbers_in_c import layout, small_range

SIZES = ("n", "m", "p")
# What the ports call their own variables, and what CUDA, OpenCL C or C++ reserve.
_AWKWARD_NAMES = (
    *("port", "shape", "block", "part", "source", "iteration", "iterations", "thread_x", "threads_x", "tree"),
    *("own", "last_thread", "kernel", "global", "local", "constant", "half", "uint", "min", "max", "step"),
    *("dot", "length", "barrier", "blockDim", "gridDim", "dim3", "float4", "read_only", "index", "y1"),
)
_AWKWARD_IN_C = ("new", "class", "template", "private", "this", "delete")
_LOOP = re.compile(r"\s*(for|while|do|FOR_\d+)\b")


class Builder:
    def __init__(self, seed):
        self.seed, self.random = seed, Random(seed)
        self.is_cpp = self.chance(0.25)
        self.is_method = self.is_cpp and self.chance(0.4)
        self.constructs = set()
        self.parameters, self.arguments = ["int n", "int m", "int p", "int steps"], [*SIZES, "steps"]
        self.definitions, self.fields, self.members = [], [], []
        self.before, self.after = [], []
        """In the function, around its loops."""
        self.setup, self.binding, self.showing = [], [], []
        """In the driver."""
        self.readable, self.being_written, self.may_overlap = [], [], []
        self.allows_negative_sizes = True
        self._caps, self._taken = {}, Counter()
        self._awkward = [*_AWKWARD_NAMES, *(() if self.is_cpp else _AWKWARD_IN_C)] * self.chance(0.2)

    def chance(self, share):
        return self.random.random() < share

    def pick(self, *options):
        return self.random.choice(options)

    def uses(self, *constructs):
        self.constructs.update(constructs)

    def name(self, stem):
        if self._awkward and self.chance(0.4):
            self.uses("awkward name")
            return self._awkward.pop(self.random.randrange(len(self._awkward)))
        self._taken[stem] += 1
        return f"{stem}{self._taken[stem]}"

    def define(self, text):
        if text not in self.definitions:
            self.definitions.append(text)

    def cap(self, most, *sizes):
        for size in sizes or SIZES:
            self._caps[size] = min(most, self._caps.get(size, most))

    def pass_in(self, declaration, argument):
        self.parameters.append(declaration)
        self.arguments.append(argument)

    def house(self, type_, name, home):
        """Hands the driver's variable to the function. Gives its spelling there, and in the driver afterwards."""
        if home == "parameter":
            self.pass_in(f"{type_} {name}", name)
            return name, name
        if home == "pointer":
            self.pass_in(f"{type_} *{name}", f"&{name}")
            return f"(*{name})", name
        if home == "reference":
            self.uses("reference")
            self.pass_in(f"{type_} &{name}", name)
            return name, name
        if home == "global":
            self.uses("global pointer" if "*" in type_ else "global scalar")
            self.define(f"{self.pick('', 'static ')}{type_} {name}@;")
            inside = outside = f"{name}@"
        elif home == "member":
            self.uses("member")
            self.members.append(f"{type_} {name};")
            inside, outside = self.pick(name, name, f"this->{name}"), f"object.{name}"
        else:
            self.uses("struct field")
            self.fields.append(f"{type_} {name};")
            inside, outside = f"job{'.' if self.is_cpp else '->'}{name}", f"job.{name}"
        self.binding.append(f"{outside} = {name};")
        return inside, outside

    def some_home(self, *usual):
        return self.pick(*usual, "global", "field", *["member"] * 3 * self.is_method)

    def constant(self, low=None, high=None, type_="int"):
        """A scalar that the function only reads."""
        name = self.name("c")
        low, high = small_range(type_) if low is None else (low, high)
        self.setup += [f"{type_} {name};", f"trial_fill(&{name}, 1, 0, {layout(type_)}, {low}, {high});"]
        return self.house(type_, name, self.some_home(*["parameter"] * 4))[0]

    def result(self, type_, start, stem="r", home=None):
        """A scalar that is read after the loops."""
        name = self.name(stem)
        home = home or self.some_home(*["local"] * 6, "pointer", *["reference"] * 2 * self.is_cpp)
        self.setup.append(f"{type_} {name} = {start};")
        if home == "local":
            self.before.append(f"{type_} {name} = {start};")
            self.after.append(f"*{name}_out = {name};")
            self.pass_in(f"{type_} *{name}_out", f"&{name}")
            inside = outside = name
        else:
            inside, outside = self.house(type_, name, home)
        self.showing.append(f'trial_show("{name}", &{outside}, 1, 0, {layout(type_)});')
        return inside

    def finish_kernel(self):
        """Later loops may read what this one wrote."""
        self.readable += self.being_written * 3
        self.being_written = []

    def nest(self, body):
        if self.fields:
            self.define(f"struct job@ {{ {' '.join(self.fields)} }};")
            self.pass_in(*(("job@ &job", "job") if self.is_cpp else ("struct job@ *job", "&job")))
        headers = (
            ("algorithm", "cmath", "cstdlib", "cstring", "vector")
            if self.is_cpp
            else ("math.h", "stdbool.h", "string.h", "stdlib.h")
        )
        top = [*(f"#include <{name}>" for name in headers), "", *self.definitions, ""]
        if self.is_method:
            self.uses("method")
            top += ["struct Worker@ {", *indented(self.members)]
        top += [f"void nest@({', '.join(self.parameters)})", "{", *indented(self.before)]
        top = "\n".join(top).split("\n")
        lines = [*top, *indented([*body, *self.after]), "}", *["};"] * self.is_method]
        source = self._named(lines)
        loops = {
            number: line
            for number, line in enumerate(source.splitlines(), 1)
            if number > len(top) and _LOOP.match(line)
        }
        chosen = [number for number, line in loops.items() if not line.startswith(" " * 5)]
        if len(chosen) < len(loops) and self.chance(0.08):
            # Most of its constructs are then outside the port.
            chosen, self.constructs = [self.pick(*sorted(loops.keys() - chosen))], {"inner loop chosen"}
        return Nest(self.seed, self.is_cpp, source, self._driver(), tuple(chosen), frozenset(self.constructs))

    def _driver(self):
        lines = [f"int {size} = trial.{size};" for size in (*SIZES, "steps")]
        lines += [f"if ({size} < 0) {size} = 0;" for size in SIZES if not self.allows_negative_sizes]
        lines += [f"if ({size} > {most}) {size} = {most};" for size, most in self._caps.items()]
        lines += ["struct job@ job;"] * bool(self.fields) + ["Worker@ object;"] * self.is_method
        pairs = [
            (first, second)
            for first, kind in self.may_overlap
            for second, other in self.may_overlap
            if first != second and kind == other
        ]
        lines += self.setup
        if pairs:
            first, second = self.pick(*pairs)
            lines.append(f"if (trial.kind == TRIAL_OVERLAPS) {first} = {second} + {self.pick(0, 1, 2)};")
        call = f"{'object.' * self.is_method}nest@({', '.join(self.arguments)});"
        lines += [*self.binding, "trial_begin_call();", call, "trial_end_call();", *self.showing]
        linkage = 'extern "C" ' * self.is_cpp
        return self._named([f"{linkage}void drive@(trial_inputs trial)", "{", *indented(lines), "}"])

    def _named(self, lines):
        return "\n".join(lines).replace("@", f"_{self.seed}") + "\n"


def indented(lines):
    return [f"    {line}" for line in lines]


def block(head, lines):
    return [f"{head} {{".lstrip(), *indented(lines), "}"]
