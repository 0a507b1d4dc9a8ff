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
    |dim3|threadIdx|blockIdx|blockDim|gridDim|warpSize|min|max|I|port
    |(?:and|or|xor|not)_eq|(?:static|dynamic|const|reinterpret)_cast|decltype|nullptr|constexpr|noexcept|alignas|static_assert|thread_local""",
    re.VERBOSE,
)
# The functions on reals that every back end has.
_MATH_NAMES = """fabs floor ceil round trunc rint copysign fma fdim nextafter sqrt fmod remainder hypot sin cos tan
    asin acos atan atan2 sinh cosh tanh asinh acosh atanh exp exp2 expm1 log log2 log10 log1p logb pow cbrt erf erfc
    tgamma fmin fmax"""
MATH = frozenset(_MATH_NAMES.split())
# A port may call these, so no variable may hide them.
_CALLED = MATH | {f"{name}f" for name in MATH} | {"memcpy", "barrier"}
_LIBRARY_FUNCTIONS = re.compile(
    r"all|any|fract|degrees|radians|shuffle|upsample|hadd|norm|normf|index|gamma|nan|j0|j1|y0|y1|select|saturate|make_[a-z]+[1-4]"
    r"|(?:erfc?inv|erfcx|normcdf(?:inv)?|rcbrt|rhypot|r?norm[34]?d?|lgamma|sincospi|cyl_bessel_i[01]|fdivide|yn|jn)f?"
)
_WORD_OR_TEXT = re.compile(
    rf"//[^\n]*|/\*[\s\S]*?\*/|{STRING}|{CHARACTER}|\bregister\b[ \t]*|\.?\d[\w.]*|\w+"
)
_RESPELLED = {**STAND_INS, "_Bool": "bool"}
_LONG_LONG = re.compile(r"(?<=[\da-fA-FuU])(?:ll|LL)(?=[uU]?$)")


def safe(word: str) -> str:
    return f"{word}_" if _RESERVED.fullmatch(word) or word in _CALLED else word


def portable(text: str) -> str:
    """The user's text, with the words and literals that some back end would misread respelled."""

    def respelled(match: re.Match[str]) -> str:
        word = match[0]
        if word.rstrip() == "register":
            return ""
        if word in _CALLED and text[match.end() :].lstrip().startswith("("):
            return word
        return _RESPELLED.get(word) or (_LONG_LONG.sub("L", word) if word[0].isdigit() else safe(word))

    return _WORD_OR_TEXT.sub(respelled, text)


def names_a_function(text: str) -> bool:
    """Without calling it, as `#define ROOT sqrt` does."""
    return not _CALLED.isdisjoint(re.findall(r"\b\w+\b(?!\s*\()", text))


def renamed(text: str, new_names: dict[str, str]) -> str:
    """Comments, strings and the names of fields stay as they are."""

    def replaced(match: re.Match[str]) -> str:
        is_field = text[: match.start()].rstrip().endswith((".", "->"))
        return match[0] if is_field else new_names.get(match[0], match[0])

    return _WORD_OR_TEXT.sub(replaced, text) if new_names else text


class Names:
    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._kept: dict[str, str] = {}

    def fresh(self, wish: str) -> str:
        stem = name = safe(re.sub(r"\W+", "_", wish).strip("_") or "value")
        number = 1
        while name in self._taken or name in self._kept.values():
            number += 1
            name = f"{stem}_{number}"
        self._taken.add(name)
        return name

    def kept(self, wish: str) -> str:
        """The same wish always gives the same name, in every copy."""
        if wish not in self._kept:
            self._kept[wish] = self.fresh(wish)
        return self._kept[wish]

    def copy(self) -> Names:
        other = Names(self._taken)
        other._kept = self._kept
        return other

    def for_function(self, wish: str) -> str:
        """The device libraries define many common words."""
        is_taken = _LIBRARY_FUNCTIONS.fullmatch(wish) or known_function(wish, opencl=True, declared=False)
        return self.fresh(f"own_{wish}" if is_taken else wish)
