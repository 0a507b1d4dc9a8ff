"""What the hovers of loops and of kernels both show: notes with links, and sizes."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from wattlens.findings import Location, Note, Size
from wattlens.lsp.document import Snapshot
from wattlens.lsp.markup import PlainText
from wattlens.report.phrases import ORIGINS


class HoverParts:
    def __init__(self, snapshot: Snapshot, markup: PlainText) -> None:
        self._snapshot = snapshot
        self._markup = markup

    def sizes(self, values: Mapping[str, Size], subject: str) -> str:
        markup = self._markup
        sizes = ", ".join(
            f"{markup.code(f'{name}={size.value}')} ({ORIGINS[size.origin]})" for name, size in values.items()
        )
        open_sizes = [(name, size) for name, size in values.items() if size.origin != "constant"]
        if not open_sizes:
            return f"Sizes: {sizes}."
        name, size = min(open_sizes, key=lambda pair: pair[1].origin != "assumed")
        comment = markup.code(f"// wattlens: {name}={size.value}")
        setting = markup.code("wattlens.sizes")
        return f"Sizes: {sizes}. To change one, write {comment} above the {subject}, or set {setting}."

    def notes(self, notes: Iterable[Note]) -> str:
        return self._markup.items(map(self.note, notes))

    def note(self, note: Note) -> str:
        links = ", ".join(map(self.link, note.locations))
        message = self._markup.text(note.message)
        return f"{message} ({links})" if links else message

    def link(self, location: Location) -> str:
        target = self._snapshot.locate(location)
        file = "line " if self._snapshot.holds(location) else f"{Path(location.path).name}:"
        fragment = f"L{location.line},{target.range.start.character + 1}"
        return self._markup.link(f"{file}{location.line}:{location.column}", f"{target.uri}#{fragment}")
