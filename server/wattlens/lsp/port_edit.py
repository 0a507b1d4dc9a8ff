"""A port as one workspace edit, given what lies in the source's folder already."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from lsprotocol import types
from pygls.workspace import PositionCodec

from wattlens.lsp.document import Document, Snapshot
from wattlens.lsp.text import Text
from wattlens.port.result import NewFile, Port, RefusedError
from wattlens.textfile import read_text


@dataclass(frozen=True)
class Destination:
    """Where one of a port's files goes, and what is there now."""

    file: NewFile
    uri: str
    is_on_disk: bool
    present: str
    """The buffer's text if it is open, else the file's; empty if there is neither."""
    version: int | None

    @property
    def is_up_to_date(self) -> bool:
        """A deleted file can live on in a buffer."""
        return self.is_on_disk and self.present == self.file.text

    @property
    def loses_text(self) -> bool:
        return self.present not in ("", self.file.text)


def destinations(
    port: Port, source_uri: str, open_document: Callable[[Path], Document | None]
) -> list[Destination]:
    """Raises RefusedError if something that is no readable file is in the way."""
    found = []
    for file in port.files:
        path = port.source.with_name(file.name)
        is_on_disk = os.path.lexists(path)
        if document := open_document(path):
            found.append(Destination(file, document.uri, is_on_disk, str(document.text), document.version))
        else:
            uri = f"{source_uri.rpartition('/')[0]}/{quote(file.name)}"
            found.append(Destination(file, uri, is_on_disk, _saved_text(path) if is_on_disk else "", None))
    return found


def workspace_edit(port: Port, snapshot: Snapshot, places: Sequence[Destination]) -> types.WorkspaceEdit:
    text = snapshot.text
    edits = [types.TextEdit(text.range(one.at), one.text.replace("\n", text.line_end)) for one in port.edits]
    source = types.OptionalVersionedTextDocumentIdentifier(uri=snapshot.uri, version=snapshot.version)
    # Without `overwrite`, a file that has appeared since makes the edit fail before any text is touched.
    # VS Code's undo loses its way if creations and text edits alternate.
    creations = [types.CreateFile(place.uri) for place in places if not place.is_on_disk]
    contents = [_filling(place, text.codec) for place in places if not place.is_up_to_date]
    return types.WorkspaceEdit(
        document_changes=[*creations, *contents, types.TextDocumentEdit(source, edits)]
    )


def _filling(place: Destination, codec: PositionCodec) -> types.TextDocumentEdit:
    target = types.OptionalVersionedTextDocumentIdentifier(uri=place.uri, version=place.version)
    everything = Text.of(place.present, codec).whole_range
    return types.TextDocumentEdit(target, [types.TextEdit(everything, place.file.text)])


def _saved_text(path: Path) -> str:
    try:
        if path.is_file():
            return read_text(path)
    except OSError:
        pass
    raise RefusedError("in-the-way", f"{path.name} exists and cannot be read as a file", "move it away")
