"""Cuts expanded text into top-level declarations, so that each is parsed and cached by itself.

That also keeps a half-typed function from spoiling its neighbours.
"""

import re
from itertools import pairwise
from typing import NamedTuple

from wattlens.source.lexer import CHARACTER, STRING
from wattlens.source.limits import BRACKET_DEPTH

_PUNCTUATION = re.compile(rf"[{{}};]|{STRING}|{CHARACTER}")
_BRACE = re.compile(rf"[{{}}]|{STRING}|{CHARACTER}")
_SCOPE_HEAD = re.compile(r'\s*(?:(?:inline\s+)?namespace\b\s*([\w:\s]*)|extern\s*"C(?:\+\+)?"\s*)')
_FUNCTION_HEAD_END = re.compile(r"(?:\)(?:\s*(?:const|noexcept|override|try|&+))*|\)\s*->[^;{}]*|^)\s*\Z")
_CONTINUES = re.compile(r"\s*(?:[;,).]|catch\b)")
_OPENS = re.compile(r"\s*\{")
_BRACES_BEFORE_A_BODY = re.compile(
    r"\b(?:requires|decltype)\b|\)\s*(?:noexcept\s*|try\s*)*:(?!:).*[\w>]\s*\Z", re.DOTALL
)
_TYPE_HEAD = re.compile(r"\b(?:struct|class|union|enum)\b|=")
_FUNCTION_START = re.compile(
    r"^(?:[ \t]*template[ \t]*<[^\n;{}]*\n)?(?:(?:static|inline|void|int|float|double)\b[\w \t*]*\n|[ \t]*"
    r"(?!(?:else|return|do|case)\b)[\w:<>,]+(?:[ \t*&]+[\w:<>,]+)*[ \t*&]+)"
    r"(?!(?:if|for|while|switch|catch)\b)[\w:~]+[ \t]*\((?:[^;{}()]|\([^;{}()]*\))*\)[\w\s]*\{",
    re.MULTILINE,
)


class Chunk(NamedTuple):
    start: int
    text: str
    namespace: tuple[str, ...]
    unclosed: int = 0
    """How many closing braces it lacks."""


def split(text: str) -> list[Chunk]:
    chunks, balanced = _split(text, 0, ())
    return [part for chunk in chunks for part in _recover(chunk, balanced)]


def open_braces(text: str, before: int) -> int:
    """Those of a declaration, after `text`, if so many were open before it. A namespace's do not count."""
    at, still_open = _matching_brace(text, 0, before) if before else (0, 0)
    if still_open or text.find("{", at) < 0:
        return still_open
    chunks, _ = _split(text[at:], 0, ())
    return chunks[-1].unclosed if chunks else 0


def _split(text: str, base: int, outer: tuple[str, ...]) -> tuple[list[Chunk], bool]:
    chunks: list[Chunk] = []
    scopes = [outer]
    start = at = 0

    def emit(end: int, unclosed: int = 0) -> None:
        body = text[start:end].lstrip()
        first = end - len(body)
        if body.startswith("{"):
            first = _old_style_head(chunks, base, first)
        if body.strip("; \t\n"):
            chunks.append(Chunk(base + first, text[first:end], scopes[-1], unclosed))

    while match := _PUNCTUATION.search(text, at):
        at = match.end()
        if match[0] == "{":
            head = text[start : match.start()]
            if scope := _SCOPE_HEAD.fullmatch(head):
                # The file is refused if they nest deeper, but only once it has been expanded.
                scopes.append((*scopes[-1], *re.findall(r"\w+", scope[1] or ""))[: BRACKET_DEPTH + 1])
                start = at
                continue
            at, unclosed = _matching_brace(text, at)
            if unclosed:
                emit(at, unclosed)
                return chunks, False
            if not _ends_a_function(head, text, at):
                continue
            emit(at)
        elif match[0] == ";":
            emit(at)
        elif match[0] == "}":
            emit(match.start())
            if len(scopes) > 1:
                scopes.pop()
        else:
            continue
        start = at
    emit(len(text))
    return chunks, len(scopes) == 1


def _ends_a_function(head: str, text: str, at: int) -> bool:
    """Whether the braces after `head`, which close at `at`, are a function's body."""
    follows_parameters = _FUNCTION_HEAD_END.search(head[-200:])
    if _OPENS.match(text, at):
        # In `A() : x{1} {`, the body is still to come. After a body, a brace is a stray one.
        return bool(follows_parameters) and not _BRACES_BEFORE_A_BODY.search(head)
    return bool(follows_parameters or not _TYPE_HEAD.search(head)) and not _CONTINUES.match(text, at)


def _matching_brace(text: str, at: int, depth: int = 1) -> tuple[int, int]:
    for match in _BRACE.finditer(text, at):
        depth += (match[0] == "{") - (match[0] == "}")
        if depth == 0:
            return match.end(), 0
    return len(text), depth


def _old_style_head(chunks: list[Chunk], base: int, body_start: int) -> int:
    """Takes back the parameter declarations of `int f(a, b) int a; int b; {`."""
    for count, chunk in enumerate(reversed(chunks[-30:]), 1):
        if chunk.text.endswith("}"):
            break
        if re.search(r"\)\s*\w", chunk.text) and "{" not in chunk.text:
            del chunks[-count:]
            return chunk.start - base
    return body_start


def _recover(chunk: Chunk, balanced: bool) -> list[Chunk]:
    """Cuts again wherever a function seems to start inside a chunk that has gone wrong."""
    head = chunk.text[: max(0, chunk.text.find("{"))]
    is_type = re.search(r"\b(?:struct|class)\b[^(]*\Z", head) and not chunk.unclosed
    second_start = (
        _FUNCTION_START.search(head + "{", head.find("(") + 1) if "(" in head and "\n" in head else None
    )
    if is_type or (balanced and not second_start):
        return [chunk]
    cuts = {0, len(chunk.text), *(match.start() for match in _FUNCTION_START.finditer(chunk.text))}
    if chunk.unclosed:
        cuts.update(match.end() for match in re.finditer(r"^\}[ \t]*$", chunk.text, re.MULTILINE))
    parts = []
    for start, end in pairwise(sorted(cuts)):
        parts += _split(chunk.text[start:end], chunk.start + start, chunk.namespace)[0]
    return parts
