"""Which files on disk matter, and asking the client to report on them."""

from __future__ import annotations

import os
import uuid
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from wattlens.lsp.document import Document
from wattlens.lsp.file_poll import FilePoll
from wattlens.settings import SETTINGS_FILE
from wattlens.source.languages import LANGUAGE_OF_SUFFIX
from wattlens.store.location import STORE_FILES, STORE_FOLDER

_PROJECT_FILES = (SETTINGS_FILE, "compile_commands.json", "compile_flags.txt")
_PROJECT_GLOB = "{" + ",".join(_PROJECT_FILES) + "}"
_SOURCE_SUFFIXES = (*LANGUAGE_OF_SUFFIX, ".inc", ".inl")
_SOURCE_GLOB = "*{" + ",".join((*_SOURCE_SUFFIXES, *map(str.upper, _SOURCE_SUFFIXES))) + "}"


def affects_all(path: Path, created: bool) -> bool:
    """A new source counts: it may be a missing header or hold a callee, and no findings list it yet."""
    return path.name in _PROJECT_FILES or (created and path.suffix.lower() in _SOURCE_SUFFIXES)


def rests_on(document: Document, paths: Iterable[Path]) -> bool:
    """Whether its findings rest on any of these files, by whatever links they were reached."""
    changed = set(map(os.path.realpath, paths))
    return bool(changed) and not changed.isdisjoint(map(os.path.realpath, document.reads))


def _files_behind(document: Document) -> set[str]:
    settings = (str(folder / name) for folder in document.path.parents for name in _PROJECT_FILES)
    return {*map(os.path.abspath, document.reads), *settings}


class Watches:
    """The client watches the workspace by itself; folders outside it have to be named."""

    def __init__(
        self,
        server: LanguageServer,
        documents: Collection[Document],
        on_change: Callable[[list[types.FileEvent]], None],
    ) -> None:
        """`on_change` is for a client that cannot watch."""
        self._server = server
        self._poll = FilePoll(
            lambda: {path for document in documents for path in _files_behind(document)},
            lambda paths: on_change(
                [types.FileEvent(Path(path).as_uri(), types.FileChangeType.Changed) for path in paths]
            ),
        )
        self._watched: set[tuple[Path, str]] = set()

    def cover_workspace(self) -> None:
        globs = (_PROJECT_GLOB, _SOURCE_GLOB, *(f"{STORE_FOLDER}/{name}" for name in STORE_FILES))
        self._register([types.FileSystemWatcher(f"**/{glob}") for glob in globs])

    def cover(self, document: Document) -> None:
        if not self._can_watch():
            self._poll.update()
            return
        wanted = {(Path(path).parent, "*") for path in document.reads}
        wanted |= {(folder, _PROJECT_GLOB) for folder in document.path.parents}
        new = sorted(wanted - self._watched)
        self._watched |= wanted
        self._register([types.FileSystemWatcher(self._pattern(folder, glob)) for folder, glob in new])

    def _pattern(self, folder: Path, glob: str) -> types.GlobPattern:
        support = self._support()
        if support and support.relative_pattern_support:
            return types.RelativePattern(folder.as_uri(), glob)
        return str(folder / glob)

    def _register(self, watchers: list[types.FileSystemWatcher]) -> None:
        if watchers and self._can_watch():
            options = types.DidChangeWatchedFilesRegistrationOptions(watchers)
            method = types.WORKSPACE_DID_CHANGE_WATCHED_FILES
            registration = types.Registration(str(uuid.uuid4()), method, options)
            self._server.client_register_capability(types.RegistrationParams([registration]))

    def _can_watch(self) -> bool:
        support = self._support()
        return bool(support and support.dynamic_registration)

    def _support(self) -> types.DidChangeWatchedFilesClientCapabilities | None:
        workspace = self._server.client_capabilities.workspace
        return workspace.did_change_watched_files if workspace else None
