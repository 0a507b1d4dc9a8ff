"""Runs directives and expands macros, keeping the way back to the saved text."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from wattlens.findings import Note
from wattlens.source import chunks, constant_expression
from wattlens.source.flags import Flags
from wattlens.source.languages import STANDARD_MACROS, Language, predefined_macros
from wattlens.source.lexer import IDENTIFIER, TOKEN, blank_comments
from wattlens.source.macros import Expander, Macro, RunawayMacroError, Token, tokenize
from wattlens.source.source_map import SourceMap
from wattlens.source.stamps import Stamp, stamp
from wattlens.textfile import read_text

_DIRECTIVE = re.compile(r"^[ \t\f]*#[ \t]*(\w*)(.*)", re.MULTILINE)
_WORD = re.compile(r"[\w$]+")
_HEADER_NAME = re.compile(r'\s*(?:"([^"]+)"|<([^>]+)>)')
_DEFINED = re.compile(r"\bdefined\s*(?:\(\s*(\w+)\s*\)|(\w+))")
_HAS_INCLUDE = re.compile(r"\b__has_include\s*\(([^)]*)\)")
_MACRO_STACK = re.compile(r'\s*(push|pop)_macro\s*\(\s*"(\w+)"')
_STANDARD_HEADER = re.compile(
    r"<(?:[a-z_]+|(?:std\w+|math|string|assert|float|limits|time|complex|unistd|omp)\.h)>"
)
_MAX_INCLUDE_DEPTH = 60
# Left as calls, so that analysis can read them as preconditions.
_PRECONDITIONS = frozenset({"assert", "CV_Assert", "CV_DbgAssert"})
# `source.library_types` models these libraries better than their own headers would.
_MODELLED_HEADERS = ("opencv2/", "cuda_runtime", "cuda.h", "CL/", "bits/")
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
        self._flags = flags
        self._header_cache = header_cache
        self._macros: dict[str, Macro] = {"_Pragma": _PRAGMA_OPERATOR}
        self._macros["__has_include"] = Macro("__has_include", ("header",), False, "0")
        self._pushed: dict[str, list[Macro | None]] = {}
        self._counter = 0
        self._depth = 0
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
        code, comments = blank_comments(text)
        result = Expanded(path, SourceMap(path, text), comments)
        if self._depth == 0:
            if self._language in ("opencl", "cuda"):
                self._add_standard_macros(result)
            for forced in self._flags.forced_includes:
                self._include(result, f'"{forced}"', 0, 0)
        # For each open conditional: whether its text is live, and whether any branch has been.
        branches: list[tuple[bool, bool]] = []
        position, dead_from, waits = 0, 0, False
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
                code = code[:first] + " " * (directive.end() - first) + code[directive.end() :]
            else:
                position = directive.end()
            dead_from = directive.end()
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
            _report(result, "preprocessor", "an #if has no #endif", max(0, len(text) - 1), len(text))
        result.text = "".join(result.map.pieces)
        return result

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
        try:
            expanded = self._expand_line(result, _DEFINED.sub(defined, rest), directive.start(), " ")
            tokens = [match[0] for match in TOKEN.finditer(_DEFINED.sub(defined, expanded))]
            return constant_expression.evaluate(tokens) != 0
        except (ValueError, RunawayMacroError, RecursionError):
            _report(
                result, "preprocessor", "this condition is not understood; taken as false", *directive.span()
            )
            return False

    def _expander(self, result: Expanded, offset: int) -> Expander:
        def builtin(name: str) -> str:
            if name == "__LINE__":
                return str(result.map.location(offset, offset).line)
            if name == "__FILE__":
                return '"' + os.path.basename(result.path).replace('"', "") + '"'
            self._counter += 1
            return str(self._counter - 1)

        return Expander(self._macros, builtin)

    def _expand_line(self, result: Expanded, text: str, offset: int, gap: str) -> str:
        return gap.join(token.text for token in self._expander(result, offset).expand(tokenize(text)))

    def _expand_text(self, result: Expanded, code: str, start: int, end: int, may_wait: bool = False) -> int:
        """Returns `end`; or with `may_wait`, the start of a macro call that is still open there."""
        used = self._macros.keys() & _WORD.findall(code, start, end)
        position = scanned = start
        for at in sorted({at for name in used for at in _occurrences(name, code, start, end)}):
            if at < scanned:
                continue
            # Reading tokens from the start of the line tells a use from a part of a string, number or name.
            tokens = TOKEN.finditer(code, max(scanned, code.rfind("\n", scanned, at)), end)
            use = next(token for token in tokens if token.end() > at)
            scanned = use.end()
            if use[0] in used:
                result.map.add(code[position : use.start()], position)
                if may_wait and self._macros[use[0]].parameters and _is_open_call(code[use.end() : end]):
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

        try:
            tokens = self._expander(result, start).expand([Token(use[0], False, start)], more)
        except (RunawayMacroError, RecursionError):
            _report(result, "preprocessor", f"macro {use[0]} expands without end", *use.span())
            tokens = [Token("@")]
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
            try:
                operand = self._expand_line(result, operand, start, "")
            except (RunawayMacroError, RecursionError):
                operand = ""
        path = self._find(result, operand, is_next)
        inside_code = chunks.ends_inside_declaration("".join(result.map.pieces))
        if path and _once_mark(path) in self._macros:
            return
        header = self._read_header(path) if path and self._depth < _MAX_INCLUDE_DEPTH else None
        if header is None:
            name = _HEADER_NAME.match(operand)
            if name and name[1] and not name[1].startswith(_MODELLED_HEADERS):
                result.missing.append((name[1], start))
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
        result.stamps.update(header.stamps)
        result.changes.update(header.changes)
        result.missing += [(name, start) for name, _ in header.missing]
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

    def _read_header(self, path: str) -> Expanded | None:
        key = (path, self._history)
        header = self._header_cache.get(key)
        if header and all(stamp(file) == version for file, version in header.stamps.items()):
            for name, macro in header.changes.items():
                if macro:
                    self._macros[name] = macro
                else:
                    self._macros.pop(name, None)
        else:
            version = stamp(path)
            try:
                text = read_text(Path(path))
            except OSError:
                return None
            self._depth += 1
            header = self._header_cache[key] = self.run(path, text)
            self._depth -= 1
            header.stamps[path] = version
        self._history = hash((key, tuple(header.stamps.items()))) if header.changes else key[1]
        return header


# Facts about the inclusion state are kept in the macro table, under names that no macro can have.
_STANDARD_MARK = "<standard headers>"


def _occurrences(name: str, code: str, start: int, end: int) -> Iterator[int]:
    while (start := code.find(name, start, end)) >= 0:
        if (
            not code[start - 1 : start].isalnum()
            and not code[start + len(name) : start + len(name) + 1].isalnum()
        ):
            yield start
        start += len(name)


def _is_open_call(following: str) -> bool:
    if not following.lstrip().startswith("("):
        return False
    depth = 0
    for token in TOKEN.finditer(following):
        depth += (token[0] == "(") - (token[0] == ")")
        if depth == 0:
            return False
    return True


def _once_mark(path: str) -> str:
    return f"<once {os.path.abspath(path)}>"


def as_directive(define: str) -> str:
    name, equals, value = define.partition("=")
    return name if name.startswith("-") else f"{name} {value if equals else 1}"


def _report(result: Expanded, code: str, message: str, start: int, end: int) -> None:
    result.problems.append(Note(code, message, (result.map.location(start, end),)))
