"""Blocks of memory, places in them, and whether two blocks can be the same."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from wattlens.ir.conditions import Condition
from wattlens.ir.nodes import Symbol
from wattlens.ir.poly import NO_LOOPS, Loops, Poly
from wattlens.ir.types import Type


class Root(NamedTuple):
    """An object as the source tells it apart. "entry" pointers existed on entry; "later" ones appeared since."""

    kind: Literal["local", "global", "heap", "entry", "later"]
    key: Hashable


# Stands for every object, when the search for a pointer's targets is given up.
ANYTHING = Root("later", "anything")


@dataclass(eq=False, slots=True)
class Region:
    """What one base address reaches. Subscripts can be compared only within one region."""

    name: str
    roots: frozenset[Root]
    """The objects that it may lie in."""
    moves_in: Loops = NO_LOOPS
    """The base address may differ between iterations of these."""
    private_in: Loops = NO_LOOPS
    """Each iteration of these has its own."""
    symbol: Symbol | None = None
    """The variable that it is, if it is exactly one."""
    restrict: bool = False
    rows: int = 0
    """This many leading subscripts choose a row, and different rows are taken to share nothing."""
    pitch: Poly | None = None
    """The stride in bytes between rows, if they come from address arithmetic and not from a pointer table."""
    parent: Region | None = None
    """The region that its base address was loaded from."""
    origin: Place | None = None
    """For another region's memory under another type: where it starts."""
    rotation: tuple[Hashable, Hashable] | None = None
    """(group, member) for buffers that a loop swaps: members of one group are never the same buffer."""
    choice: tuple[Condition, Place, Place] | None = None
    """(condition, if true, if false)."""
    units: dict[int, Type] = field(default_factory=dict)
    """The type that a subscript steps over, by its position in a path."""
    named_at_depth: int = 0
    """Of the call whose variable gave it its name, if one did."""


class Overlaid(str):
    """A field that may share storage with its siblings."""

    __slots__ = ()


Step = Poly | str
Path = tuple[Step, ...]
Shape = tuple[str, ...]


class Place(NamedTuple):
    """The path starts with a subscript: a lone variable is an array of one."""

    region: Region
    path: Path

    @property
    def shape(self) -> Shape:
        return tuple(step if isinstance(step, str) else "[]" for step in self.path)

    @property
    def subscripts(self) -> tuple[Poly, ...]:
        return tuple(step for step in self.path if isinstance(step, Poly))

    @property
    def loops(self) -> Loops:
        return self.region.moves_in.union(*(step.loops for step in self.subscripts))

    @property
    def name(self) -> str:
        name = self.region.name
        for step in self.path:
            name = field_name(name, step) if isinstance(step, str) else name
        return name

    def then(self, step: Step) -> Place:
        return Place(self.region, (*self.path, step))


class Address(NamedTuple):
    """A pointer's value. `unit` is the type of the object at `place`, whatever the pointer's own type."""

    place: Place
    unit: Type


class Gap(NamedTuple):
    """Defines the number of elements from one base address to another."""

    start: Place
    end: Place


def field_name(owner: str, member: str) -> str:
    """As users know it: a library type's private field `_size` reads `size()`, and `_` is its elements."""
    if member == "_":
        return owner
    shown = f"{member[1:]}()" if member in ("_size", "_channels", "_type") else member
    return shown if owner == "this" else f"{owner}.{shown}"


def shared_steps(first: Shape, second: Shape) -> int | None:
    """How many leading steps decide whether two places meet; None if they lie in different fields."""
    for position, (one, other) in enumerate(zip(first, second, strict=False)):
        if one != other:
            are_siblings = "[]" not in (one, other) and not isinstance(one, Overlaid)
            return None if are_siblings else position
    return min(len(first), len(second))


def may_share(first: Region, second: Region) -> bool:
    """Whether the source gives a reason to think that two regions overlap."""
    if first is second or ANYTHING in first.roots or ANYTHING in second.roots:
        return True
    return not first.roots.isdisjoint(second.roots) and not _kept_apart(first, second)


def _kept_apart(first: Region, second: Region) -> bool:
    if first.rotation and second.rotation and first.rotation[0] == second.rotation[0]:
        return first.rotation != second.rotation
    if first.choice and second.choice and first.choice[0] == second.choice[0]:
        sides = zip(first.choice[1:], second.choice[1:], strict=True)
        return not any(may_share(one.region, other.region) for one, other in sides)
    if first.parent and second.parent:
        shared = first.roots & second.roots
        is_only_by_parent = all(isinstance(root.key, Loaded) for root in shared)
        return is_only_by_parent and _kept_apart(first.parent, second.parent)
    return False


class Loaded(NamedTuple):
    """The key of a root: whatever the pointers stored at `shape` of `holder` point to."""

    holder: Root
    shape: Shape


def loaded_root(holder: Root, shape: Shape) -> Root:
    if holder == ANYTHING or (
        isinstance(holder.key, Loaded) and holder.key.shape == shape and len(shape) > 1
    ):
        # Following `next` stays within one linked structure.
        return holder
    return Root("entry" if holder.kind in ("entry", "global") else "later", Loaded(holder, shape))


def could_overlap_unseen(first: Region, second: Region) -> bool:
    """Whether a caller or an unknown function could have made two regions overlap."""
    kinds = {(one.kind, other.kind) for one in first.roots for other in second.roots}
    # A pointer that appeared later may be based on a restricted one.
    is_promised = first.restrict or second.restrict
    return any(
        (first.restrict + second.restrict < 2 and "later" in pair)
        or (not is_promised and "entry" in pair and {*pair} <= {"entry", "global"})
        for pair in kinds
    )
