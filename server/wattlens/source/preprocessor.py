"""Runs directives and expands macros, keeping the way back to the saved text."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from wattlens.findings import Note
from wattlens.source import chunks, constant_expression, limits
from wattlens.source.flags import Flags
from wattlens.source.languages import STANDARD_MACROS, Language, predefined_macros
from wattlens.source.lexer import IDENTIFIER, TOKEN, blank_comments
from wattlens.source.limits import RefusedSourceError
from wattlens.source.macros import Expander, Macro, RunawayMacroError, Token, tokenize
from wattlens.source.source_map import SourceMap
from wattlens.source.stamps import Stamp, stamp

_DIRECTIVE = re.compile(r"^[ \t\f]*#[ \t]*(\w*)(.*)", re.MULTILINE)
_WORD = re.compile(r"[\w$]+")
_HEADER_NAME = re.compile(r'\s*(?:"([^"]+)"|<([^>]+)>)')
_DEFINED = re.compile(r"\bdefined\s*(?:\(\s*(\w+)\s*\)|(\w+))")
_HAS_INCLUDE = re.compile(r"\b__has_include\s*\(([^)]{0,4096})\)")
_MACRO_STACK = re.compile(r'\s*(push|pop)_macro\s*\(\s*"(\w+)"')
_STANDARD_HEADER = re.compile(
    r"<(?:[a-z_]+|(?:std\w+|math|string|assert|float|limits|time|complex|unistd|omp)\.h)>"
)
_OPENING = re.compile(r"\s*\(")
# With more macros than this in a stretch of text, one pass over its words is quicker than a search for each.
_FEW_MACROS = 40
# Left as calls, so that analysis can read them as preconditions.
_PRECONDITIONS = frozenset({"assert", "CV_Assert", "CV_DbgAssert"})
# `source.library_types` models these libraries better than their own headers would.
_MODELLED_HEADERS = ("opencv2/", "cuda_runtime", "cuda.h", "CL/", "bits/")
# Compilers find these when they are written in quotes, too.
_LIBC_HEADER = re.compile(
    r"""(?:assert|ctype|errno|fenv|float|inttypes|limits|locale|math|setjmp|signal|stdarg|stdbool|stddef|stdint
    |stdio|stdlib|string|time|wchar|omp|pthread|unistd|sys/time|sys/types)\.h""",
    re.VERBOSE,
)
_PRAGMA_OPERATOR = Macro("_Pragma", ("text",), False, "__wattlens_pragma text")


@dataclass(eq=False)
class Expanded:
    """One file after preprocessing, and what its includes brought in."""

    path: str
    map: SourceMap
    comments: list[tuple[int, str]]
    text: str = ""
    headers: list[Expanded] = field(default_factory=list)
    pragmas: list[tuple[int, str]] = field(default_factory=list)
    """By offset in `text`."""
    problems: list[Note] = field(default_factory=list)
    missing: list[tuple[str, int]] = field(default_factory=list)
    """Project headers that were not found, by the offset of the directive that led to them."""
    system_headers: list[str] = field(default_factory=list)
    """Those that its own directives name and that are not read, with their brackets or quotes."""
    undecided: list[tuple[int, str]] = field(default_factory=list)
    """Conditionals on a macro that a missing header or the device compiler may define, by offset in `text`."""
    stamps: dict[str, Stamp | None] = field(default_factory=dict)
    """Every path that was read or tried, at any depth."""
    changes: dict[str, Macro | None] = field(default_factory=dict)
    """What it did to the macro table, at any depth."""
    guard: str | None = None
    """The macro of an `#ifndef` around all of it."""
    includes: int = 0
    """How often a header was read for it, at any depth."""
    characters: int = 0
    """In those headers, and in itself."""
    braces: tuple[int, int] = (0, 0)
    """After how many pieces of its text, how many braces of a declaration were open."""
    parsed: Any = None
    """A place for `source.unit` to keep its index of a header for as long as this is cached."""

    def with_headers(self) -> Iterator[Expanded]:
        for header in self.headers:
            yield from header.with_headers()
        yield self


HeaderCache = dict[tuple[str, int], Expanded]


@cache
def _macro(definition: str) -> Macro | None:
    return Macro.parse(definition)


class Preprocessor:
    def __init__(self, language: Language, flags: Flags, header_cache: HeaderCache) -> None:
        limits.allow_deep_recursion()
        self._flags = flags
        self._header_cache = header_cache
        self._macros: dict[str, Macro] = {"_Pragma": _PRAGMA_OPERATOR}
        self._macros["__has_include"] = Macro("__has_include", ("header",), False, "0")
        self._pushed: dict[str, list[Macro | None]] = {}
        self._counter = 0
        self._reading: list[tuple[str, object]] = []
        """The open headers; each with the macros that it started from, if it was open already."""
        self._texts: dict[str, tuple[Stamp | None, str, str, list[tuple[int, str]]]] = {}
        self._guards: dict[str, str] = {}
        self._includes = self._macro_tokens = 0
        self._characters = self._own_characters = self._header_characters = self._made_characters = 0
        definitions = [*predefined_macros(language), *(["_OPENMP 201511"] if flags.openmp else [])]
        for define in (*definitions, *map(as_directive, flags.defines)):
            if define.startswith("-"):
                self._macros.pop(define[1:], None)
            elif macro := _macro(define):
                self._macros[macro.name] = macro
        # Stands for the whole macro table: a header read under the same history expands the same way.
        self._history = hash((language, flags))
        self._language = language

    def run(self, path: str, text: str) -> Expanded:
        """Raises RefusedSourceError."""
        return self._run(path, text, *blank_comments(text))

    def _run(self, path: str, text: str, code: str, comments: list[tuple[int, str]]) -> Expanded:
        result = Expanded(path, SourceMap(path, text), comments, characters=len(text))
        self._characters += len(text)
        if not self._reading:
            self._own_characters = len(text)
        elif self._reading[-1][1] is None:
            # A header inside itself earns its macros nothing, or a cycle would pay for its own work.
            self._header_characters += len(text)
        try:
            if not self._reading:
                if self._language in ("opencl", "cuda"):
                    self._add_standard_macros(result)
                for forced in self._flags.forced_includes:
                    self._include(result, f'"{forced}"', 0, 0)
            self._expand_file(result, code)
            result.text = "".join(result.map.pieces)
            if (at := limits.too_deep_bracket(result.text)) is not None:
                reason = f"brackets are nested more than {limits.BRACKET_DEPTH} deep"
                raise RefusedSourceError("nesting-limit", path, reason, result.map.origin_of(at, at + 1))
        except RefusedSourceError as refusal:
            refusal.stamps.update(result.stamps)
            raise
        return result

    def _expand_file(self, result: Expanded, code: str) -> None:
        # For each open conditional: whether its text is live, and whether any branch has been.
        branches: list[tuple[bool, bool]] = []
        position, dead_from, waits = 0, 0, False
        outermost: list[re.Match[str]] = []
        for directive in _DIRECTIVE.finditer(code):
            live = not branches or branches[-1][0]
            name, rest = directive.groups()
            if live:
                may_wait = name.startswith(("if", "el", "endif"))
                position = self._expand_text(result, code, position, directive.start(), may_wait)
                waits = position < directive.start()
            if waits:
                # A macro's arguments go on after this directive, so it and any dead text are blanked out.
                first = directive.start() if live else dead_from
                self._spend(result, (directive.start() - position) // 4 + len(code) // 4000, position)
                code = code[:first] + " " * (directive.end() - first) + code[directive.end() :]
            else:
                position = directive.end()
            dead_from = directive.end()
            if len(branches) <= name.startswith(("el", "endif")):
                outermost.append(directive)
            if name in ("if", "ifdef", "ifndef"):
                holds = live and self._holds(result, directive)
                branches.append((holds, holds or not live))
            elif name in ("elif", "elifdef", "elifndef", "else") and branches:
                taken = branches[-1][1]
                holds = not taken and (name == "else" or self._holds(result, directive))
                branches[-1] = (holds, taken or holds)
            elif name == "endif" and branches:
                branches.pop()
            elif live:
                self._obey(result, name, rest, directive.start(), directive.end())
        if not branches or branches[-1][0]:
            self._expand_text(result, code, position, len(code))
        if branches:
            _report(result, "preprocessor", "an #if has no #endif", max(0, len(code) - 1), len(code))
        result.guard = _guard(code, outermost)

    def _obey(self, result: Expanded, name: str, rest: str, start: int, end: int) -> None:
        if name == "define":
            if (macro := Macro.parse(rest)) and macro.name not in _PRECONDITIONS:
                self._set(result, macro.name, macro)
        elif name == "undef":
            self._set(result, rest.strip(), None)
        elif name in ("include", "import", "include_next"):
            self._include(result, rest, start, end, is_next=name == "include_next")
        elif name == "pragma" and rest.strip() == "once":
            self._set(result, _once_mark(result.path), _PRAGMA_OPERATOR)
        elif name == "pragma" and (stacked := _MACRO_STACK.match(rest)):
            stack = self._pushed.setdefault(stacked[2], [])
            if stacked[1] == "push":
                stack.append(self._macros.get(stacked[2]))
            elif stack:
                self._set(result, stacked[2], stack.pop())
        elif name == "pragma":
            result.pragmas.append((result.map.length, " ".join(rest.split())))
        elif name == "error":
            _report(result, "preprocessor", f"#error {rest.strip()}: a -D flag may be missing", start, end)

    def _set(self, result: Expanded, name: str, macro: Macro | None) -> None:
        result.changes[name] = macro
        self._history = hash((self._history, name, macro))
        if macro:
            self._macros[name] = macro
        else:
            self._macros.pop(name, None)

    def _holds(self, result: Expanded, directive: re.Match[str]) -> bool:
        name, rest = directive.groups()
        for tested in IDENTIFIER.findall(rest):
            may_be_set = tested == "__CUDA_ARCH__" or (
                result.missing and not tested.startswith("_") and tested != "defined"
            )
            if may_be_set and tested not in self._macros:
                result.undecided.append((result.map.length, tested))
        if name.endswith("def"):
            word = IDENTIFIER.search(rest)
            return (word is not None and word[0] in self._macros) != name.endswith("ndef")

        def defined(match: re.Match[str]) -> str:
            return str(int((match[1] or match[2]) in self._macros))

        def has_include(match: re.Match[str]) -> str:
            return str(
                int(bool(self._find(result, match[1]) or _STANDARD_HEADER.fullmatch(match[1].strip())))
            )

        rest = _HAS_INCLUDE.sub(has_include, rest)
        expanded = self._expand_line(result, _DEFINED.sub(defined, rest), directive.start(), " ")
        tokens = [match[0] for match in TOKEN.finditer(_DEFINED.sub(defined, expanded))]
        try:
            return constant_expression.evaluate(tokens) != 0
        except constant_expression.TooDeepError:
            reason = "a condition is nested too deep"
            raise _refusal(result, "nesting-limit", reason, directive.start()) from None
        except ValueError:
            _report(
                result, "preprocessor", "this condition is not understood; taken as false", *directive.span()
            )
            return False

    def _expand(
        self,
        result: Expanded,
        tokens: list[Token],
        offset: int,
        more: Callable[[bool], Token | None] | None = None,
    ) -> list[Token]:
        def builtin(name: str) -> str:
            if name == "__LINE__":
                return str(result.map.location(offset, offset).line)
            if name == "__FILE__":
                return '"' + os.path.basename(result.path).replace('"', "") + '"'
            self._counter += 1
            return str(self._counter - 1)

        expander = Expander(self._macros, builtin, limits.tokens_for_one_use(self._header_characters))
        try:
            made = expander.expand(tokens, more)
        except (RunawayMacroError, RecursionError) as error:
            subject = f"macro {tokens[0].text[:60]}" if more else "a directive"
            fault = "nests macros too deep" if isinstance(error, RecursionError) else error
            raise _refusal(result, "macro-limit", f"{subject} {fault}", offset) from None
        self._made_characters += sum(len(token.text) for token in made)
        self._spend(result, expander.spent, offset)
        return made

    def _spend(self, result: Expanded, macro_tokens: int, offset: int) -> None:
        self._macro_tokens += macro_tokens
        if self._macro_tokens > (
            allowed := limits.tokens_for_all_uses(self._own_characters, self._header_characters)
        ):
            raise _refusal(result, "macro-limit", f"its macros take more than {allowed:,} tokens", offset)
        if self._characters + self._made_characters > limits.UNIT_CHARACTERS:
            reason = f"with its headers and macros it is larger than {limits.UNIT_CHARACTERS // 10**6} MB"
            raise _refusal(result, "size-limit", reason, offset)

    def _expand_line(self, result: Expanded, text: str, offset: int, gap: str) -> str:
        return gap.join(token.text for token in self._expand(result, tokenize(text), offset))

    def _expand_text(self, result: Expanded, code: str, start: int, end: int, may_wait: bool = False) -> int:
        """Returns `end`; or with `may_wait`, the start of a macro call that is still open there."""
        used = self._macros.keys() & _WORD.findall(code, start, end)
        position = scanned = start
        for at in _possible_uses(used, code, start, end):
            if at < scanned:
                continue
            # Reading tokens from the start of the line tells a use from a part of a string, number or name.
            tokens = TOKEN.finditer(code, max(scanned, code.rfind("\n", scanned, at)), end)
            use = next(token for token in tokens if token.end() > at)
            scanned = use.end()
            if use[0] in used:
                result.map.add(code[position : use.start()], position)
                if may_wait and self._macros[use[0]].parameters and _is_open_call(code, use.end(), end):
                    return use.start()
                position = scanned = self._expand_use(result, code, use, end)
        result.map.add(code[position:end], position)
        return end

    def _expand_use(self, result: Expanded, code: str, use: re.Match[str], limit: int) -> int:
        """Returns where the use ends, after its arguments."""
        start, end = use.span()

        def more(only_parenthesis: bool) -> Token | None:
            nonlocal end
            match = TOKEN.search(code, end, limit)
            if match is None or (only_parenthesis and match[0] != "("):
                return None
            spaced, end = match.start() > end, match.end()
            return Token(match[0], spaced, match.start())

        tokens = self._expand(result, [Token(use[0], False, start)], start, more)
        if tokens and tokens[0].offset == start:
            # Not a call after all, or one that is still being typed.
            result.map.add(use[0], start)
            return use.end()
        pending = iter(tokens)
        for token in pending:
            if token.text == "__wattlens_pragma":
                result.pragmas.append((result.map.length, next(pending, token).text.strip('"')))
            elif token.offset >= 0:
                result.map.add(" ", start, end)
                result.map.add(token.text, token.offset)
            else:
                result.map.add(" " + token.text, start, end)
        result.map.add(" ", start, end)
        return end

    def _find(self, result: Expanded, operand: str, is_next: bool = False) -> str | None:
        match = _HEADER_NAME.match(operand)
        name = match and (match[1] or match[2])
        if not match or not name or name.startswith(_MODELLED_HEADERS):
            return None
        here = [os.path.dirname(os.path.abspath(result.path))] if match[1] else []
        folders = (*([] if is_next else here), *self._flags.include_dirs)
        candidates = [os.path.abspath(os.path.join(folder, name.replace("\\", "/"))) for folder in folders]
        if is_next and result.path in candidates:
            candidates = [
                other for other in candidates[candidates.index(result.path) :] if other != result.path
            ]
        for candidate in candidates:
            result.stamps[candidate] = found = stamp(candidate)
            if found:
                return candidate
        return None

    def _include(self, result: Expanded, operand: str, start: int, end: int, is_next: bool = False) -> None:
        if not _HEADER_NAME.match(operand):
            operand = self._expand_line(result, operand, start, "")
        path = self._find(result, operand, is_next)
        if path and (_once_mark(path) in self._macros or self._guards.get(path) in self._macros):
            return
        seen, depth = result.braces
        inside_code = chunks.open_braces("".join(result.map.pieces[seen:]), depth)
        result.braces = len(result.map.pieces), inside_code
        header = self._header(result, path, start) if path else None
        if header is None:
            name = _HEADER_NAME.match(operand)
            quoted = name and name[1]
            if quoted and not (quoted.startswith(_MODELLED_HEADERS) or _LIBC_HEADER.fullmatch(quoted)):
                result.missing.append((quoted, start))
            elif name:
                result.system_headers.append(name[0].strip())
            if inside_code:
                # Code is missing here; a syntax error keeps the loops around it from a verdict.
                result.map.add(" @ ", start, end)
            if name and name[2] == "complex.h" and self._language == "c":
                # A complex number is analysed as one real: it is read and written whole.
                self._set(result, "complex", _macro("complex"))
            self._add_standard_macros(result)
            return
        result.includes += 1 + header.includes
        result.characters += header.characters
        result.stamps.update(header.stamps)
        result.changes.update(header.changes)
        result.missing += [(name, start) for name in dict(header.missing)]
        if inside_code:
            result.map.add(header.text + "\n", start, end)
            result.headers += header.headers
        else:
            result.headers.append(header)

    def _add_standard_macros(self, result: Expanded) -> None:
        if _STANDARD_MARK not in self._macros:
            self._set(result, _STANDARD_MARK, _PRAGMA_OPERATOR)
            for macro in map(_macro, STANDARD_MACROS):
                if macro and macro.name not in self._macros:
                    self._set(result, macro.name, macro)

    def _header(self, result: Expanded, path: str, offset: int) -> Expanded | None:
        """None if it cannot be read, as if it were missing."""
        # Read again with the same macros, it would come to this point again.
        is_open = any(path == other for other, _ in self._reading)
        entry = path, (dict(self._macros), self._counter) if is_open else None
        is_cycle = is_open and entry in self._reading
        if is_cycle or len(self._reading) >= limits.INCLUDE_DEPTH:
            fault = "includes itself without end" if is_cycle else f"is included {limits.INCLUDE_DEPTH} deep"
            raise _refusal(
                result, "include-limit", f"{os.path.basename(path)} {fault}; is a guard missing?", offset
            )
        self._reading.append(entry)
        try:
            header = self._read_header(path)
        except RefusedSourceError as refusal:
            if refusal.code == "unreadable":
                return None
            if len(self._reading) > 1:
                raise
            raise refusal.seen_from(result.path, result.map.rest_of_line(offset)) from None
        finally:
            self._reading.pop()
        self._includes += 1
        if self._includes > limits.INCLUDES:
            reason = f"headers are read more than {limits.INCLUDES:,} times; is a guard missing?"
            raise _refusal(result, "include-limit", reason, offset)
        self._spend(result, 0, offset)
        if header.guard:
            self._guards[path] = header.guard
        return header

    def _read_header(self, path: str) -> Expanded:
        key = (path, self._history)
        header = self._header_cache.get(key)
        if header and all(stamp(file) == version for file, version in header.stamps.items()):
            for name, macro in header.changes.items():
                if macro:
                    self._macros[name] = macro
                else:
                    self._macros.pop(name, None)
            self._includes += header.includes
            self._characters += header.characters
            self._header_characters += header.characters
        else:
            if path not in self._texts:
                version, text = stamp(path), limits.read_source(Path(path))
                self._texts[path] = version, text, *blank_comments(text)
            version, text, code, comments = self._texts[path]
            header = self._header_cache[key] = self._run(path, text, code, comments)
            header.stamps[path] = version
        self._history = hash((key, tuple(header.stamps.items()))) if header.changes else key[1]
        return header


# Facts about the inclusion state are kept in the macro table, under names that no macro can have.
_STANDARD_MARK = "<standard headers>"


def _guard(code: str, outermost: list[re.Match[str]]) -> str | None:
    if [directive[1] for directive in outermost] != ["ifndef", "endif"]:
        return None
    has_more = code[: outermost[0].start()].strip() or code[outermost[1].end() :].strip()
    name = IDENTIFIER.search(outermost[0][2])
    return name[0] if name and not has_more else None


def _possible_uses(names: set[str], code: str, start: int, end: int) -> list[int]:
    if len(names) > _FEW_MACROS:
        return [word.start() for word in _WORD.finditer(code, start, end) if word[0] in names]
    return sorted({at for name in names for at in _occurrences(name, code, start, end)})


def _occurrences(name: str, code: str, start: int, end: int) -> Iterator[int]:
    while (start := code.find(name, start, end)) >= 0:
        if (
            not code[start - 1 : start].isalnum()
            and not code[start + len(name) : start + len(name) + 1].isalnum()
        ):
            yield start
        start += len(name)


def _is_open_call(code: str, start: int, end: int) -> bool:
    if not _OPENING.match(code, start, end):
        return False
    depth = 0
    for token in TOKEN.finditer(code, start, end):
        depth += (token[0] == "(") - (token[0] == ")")
        if depth == 0:
            return False
    return True


def _once_mark(path: str) -> str:
    return f"<once {os.path.abspath(path)}>"


def as_directive(define: str) -> str:
    name, equals, value = define.partition("=")
    return name if name.startswith("-") else f"{name} {value if equals else 1}"


def _refusal(result: Expanded, code: str, reason: str, offset: int) -> RefusedSourceError:
    return RefusedSourceError(code, result.path, reason, result.map.rest_of_line(offset))


def _report(result: Expanded, code: str, message: str, start: int, end: int) -> None:
    result.problems.append(Note(code, message, (result.map.location(start, end),)))
