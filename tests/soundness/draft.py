"""A nest while it is being written: the places where each part of the generator puts its lines."""

import random
from dataclasses import dataclass, field


@dataclass
class Counter:
    name: str
    extent: str
    """The size or constant that it stays below, give or take the loop's form."""
    least: int = 0


@dataclass
class Level:
    """A function's body, or the body of one of its nested loops."""

    counter: Counter | None = None
    opening: list[str] = field(default_factory=list)
    closing: list[str] = field(default_factory=list)
    before: list[str] = field(default_factory=list)
    """Statements ahead of the next loop inwards."""
    after: list[str] = field(default_factory=list)
    can_continue: bool = True


@dataclass
class Parameter:
    declaration: str
    setup: list[str]
    """How the oracle's driver makes a variable of the same name."""


class Draft:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.is_cpp = self.chance(0.6)
        self.risk = self.pick(0.0, 0.0, 0.3, 0.6, 0.9)
        self.constructs = set()
        self.definitions = {}
        self.parameters = {}
        self.global_setup = []
        self.levels = [Level()]
        self.results = []
        self.arrays, self.grids = [], []
        self.could_break = set()
        self.has_open_sizes = False
        self._names = 0
        self.parameter("int n", "int n = input_size(0);", name="n")
        self.parameter("int m", "int m = input_size(1);", name="m")

    def pick(self, *options):
        return self.random.choice(options)

    def chance(self, probability):
        return self.random.random() < probability

    def risky(self):
        """Whether to write the near miss of a pattern in place of the pattern."""
        return self.chance(self.risk)

    def choose(self, safe, risky=None, cpp=None, risky_cpp=None):
        """One of the values, each keyed by the construct that it stands for."""
        options = {**safe, **(cpp or {})} if self.is_cpp else safe
        if risky and self.risky():
            options = {**risky, **(risky_cpp or {})} if self.is_cpp else risky
        construct = self.pick(*options)
        self.uses(construct)
        value = options[construct]
        return self.pick(*value) if isinstance(value, list) else value

    def uses(self, *constructs):
        self.constructs.update(constructs)

    def name(self, stem):
        self._names += 1
        return f"{stem}{self._names}"

    def define(self, text):
        """Puts something at file level, once."""
        self.definitions.setdefault(text)

    def parameter(self, declaration, *setup, name):
        self.parameters[name] = Parameter(declaration, list(setup))
        return name

    def pointer(self, stem="a", source="input_ints", type_="int*"):
        name = self.name(stem)
        made = f'{type_.replace(" restrict", "")} {name} = ({type_}){source}("{name}");'
        return self.parameter(f"{type_} {name}", made, name=name)

    def counters(self, depth):
        return [level.counter for level in self.levels[1 : depth + 1]]

    def add(self, depth, text):
        self.levels[depth].before += text.split("\n")

    def add_after(self, depth, text):
        self.levels[depth].after += text.split("\n")
