"""One file with its headers, parsed: the way into this package."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from wattlens.findings import Location, Note
from wattlens.ir.nodes import Function, Span
from wattlens.source import chunks, lower_function
from wattlens.source.flags import Flags
from wattlens.source.languages import Language
from wattlens.source.limits import RefusedSourceError, require_text
from wattlens.source.old_style import modernised
from wattlens.source.outline import Entry, LimitError, LoopSite, Outline, declared_name, has_word
from wattlens.source.preprocessor import Expanded, HeaderCache, Preprocessor
from wattlens.source.resolver import Index, Resolver, index_of

_MAX_CACHED_HEADERS = 600
_MAX_VERSIONS_OF_A_HEADER = 16
_CUDA_KERNEL = "__global__"
_OPENCL_KERNEL = "_Noreturn"


class Placed(NamedTuple):
    """An outline, and where its text starts in a file's expanded text."""

    outline: Outline
    start: int


@dataclass(frozen=True, eq=False)
class Definition:
    """A function with a body. Its spans count from the start of its outline."""

    entry: Entry
    start: int

    @cached_property
    def name(self) -> str:
        return "::".join((*self.entry.namespace[len(self.entry.outline.namespace) :], self.entry.name))

    @cached_property
    def span(self) -> Span:
        return self.entry.node.start_byte, self.entry.node.end_byte

    @property
    def head(self) -> Span:
        return self.span[0], (self.entry.body or self.entry.node).start_byte

    @cached_property
    def loops(self) -> list[LoopSite]:
        start, end = self.span
        return [site for site in self.entry.outline.loops if start <= site.span[0] < end]

    @property
    def text(self) -> str:
        return self.entry.outline.text

    @property
    def interface(self) -> object:
        return self.entry.interface

    @property
    def is_static(self) -> bool:
        return has_word(self.entry.node, "static") and not self.entry.in_class

    @property
    def runs_on_gpu(self) -> bool:
        return self.entry.outline.runs_on_gpu(self.entry)

    @cached_property
    def is_kernel(self) -> bool:
        word = _OPENCL_KERNEL if self.entry.outline.language == "opencl" else _CUDA_KERNEL
        return word in self.entry.outline.words and word in self.text[slice(*self.head)]

    @property
    def name_span(self) -> Span:
        name = declared_name(self.entry.declarator)[0]
        return (name.start_byte, name.end_byte) if name else self.head

    @property
    def is_unclosed(self) -> bool:
        return self.entry.outline.unclosed > 0


def pragmas_before(file: Expanded, offset: int) -> list[str]:
    return [
        pragma for at, pragma in file.pragmas if 0 <= offset - at < 2000 and not file.text[at:offset].strip()
    ]


class Unit:
    def __init__(
        self,
        expanded: Expanded,
        placed: list[Placed],
        headers: list[tuple[list[Placed], Index]],
        flags: Flags,
        language: Language,
    ) -> None:
        self.expanded = expanded
        self.placed = placed
        self.flags = flags
        self.language = language
        self._headers = headers
        self.find_elsewhere: Callable[[str], list[tuple[Resolver, Entry]]] = lambda _: []

    @cached_property
    def resolver(self) -> Resolver:
        indexes = [*(index for _, index in self._headers), index_of([one.outline for one in self.placed])]
        return Resolver(self.expanded.path, indexes, lambda name: self.find_elsewhere(name))

    @cached_property
    def definitions(self) -> list[Definition]:
        return [Definition(entry, start) for outline, start in self.placed for entry in outline.definitions]

    def outlines(self) -> Iterator[Outline]:
        for placed in (*(placed for placed, _ in self._headers), self.placed):
            for one in placed:
                yield one.outline

    def files(self) -> Iterator[tuple[Expanded, list[Placed]]]:
        """Its headers, in the order in which they end, and then itself."""
        for file in dict.fromkeys(self.expanded.with_headers()):
            yield file, self.placed if file is self.expanded else file.parsed[0] if file.parsed else []

    def lower(self, definition: Definition) -> Function:
        return lower_function.definition(definition.entry, self.resolver)

    def original_range(self, start: int, span: Span) -> Span:
        return self.expanded.map.original_range(max(0, start + span[0]), start + span[1])

    def locate(self, start: int, span: Span) -> Location:
        """Where a span, counted from `start` in the expanded text, is in the saved file."""
        return self.expanded.map.location(*self.original_range(start, span))

    def written(self, start: int, span: Span) -> str:
        """The text as the user wrote it."""
        first, last = self.original_range(start, span)
        return self.expanded.map.original[first:last]

    def pragmas_before(self, offset: int) -> list[str]:
        return pragmas_before(self.expanded, offset)

    def problems(self) -> list[Note]:
        found = list(self.expanded.problems)
        if self.flags.problem:
            found.append(Note("compile-flags", self.flags.problem))
        for name, offset in dict(reversed(self.expanded.missing)).items():
            message = f'"{name}" was not found, so verdicts may be less certain; add its folder with -I'
            found.append(Note("missing-header", message, (self.expanded.map.rest_of_line(offset),)))
        for outline, start in self.placed:
            if outline.unclosed or (outline.root.has_error and outline.has_loops):
                message = "a closing brace is missing" if outline.unclosed else "this code does not parse"
                found.append(Note("syntax-error", message, (self.locate(start, outline.first_error),)))
        return sorted(found, key=lambda note: note.locations[0].line if note.locations else 0)


class Reader:
    """Reads units, reusing the headers and chunks that have not changed."""

    def __init__(self) -> None:
        self._headers: HeaderCache = {}
        self._outlines: dict[str, dict[object, Outline]] = {}

    def read(self, path: str, text: str, language: Language, flags: Flags) -> Unit:
        """Raises RefusedSourceError."""
        require_text(path, text)
        if len(self._headers) > _MAX_CACHED_HEADERS:
            self._headers.clear()
            self._outlines.clear()
        expanded = Preprocessor(language, flags, self._headers).run(path, text)
        self._drop_old_headers(set(expanded.with_headers()))
        try:
            return self._unit(expanded, language, flags)
        except RefusedSourceError as refusal:
            refusal.stamps.update(expanded.stamps)
            raise refusal if refusal.path == path else refusal.seen_from(path, None) from None

    def _unit(self, expanded: Expanded, language: Language, flags: Flags) -> Unit:
        headers = []
        for header in dict.fromkeys(expanded.with_headers()):
            if header is not expanded and header.text.strip():
                if header.parsed is None:
                    placed = self._parse(header, language, f"included {header.path}")
                    header.parsed = placed, index_of([one.outline for one in placed])
                headers.append(header.parsed)
        return Unit(expanded, self._parse(expanded, language, expanded.path), headers, flags, language)

    def _drop_old_headers(self, in_use: set[Expanded]) -> None:
        """Each save of a header, and each change of flags, gives new versions of all the headers after it."""
        versions: Counter[str] = Counter()
        for key, header in reversed(list(self._headers.items())):
            versions[header.path] += 1
            if versions[header.path] > _MAX_VERSIONS_OF_A_HEADER and header not in in_use:
                del self._headers[key]

    def forget(self, path: str) -> None:
        self._outlines.pop(path, None)

    def _parse(self, expanded: Expanded, language: Language, key: str) -> list[Placed]:
        known, placed = self._outlines.get(key, {}), []
        current: dict[object, Outline] = {}
        for chunk in chunks.split(expanded.text):
            chunk = modernised(chunk) if language == "c" else chunk
            identity = (chunk.text, chunk.namespace, language)
            try:
                outline = known.get(identity) or Outline(
                    chunk.text, chunk.namespace, chunk.unclosed, language
                )
            except LimitError as error:
                at = max(0, chunk.start + error.offset)
                place = expanded.map.origin_of(at, at + 1)
                raise RefusedSourceError(error.code, expanded.path, error.reason, place) from None
            current[identity] = outline
            placed.append(Placed(outline, chunk.start))
        self._outlines[key] = current
        return placed
