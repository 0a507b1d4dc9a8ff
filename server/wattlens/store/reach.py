"""What a loop rests on in a program's files, by the names that it uses. In doubt, a name reaches too much."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from wattlens.source.items import Item, WrittenFile, words_of
from wattlens.source.local_declarations import declarations_used
from wattlens.source.project import UNIT_SUFFIXES

_POINTER = re.compile(r"\( \* (?:const )?(\w+) (?:\[[^\]]*\] )?\) \(|\bfunction < [^;{}]*? > (?:& )?(\w+)")
_POINTER_ALIAS = re.compile(r"\busing (\w+) = [^;]*(?:\( \* \)|\bfunction <)")
_CALLED = re.compile(r"(\w+) (?:\[[^\]]*\] )?(?:\) )?\(")
_NOT_CALLED = re.compile(r"[=,({&?:] (\w+) (?=[,;)}:])")


class Mention(NamedTuple):
    name: str
    file: str
    """Where it is mentioned, which decides what it can mean."""
    may_call: bool
    """False in a declaration outside the loop: the calls there are not the loop's."""


class Program:
    def __init__(self, files: Mapping[str, WrittenFile]) -> None:
        self.files = files
        self._reached: dict[tuple[str, Item, range], dict[str, list[Mention]]] = {}
        self._edges: dict[Mention, frozenset[Mention]] = {}

    def mentions(self, file: str, function: Item, stretch: range) -> dict[str, list[Mention]]:
        """All that some tokens of a function lead to, by name."""
        if (file, function, stretch) not in self._reached:
            pending = set(self._first_mentions(file, function, stretch))
            found = set(pending)
            while pending:
                new = self._next(pending.pop()) - found
                found |= new
                pending |= new
            by_name = self._reached[file, function, stretch] = {}
            for mention in found:
                by_name.setdefault(mention.name, []).append(mention)
        return self._reached[file, function, stretch]

    def meanings(self, mention: Mention) -> list[tuple[str, Item]]:
        return [one for one in self._by_name.get(mention.name, ()) if self.can_mean(mention, *one)]

    def can_mean(self, mention: Mention, file: str, item: Item) -> bool:
        """For an item of that name."""
        if item.kind == "function" and not mention.may_call:
            return False
        return file == mention.file or item.is_exported or not {file, mention.file} <= self._units

    def _first_mentions(self, file: str, function: Item, stretch: range) -> Iterator[Mention]:
        tokens = function.tokens[stretch.start : stretch.stop]
        local = declarations_used(function, stretch)
        lambdas = [token for declaration in local.values() if "{" in declaration for token in declaration]
        declared = words_of([token for declaration in local.values() for token in declaration])
        yield from (Mention(name, file, True) for name in words_of((*tokens, *lambdas)) - local.keys())
        yield from (Mention(name, file, False) for name in (declared | function.surroundings) - local.keys())
        yield from self._through_pointers(" ".join((*tokens, *lambdas)))

    def _next(self, mention: Mention) -> frozenset[Mention]:
        if mention not in self._edges:
            found: set[Mention] = set()
            for file, item in self.meanings(mention):
                may_call = mention.may_call if item.kind in ("macro", "variable") else item.kind != "type"
                found.update(Mention(name, file, may_call) for name in item.words)
                found.update(Mention(name, file, False) for name in item.surroundings)
                if may_call:
                    found.update(self._through_pointers(item.joined))
            self._edges[mention] = frozenset(found)
        return self._edges[mention]

    def _through_pointers(self, joined: str) -> frozenset[Mention]:
        """A call through a pointer may reach any function whose address is taken."""
        return frozenset() if self._pointers.isdisjoint(_CALLED.findall(joined)) else self._addressed

    def _items(self) -> Iterator[tuple[str, Item]]:
        return ((path, item) for path, file in self.files.items() for item in file.items)

    @cached_property
    def _by_name(self) -> dict[str, list[tuple[str, Item]]]:
        found = defaultdict(list)
        for path, item in self._items():
            for name in item.names:
                found[name].append((path, item))
        return found

    @cached_property
    def _units(self) -> frozenset[str]:
        """The files that no other includes: what is private to one of them is unseen in the rest."""
        included = {name.rpartition("/")[2] for file in self.files.values() for name, _ in file.includes}
        return frozenset(
            path
            for path in self.files
            if path.lower().endswith(UNIT_SUFFIXES) and path.rpartition("/")[2] not in included
        )

    @cached_property
    def _pointers(self) -> frozenset[str]:
        """The names of the variables, fields and parameters that hold a function."""
        names: set[str] = set()
        types: set[str] = set()
        for _, item in self._items():
            found = {first or second for first, second in _POINTER.findall(item.joined)}
            names |= found
            if item.kind == "type":
                types.update(found.intersection(item.names), _POINTER_ALIAS.findall(item.joined))
        for _, item in self._items():
            for name in types & item.words:
                names.update(re.findall(rf" {re.escape(name)} (?:[*&] |const )*(\w+)", item.joined))
        return frozenset(names)

    @cached_property
    def _addressed(self) -> frozenset[Mention]:
        return frozenset(
            Mention(name, path, True)
            for path, item in self._items()
            for name in _NOT_CALLED.findall(item.joined)
            if any(other.kind == "function" for _, other in self._by_name.get(name, ()))
        )
