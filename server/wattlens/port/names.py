"""Names that are free in C, C++, CUDA and OpenCL C alike."""

from __future__ import annotations

import re
from collections.abc import Iterable

from wattlens.ir.library import known_function
from wattlens.source.languages import STAND_INS
from wattlens.source.lexer import CHARACTER, STRING

_RESERVED = re.compile(
    r"""and|asm|bitand|bitor|catch|class|compl|concept|delete|explicit|export|friend|mutable|namespace|new|not
    |operator|or|private|protected|public|requires|template|this|throw|try|typeid|typename|using|virtual|xor
    |kernel|global|local|constant|generic|half|pipe|uniform|complex|imaginary|quad|read_only|write_only|read_write
    |uchar|ushort|uint|ulong|(?:u?char|u?short|u?int|u?long|float|double|half|bool)(?:1|2|3|4|8|16)
    |dim3|threadIdx|blockIdx|blockDim|gridDim|warpSize|min|max|I|port""",
    re.VERBOSE,
)
_LIBRARY_FUNCTIONS = re.compile(
    r"all|any|fract|degrees|radians|shuffle|upsample|hadd|norm|normf|index|gamma|nan|j0|j1|y0|y1|select|saturate"
)
_WORD_OR_TEXT = re.compile(
    rf"//[^\n]*|/\*[\s\S]*?\*/|{STRING}|{CHARACTER}|\bregister\b[ \t]*|\.?\d[\w.]*|\w+"
)
_RESPELLED = {**STAND_INS, "_Bool": "bool"}
_LONG_LONG = re.compile(r"(?<=[\da-fA-FuU])(?:ll|LL)(?=[uU]?$)")


def safe(word: str) -> str:
    return f"{word}_" if _RESERVED.fullmatch(word) else word


def portable(text: str) -> str:
    """The user's text, with the words and literals that some back end would misread respelled."""

    def respelled(match: re.Match[str]) -> str:
        word = match[0]
        if word.rstrip() == "register":
            return ""
        return _RESPELLED.get(word) or (_LONG_LONG.sub("L", word) if word[0].isdigit() else safe(word))

    return _WORD_OR_TEXT.sub(respelled, text)


def renamed(text: str, new_names: dict[str, str]) -> str:
    """Comments, strings and the names of fields stay as they are."""

    def replaced(match: re.Match[str]) -> str:
        is_field = text[: match.start()].rstrip().endswith((".", "->"))
        return match[0] if is_field else new_names.get(match[0], match[0])

    return _WORD_OR_TEXT.sub(replaced, text) if new_names else text


class Names:
    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)

    def fresh(self, wish: str) -> str:
        stem = name = safe(re.sub(r"\W+", "_", wish).strip("_") or "value")
        number = 1
        while name in self._taken:
            number += 1
            name = f"{stem}_{number}"
        self._taken.add(name)
        return name

    def copy(self) -> Names:
        return Names(self._taken)

    def for_function(self, wish: str) -> str:
        """The device libraries define many common words."""
        is_taken = _LIBRARY_FUNCTIONS.fullmatch(wish) or known_function(wish, opencl=True, declared=False)
        return self.fresh(f"own_{wish}" if is_taken else wish)
