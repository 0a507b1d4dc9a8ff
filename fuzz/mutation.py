"""Changes text by words and lines. Changes of single bytes alone seldom get past a reader's first checks."""

from __future__ import annotations

import random
import re
from collections.abc import Sequence

_PIECE = re.compile(rb"\d[\d.]*|\w+|[ \t]+|.", re.DOTALL)
_LINE = re.compile(rb".*\n|.+")
_NUMBERS = (
    *b"0 1 -1 2 0.0 -0 31 32 63 64 65 255 2147483648 18446744073709551616 1e308 -1e308 1e-320 1e999".split(),
    *(b"nan", b"inf", b"0x", b"08", b"1_0", b"9" * 400, "\u00b2".encode(), "\u0663".encode()),
)


def mutated(data: bytes, words: Sequence[str], chance: random.Random) -> bytes:
    pieces: list[bytes] = (_LINE if chance.random() < 0.2 else _PIECE).findall(data) or [b""]
    at, other = chance.randrange(len(pieces)), chance.randrange(len(pieces))
    end = at + chance.choice((1, 1, 1, 2, 3, 8))
    match chance.randrange(10):
        case 0:
            del pieces[at:end]
        case 1:
            pieces[at:at] = pieces[other : other + end - at]
        case 2:
            pieces.insert(at, chance.choice(words).encode())
        case 3:
            pieces[at:end] = [chance.choice(words).encode()]
        case 4:
            pieces[at], pieces[other] = pieces[other], pieces[at]
        case 5:
            # Long runs show deep recursion, and work that grows faster than the input.
            pieces[at:end] *= chance.choice((2, 2, 2, 2, 3, 3, 3, 5, 30, 1000))
        case 6 | 7:
            numbers = [place for place, piece in enumerate(pieces) if piece[:1].isdigit()]
            _replace(pieces, chance.choice(numbers or [at]), chance.choice(_NUMBERS), chance)
        case _:
            names = [place for place, piece in enumerate(pieces) if piece[:1].isalpha()] or [at]
            _replace(pieces, chance.choice(names), pieces[chance.choice(names)], chance)
    return b"".join(pieces)


def _replace(pieces: list[bytes], at: int, new: bytes, chance: random.Random) -> None:
    """There, or wherever the same piece is, which more often leaves the input valid."""
    old, is_everywhere = pieces[at], chance.random() < 0.4
    pieces[:] = [
        new if place == at or (is_everywhere and one == old) else one for place, one in enumerate(pieces)
    ]
