"""The part of a port's code file that the effort model's training pairs would count."""

import re

from wattlens.source.lexer import CHARACTER, STRING, blank_comments

_BRACKET_OR_LITERAL = re.compile(rf"[(){{}}]|{STRING}|{CHARACTER}")
_CALLED_NAME = re.compile(r"\b(?!(?:if|for|while|switch)\b)(\w+)\s*\(")


def counted_text(code: str, loops: str) -> str:
    """Without the functions that `loops` call too: porting one of those takes only a qualifier."""
    pending, seen = set(_CALLED_NAME.findall(loops)), set()
    while pending:
        seen.add(name := pending.pop())
        definition = re.compile(rf"^[\w \t*&]*\b{name}\s*\([^;{{}}]*\)\s*(?=\{{)", re.MULTILINE)
        while head := _at_top_level(definition, plain := blank_comments(code)[0]):
            end = past_closing_bracket(plain, head.end())
            pending |= set(_CALLED_NAME.findall(plain, head.end(), end)) - seen
            code = code[: head.start()] + code[end:]
    return code


def past_closing_bracket(text: str, opening: int) -> int:
    """In text without comments."""
    depth = 0
    for token in _BRACKET_OR_LITERAL.finditer(text, opening):
        depth += (token[0] in "({") - (token[0] in ")}")
        if depth == 0:
            return token.end()
    return len(text)


def _at_top_level(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    for match in pattern.finditer(text):
        if text.count("{", 0, match.start()) == text.count("}", 0, match.start()):
            return match
    return None
