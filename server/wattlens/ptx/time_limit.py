"""Ends the reading of PTX whose control flow is so tangled that it would take hours."""

from __future__ import annotations

from contextlib import AbstractContextManager

from wattlens.errors import InputError
from wattlens.processor_time import raising_after

LEAST_S = 30.0
_CHARACTERS_FOR_EACH_S = 200_000


def time_limited(text: str, where: str) -> AbstractContextManager[None]:
    limit_s = LEAST_S + len(text) / _CHARACTERS_FOR_EACH_S
    return raising_after(
        limit_s, InputError(f"{where}: its branches are too tangled to count in {limit_s:.0f} s")
    )
