"""Follows a stretch of code from one version of a file to another."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from difflib import SequenceMatcher
from functools import cached_property, lru_cache

from wattlens.source.items import Item, Stretch, WrittenFile

_Tokens = tuple[str, ...]
_Fit = tuple[int, int]
"""How many tokens agree before two stretches, and after them."""

# Any two statements may end or start alike by chance.
_CHANCE_TOKENS = 4
_TO_THE_END = 1000
_MOST_TWINS = 40
_MOST_COMPARISONS = 4_000_000
_SURER_FIRST: tuple[Callable[[Item], Hashable], ...] = (
    lambda item: item.content,
    lambda item: item.tokens,
    lambda item: item.head,
)


class Alignment:
    def __init__(self, source: WrittenFile, target: WrittenFile) -> None:
        self.source, self.target = source, target

    def counterpart(self, stretch: Stretch) -> int | None:
        """The index of its function in the other version."""
        return self._counterparts.get(stretch.index_of_item)

    def same(self, stretch: Stretch) -> Stretch | None:
        """The same tokens in the same function. None also where it is unclear which of several copies is meant."""
        index = self.counterpart(stretch)
        if index is None:
            return None
        mine, theirs = self.source.item_of(stretch).tokens, self.target.placed[index][1].tokens
        start, length = stretch.tokens.start, len(stretch.tokens)
        found = start if mine == theirs else _paired(mine, theirs, mine[start : start + length]).get(start)
        return None if found is None else Stretch(index, range(found, found + length))

    def is_unchanged(self, stretch: Stretch) -> bool:
        """Whether all of its function has the same tokens."""
        index = self.counterpart(stretch)
        return (
            index is not None and self.source.item_of(stretch).tokens == self.target.placed[index][1].tokens
        )

    def start_of_changed(self, stretch: Stretch) -> Stretch | None:
        """Where its first token most likely lies."""
        index = self.counterpart(stretch)
        if index is None:
            return None
        start = stretch.tokens.start
        for mine, theirs, length in _blocks(
            self.source.item_of(stretch).tokens, self.target.placed[index][1].tokens
        ):
            if mine <= start < mine + length:
                return Stretch(index, range(theirs + start - mine, theirs + start - mine + 1))
        return None

    @cached_property
    def _counterparts(self) -> dict[int, int]:
        found: dict[int, int] = {}
        theirs_by_name = _by_name(self.target)
        for name, mine in _by_name(self.source).items():
            theirs = theirs_by_name.get(name, {})
            for key in _SURER_FIRST if len(mine) + len(theirs) > 2 else ():
                waiting = defaultdict(list)
                for index, item in theirs.items():
                    waiting[key(item)].append(index)
                for index, item in list(mine.items()):
                    if alike := waiting[key(item)]:
                        found[index] = alike.pop(0)
                        del mine[index], theirs[found[index]]
            if len(mine) == len(theirs) == 1:
                found.update(zip(mine, theirs, strict=True))
        return found


def _by_name(file: WrittenFile) -> dict[Hashable, dict[int, Item]]:
    found: dict[Hashable, dict[int, Item]] = defaultdict(dict)
    for index, (_, item) in enumerate(file.placed):
        found[item.scope, item.names, item.kind, len(item.head) < len(item.tokens)][index] = item
    return found


@lru_cache(maxsize=256)
def _paired(mine: _Tokens, theirs: _Tokens, wanted: _Tokens) -> dict[int, int]:
    """Where each copy of `wanted` has gone. Copies are told apart by what surrounds them, or else by order."""
    here, there = _copies(mine, wanted), _copies(theirs, wanted)
    in_order = dict(zip(here, there, strict=True)) if len(here) == len(there) else {}
    if len(here) * len(there) <= 1 or max(len(here), len(there)) > _MOST_TWINS:
        return in_order
    fits = {
        (one, other): (
            _agreeing(mine[:one][::-1], theirs[:other][::-1]),
            _agreeing(mine[one + len(wanted) :], theirs[other + len(wanted) :]),
        )
        for one in here
        for other in there
    }
    sure = {
        one: other
        for (one, other), fit in fits.items()
        if all(_beats(fit, fits[one, rival]) for rival in there if rival != other)
        and all(_beats(fit, fits[rival, other]) for rival in here if rival != one)
    }
    return in_order if in_order and sure.items() <= in_order.items() else sure


def _copies(tokens: _Tokens, wanted: _Tokens) -> list[int]:
    return [
        at
        for at, token in enumerate(tokens)
        if token == wanted[0] and tokens[at : at + len(wanted)] == wanted
    ]


def _common(mine: Sequence[str], theirs: Sequence[str]) -> int:
    differing = (at for at, pair in enumerate(zip(mine, theirs, strict=False)) if pair[0] != pair[1])
    return next(differing, min(len(mine), len(theirs)))


def _agreeing(mine: _Tokens, theirs: _Tokens) -> int:
    return _common(mine, theirs) + _TO_THE_END * (mine == theirs)


def _beats(fit: _Fit, rival: _Fit) -> bool:
    leads = (fit[0] - rival[0], fit[1] - rival[1])
    return min(leads) >= -_CHANCE_TOKENS and max(leads) > _CHANCE_TOKENS


@lru_cache(maxsize=64)
def _blocks(mine: _Tokens, theirs: _Tokens) -> list[tuple[int, int, int]]:
    """The runs of tokens that both have: where each starts in either, and its length."""
    head = _common(mine, theirs)
    tail = _common(mine[head:][::-1], theirs[head:][::-1])
    left, right = mine[head : len(mine) - tail], theirs[head : len(theirs) - tail]
    is_affordable = len(left) * len(right) <= _MOST_COMPARISONS
    middle = SequenceMatcher(None, left, right, autojunk=False).get_matching_blocks() if is_affordable else []
    return [
        (0, 0, head),
        *((head + one, head + other, length) for one, other, length in middle),
        (len(mine) - tail, len(theirs) - tail, tail),
    ]
