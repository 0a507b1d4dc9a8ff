"""Comments, tokens and number literals."""

import re

from wattlens.ir.types import DOUBLE, FLOAT, INT, LONG, SIZE_T, UNSIGNED, Scalar

_INSIDE_STRING = r'[^"\\\n]*(?:\\[\s\S][^"\\\n]*)*'
STRING = f'"{_INSIDE_STRING}"'
# What is never closed must match too. Else the search starts again at each later opening, in quadratic time.
_UNCLOSED_STRING = rf'(?P<unclosed>"[^"\\\n]*(?:\\[^"][^"\\\n]*)*\\"{_INSIDE_STRING})'
_RAW_STRING = (
    r'R(?:(?<!\wR)|(?<=\b[uUL]R)|(?<=\bu8R))"(?P<fence>[^ ()\\\n"]{0,16})\([\s\S]*?(?:\)(?P=fence)"|\Z)'
)
# A quote after a digit separates digits, as in 1'000'000.
CHARACTER = r"'(?<!\d')(?:\\.[^'\n]{0,8}|[^\\'\n]{1,4})'"
IDENTIFIER = re.compile(r"[^\W\d][\w$]*")

_PREFIXED_LITERAL = rf"(?:\b(?:u8|[uUL]))?(?:{STRING}|{CHARACTER})"
_NUMBER = r"(?:\.|\b)\d(?:[eEpP][+-]|'\w|[\w.])*"

TOKEN = re.compile(
    rf"{_PREFIXED_LITERAL}|[^\W\d][\w$]*|{_NUMBER}"
    r"|\.\.\.|<<<|>>>|<<=|>>=|->|\+\+|--|<<|>>|&&|\|\||::|##|[-+*/%&|^<>=!]=|\S"
)
_COMMENT_OR_LITERAL = re.compile(
    r"//[^\n\\]*(?:\\(?:[ \t]*\n)?[^\n\\]*)*|/\*[\s\S]*?(?:\*/|\Z)"
    rf"|{_RAW_STRING}|{STRING}|{_UNCLOSED_STRING}|{CHARACTER}|\\[ \t]*\n\w*"
)
_INTEGER = re.compile(r"(0x[0-9a-f]+|0b[01]+|\d+)([ulz]*)")
_ESCAPES = {"n": 10, "t": 9, "r": 13, "a": 7, "b": 8, "f": 12, "v": 11, "e": 27}


def blank_comments(text: str) -> tuple[str, list[tuple[int, str]]]:
    """`text` at the same length, with comments and line splices as spaces; and the comments that name wattlens."""
    comments = []

    def blank(match: re.Match[str]) -> str:
        found = match[0]
        if found[0] == "/":
            if "wattlens" in found:
                comments.append((match.start(), found))
            return " " * len(found)
        if found[0] == "\\":
            splice, _, word = found.partition("\n")
            gap = " " * (len(splice) + 1)
            splits_a_word = text[match.start() - 1 : match.start()].isalnum()
            return word + gap if splits_a_word else gap + word
        if found[0] == "R":
            return '"' + " " * (len(found) - 2) + '"'
        if match["unclosed"]:
            return '"'.ljust(len(found))
        return found.replace("\\\n", "").ljust(len(found))

    return _COMMENT_OR_LITERAL.sub(blank, text), comments


def number(literal: str) -> tuple[int | float | None, Scalar]:
    """A literal's value, or None if it has a form that is not understood, and its type."""
    text = literal.lower().replace("'", "")
    match = _INTEGER.fullmatch(text)
    try:
        if match:
            digits, suffix = match.groups()
            value = int(digits, 8) if digits[0] == "0" and digits.isdigit() else int(digits, 0)
            if value >= 1 << 64:
                return None, DOUBLE
            return value, _integer_type(value, suffix, decimal=digits[0] != "0")
        type_ = FLOAT if text.endswith(("f", "h")) else DOUBLE
        return (float.fromhex if text.startswith("0x") else float)(text.rstrip("flh")), type_
    except (ValueError, OverflowError):
        return None, DOUBLE


def _integer_type(value: int, suffix: str, decimal: bool) -> Scalar:
    unsigned = "u" in suffix
    if not suffix.strip("u"):
        if value < 1 << 31 and not unsigned:
            return INT
        if value < 1 << 32 and (unsigned or not decimal):
            return UNSIGNED
    return SIZE_T if unsigned or value >= 1 << 63 else LONG


def character(literal: str) -> int | None:
    """None above 127, where the value depends on whether `char` is signed."""
    body = literal[literal.index("'") + 1 : -1]
    if re.fullmatch(r"\\[0-7]{1,3}", body):
        value = int(body[1:], 8)
    elif re.fullmatch(r"\\x[0-9a-fA-F]+", body):
        value = int(body[2:], 16)
    elif len(body) == 2 and body[0] == "\\":
        value = _ESCAPES.get(body[1], ord(body[1]))
    else:
        value = ord(body) if len(body) == 1 else 128
    return value if value < 128 else None
