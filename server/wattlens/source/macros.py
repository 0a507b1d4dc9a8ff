"""Macro definitions and their expansion, by the standard's hide-set rules."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from wattlens.source.lexer import TOKEN
from wattlens.source.limits import MACRO_DEPTH, MACRO_TOKENS

_DEFINITION = re.compile(r"\s*([^\W\d][\w$]*)(?:\(([^)]*)\))?(.*)", re.DOTALL)
_NOTHING: frozenset[str] = frozenset()


class RunawayMacroError(Exception):
    """It says which limit was passed."""


class Token(NamedTuple):
    text: str
    spaced: bool = False
    offset: int = -1
    """Where the user wrote it, or -1 if it comes from a macro's body."""
    hidden: frozenset[str] = _NOTHING


def tokenize(text: str) -> list[Token]:
    return [Token(match[0], text[match.start() - 1].isspace()) for match in TOKEN.finditer(text)]


@dataclass(frozen=True)
class Macro:
    name: str
    parameters: tuple[str, ...] | None
    variadic: bool
    replacement: str

    @staticmethod
    def parse(definition: str) -> Macro | None:
        """From what follows `#define`."""
        match = _DEFINITION.match(definition)
        if not match:
            return None
        name, listed, replacement = match.groups()
        if listed is None:
            return Macro(name, None, False, replacement.strip())
        names = [part.strip() for part in listed.split(",")] if listed.strip() else []
        variadic = bool(names) and names[-1].endswith("...")
        if variadic:
            names[-1] = names[-1][:-3].strip() or "__VA_ARGS__"
        return Macro(name, tuple(names), variadic, replacement.strip())

    @cached_property
    def body(self) -> list[Token]:
        return tokenize(self.replacement)


class Expander:
    """Expands one macro use. `more` gives the tokens that follow it, for a call's arguments."""

    def __init__(
        self, macros: Mapping[str, Macro], builtin: Callable[[str], str], budget: int = MACRO_TOKENS
    ) -> None:
        self._budget = budget
        self._macros = macros
        self._builtin = builtin
        self._depth = 0
        self.spent = 0
        """Tokens that were made, or read as arguments."""

    def _spend(self, tokens: int) -> None:
        self.spent += tokens
        if self.spent > self._budget:
            raise RunawayMacroError(f"takes more than {self._budget:,} tokens to expand")

    def _made(self, text: str, spaced: bool = False) -> Token:
        """`#` and `##` can double a token's length at each step."""
        self._spend(len(text) // 16)
        return Token(text, spaced)

    def expand(self, tokens: list[Token], more: Callable[[bool], Token | None] | None = None) -> list[Token]:
        """`more(True)` must take the next token only if it is an opening parenthesis."""
        pending = tokens[::-1]
        output: list[Token] = []

        def take(only_parenthesis: bool) -> Token | None:
            self._spend(1)
            if pending:
                return pending.pop() if not only_parenthesis or pending[-1].text == "(" else None
            return more(only_parenthesis) if more else None

        while pending:
            token = pending.pop()
            macro = self._macros.get(token.text)
            if macro is None or token.text in token.hidden or (more is None and _ends_in_defined(output)):
                output.append(token)
                continue
            if token.text in DYNAMIC_MACROS:
                output.append(Token(self._builtin(token.text), token.spaced))
                continue
            hidden, arguments = token.hidden, {}
            if macro.parameters is not None:
                call = _read_call(take)
                bound = _bind(macro, call) if call else None
                if bound is None:
                    output += [token, *call]
                    continue
                hidden, arguments = hidden & call[-1].hidden, bound
            if macro.name == "__attribute__" and any(
                word.text == "cleanup" for word in arguments.get("x", ())
            ):
                # Other attributes can be dropped, but this one runs code. A syntax error stands for it.
                output.append(Token("@"))
            hidden |= {macro.name}
            if len(hidden) + self._depth > MACRO_DEPTH:
                raise RunawayMacroError(f"nests macros more than {MACRO_DEPTH:,} deep")
            # A step costs more than a token does, and more the more macros it lies in.
            self._spend(2 + len(hidden) // 16)
            self._depth += 1
            replaced = _without_placeholders(self._replace(macro, macro.body, arguments, {}))
            self._depth -= 1
            if replaced:
                replaced[0] = replaced[0]._replace(spaced=token.spaced)
            joined = {own: own | hidden if own else hidden for own in {made.hidden for made in replaced}}
            pending += [Token(text, spaced, at, joined[own]) for text, spaced, at, own in reversed(replaced)]
        return output

    def _replace(
        self,
        macro: Macro,
        body: list[Token],
        arguments: dict[str, list[Token]],
        expanded: dict[str, list[Token]],
    ) -> list[Token]:
        """An empty argument leaves a placeholder. Each argument is expanded once, into `expanded`."""

        def expansion(name: str) -> list[Token]:
            if name not in expanded:
                expanded[name] = self.expand(arguments.get(name, []))
            return list(expanded[name])

        rest = macro.parameters[-1] if macro.variadic and macro.parameters else None
        names = macro.parameters or ()
        output: list[Token] = []
        at, paste = 0, False
        while at < len(body):
            token = body[at]
            at += 1
            following = body[at].text if at < len(body) else ""
            if token.text == "##" and output:
                paste = True
                continue
            if token.text == "#" and following in names:
                piece = [self._made(_stringify(arguments.get(following, [])))]
                at += 1
            elif rest and (token.text == "__VA_OPT__" or (token.text, following) == ("#", "__VA_OPT__")):
                at += token.text == "#"
                end = _closing(body, at)
                piece = (
                    self._replace(macro, body[at + 1 : end], arguments, expanded) if expansion(rest) else []
                )
                piece = [self._made(_stringify(_without_placeholders(piece)))] if token.text == "#" else piece
                at = end + 1
            elif token.text in names:
                piece = (
                    list(arguments.get(token.text, []))
                    if paste or following == "##"
                    else expansion(token.text)
                )
            else:
                piece = [token]
            self._spend(len(piece) or 1)
            follows_comma = paste and token.text == rest and output[-1].text == ","
            if piece and not follows_comma:
                piece[0] = piece[0]._replace(spaced=token.spaced)
            if follows_comma:
                # GNU: the comma of `, ##__VA_ARGS__` goes when there are no arguments.
                output[-1:] = [output[-1], *piece] if piece or (rest in arguments and len(names) > 1) else []
            elif paste:
                if piece:
                    output[-1:] = [self._made(output[-1].text + piece[0].text, output[-1].spaced), *piece[1:]]
            else:
                output += piece or [Token("", token.spaced)]
            paste = False
        return output


DYNAMIC_MACROS = frozenset({"__LINE__", "__FILE__", "__COUNTER__"})


def _ends_in_defined(tokens: list[Token]) -> bool:
    last = [token.text for token in tokens[-2:]]
    return last[-1:] == ["defined"] or last == ["defined", "("]


def _without_placeholders(tokens: list[Token]) -> list[Token]:
    """The space before an empty argument passes to what follows it."""
    kept, spaced = [], False
    for token in tokens:
        if token.text:
            kept.append(token._replace(spaced=True) if spaced else token)
        spaced = not token.text and (spaced or token.spaced)
    return kept


def _read_call(take: Callable[[bool], Token | None]) -> list[Token]:
    """The tokens from an opening parenthesis to its match, or as far as there are any."""
    call: list[Token] = []
    depth = 0
    while token := take(not call):
        call.append(token)
        depth += (token.text == "(") - (token.text == ")")
        if depth == 0:
            break
    return call


def _closing(tokens: list[Token], opening: int) -> int:
    depth = 0
    for at in range(opening, len(tokens)):
        depth += (tokens[at].text == "(") - (tokens[at].text == ")")
        if depth == 0:
            return at
    return len(tokens)


def _bind(macro: Macro, call: list[Token]) -> dict[str, list[Token]] | None:
    if _closing(call, 0) == len(call):
        return None
    names = macro.parameters or ()
    arguments: list[list[Token]] = [[]]
    depth = 0
    for token in call[1:-1]:
        depth += (token.text == "(") - (token.text == ")")
        if token.text == "," and depth == 0 and not (macro.variadic and len(arguments) == len(names)):
            arguments.append([])
        else:
            arguments[-1].append(token)
    if macro.variadic and len(arguments) == len(names) - 1:
        names = names[:-1]
    if not names:
        return {} if arguments == [[]] else None
    return dict(zip(names, arguments, strict=True)) if len(arguments) == len(names) else None


def _stringify(tokens: list[Token]) -> str:
    parts: list[str] = []
    for token in tokens:
        text = token.text
        if text[-1] in "\"'":
            text = text.replace("\\", "\\\\").replace('"', '\\"')
        parts.append(" " + text if token.spaced and parts else text)
    return '"' + "".join(parts) + '"'
