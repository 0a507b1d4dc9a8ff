"""The state of one editor session: open documents, settings, and what the client is told unasked."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from urllib.parse import unquote, urlsplit

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from wattlens.findings import Loop
from wattlens.lsp import watching
from wattlens.lsp.actions import code_action, loops_to_fix
from wattlens.lsp.config import Config, read_config
from wattlens.lsp.delivery import Delivery, report
from wattlens.lsp.diagnostics import diagnostics
from wattlens.lsp.document import Document, Snapshot
from wattlens.lsp.markup import plain_label
from wattlens.lsp.messages import DoublesJob, FixesJob, Job, Lines, PortJob
from wattlens.lsp.port_offers import can_take_a_port, port_actions, tune_actions
from wattlens.lsp.protocol import Protocol
from wattlens.lsp.scheduler import Scheduler
from wattlens.lsp.store_watch import StoreWatch
from wattlens.lsp.text import Text
from wattlens.lsp.worker_client import WorkerClient
from wattlens.port.result import Backend, Port
from wattlens.store.location import STORE_FILES

_ERROR, _WARNING = types.MessageType.Error, types.MessageType.Warning


class Session(LanguageServer):
    def __init__(self, worker: WorkerClient) -> None:
        super().__init__("wattlens", version("wattlens"), protocol_cls=Protocol)
        self.initialization_options: object = None
        self.delivery = Delivery(self)
        self._stores = StoreWatch(self._refresh)
        self._config = Config()
        self._worker = worker
        self._documents: dict[str, Document] = {}
        self.watches = watching.Watches(self, self._documents.values(), self.files_changed)
        self._scheduler = Scheduler(worker, self._job_for, self._take, self._look_for_doubles)
        self._mistakes: dict[tuple[Document | None, types.MessageType], Collection[str]] = {}
        """What is wrong now with each document's settings and models, and under None with the editor's."""

    def configure(self, settings: object) -> None:
        config, mistakes = read_config(self.initialization_options, settings)
        self._report(None, mistakes)
        if config != self._config:
            self._config = config
            self._refresh(self._documents.values())

    def open(self, item: types.TextDocumentItem) -> None:
        if item.uri in self._documents:
            self.close(item.uri)
        text = Text.of(item.text, self.workspace.position_codec)
        document = Document(item.uri, self._path_of(item.uri), item.language_id, text, item.version)
        self._documents[item.uri] = document
        self._stores.add(document)
        self._scheduler.schedule(document)
        self.watches.cover(document)

    def edit(
        self, uri: str, new_version: int, changes: Sequence[types.TextDocumentContentChangeEvent]
    ) -> None:
        if document := self._documents.pop(uri, None):
            # Put last, so that a refresh of every document starts with this one.
            self._documents[uri] = document
            for change in changes:
                document.text = document.text.edited(change)
            document.version = new_version
            self._scheduler.schedule(document, self._config.debounce_ms / 1000)

    def close(self, uri: str) -> None:
        if document := self._documents.pop(uri, None):
            self._scheduler.close(document)
            self._stores.remove(document)
            for kind in (_ERROR, _WARNING):
                self._mistakes.pop((document, kind), None)
            self.delivery.clear(uri)

    def files_changed(self, events: Sequence[types.FileEvent]) -> None:
        created = {self._path_of(event.uri): event.type == types.FileChangeType.Created for event in events}
        if any(path.name in STORE_FILES for path in created):
            created = {path: is_new for path, is_new in created.items() if path.name not in STORE_FILES}
            self._stores.check()
        documents = list(self._documents.values())
        if any(watching.affects_all(path, is_new) for path, is_new in created.items()):
            self._refresh(documents)
            return
        readers = [document for document in documents if watching.rests_on(document, created)]
        self._refresh(readers)
        for document in documents:
            if document not in readers and not document.answer.done():
                document.changed_meanwhile.update(created)

    async def findings(self, uri: str, enough: Callable[[Snapshot], bool]) -> Snapshot | None:
        """For the newest text, once they or enough of them are there. None if the document is not open."""
        document = self._documents.get(uri)
        return await self._scheduler.findings(document, enough) if document else None

    async def pull(self, uri: str, previous_id: str | None) -> types.DocumentDiagnosticReport:
        """A part of a long file is enough: a refresh brings the rest."""
        document = self._documents.get(uri)
        snapshot = await self.findings(uri, lambda _: True)
        return report(document if snapshot else None, previous_id)

    def look_at(self, uri: str, lines: Lines) -> None:
        if document := self._documents.get(uri):
            self._scheduler.look_at(document, lines)

    async def findings_at(self, uri: str, line: int) -> Snapshot | None:
        """As soon as they cover that line."""
        if (document := self._documents.get(uri)) and document.is_huge:
            self._scheduler.look_at(document, (line, line))
        return await self.findings(uri, lambda part: part.covers((line, line)))

    async def code_actions(self, params: types.CodeActionParams) -> list[types.CodeAction]:
        """Empty if the text changes meanwhile: the edits would land in the wrong places."""
        uri, line = params.text_document.uri, params.range.start.line + 1
        document = self._documents.get(uri)
        if document is None:
            return []
        text = document.text
        # An editor asks unbidden at the cursor, which must not take a huge file's analysis off the screen.
        stays = document.is_huge and params.context.trigger_kind == types.CodeActionTriggerKind.Automatic
        snapshot = await (self.findings(uri, lambda _: True) if stays else self.findings_at(uri, line))
        if snapshot is None or snapshot.text is not text:
            return []
        loops = loops_to_fix(snapshot, document.doubles, params)
        fixes = await self._worker.fixes(FixesJob(self._job_for(document), loops)) if loops else []
        if document.text is not text:
            return []
        ports = port_actions(snapshot, params) if can_take_a_port(self.client_capabilities, uri) else []
        tuning = (
            tune_actions(snapshot, params)
            if uri.startswith("file:") and self.client_offers("offersTune")
            else []
        )
        return [*(code_action(snapshot, fix, params.context) for fix in fixes), *ports, *tuning]

    async def write_port(self, snapshot: Snapshot, loop: Loop, backend: Backend) -> Port | None:
        """None if the snapshot's text is gone, before or after. Raises RefusedError."""
        if not self.is_current(snapshot):
            return None
        job = PortJob(self._job_for(self._documents[snapshot.uri]), backend, loop.line, loop.column)
        port = await self._worker.port(job)
        return port if self.is_current(snapshot) else None

    def is_current(self, snapshot: Snapshot) -> bool:
        document = self._documents.get(snapshot.uri)
        return document is not None and document.text is snapshot.text

    def document_at(self, path: Path) -> Document | None:
        return next((document for document in self._documents.values() if document.path == path), None)

    @property
    def can_refresh_lenses(self) -> bool:
        workspace = self.client_capabilities.workspace
        return bool(workspace and workspace.code_lens and workspace.code_lens.refresh_support)

    def client_offers(self, option: str) -> bool:
        """The server never runs the user's code, so the commands that do are the client's own."""
        options = self.initialization_options
        return isinstance(options, dict) and options.get(option) is True

    def version_of(self, uri: str) -> int | None:
        document = self._documents.get(uri)
        return document.version if document else None

    def _refresh(self, documents: Collection[Document]) -> None:
        """For changes that the client cannot tell from the text."""
        for document in documents:
            self._scheduler.schedule(document)
        workspace = self.client_capabilities.workspace
        if documents and workspace:
            if self.can_refresh_lenses:
                self.workspace_code_lens_refresh(None)
            if workspace.inlay_hint and workspace.inlay_hint.refresh_support:
                self.workspace_inlay_hint_refresh(None)

    def _job_for(self, document: Document) -> Job:
        holders = [root for root in self._roots() if root in document.path.parents]
        root = max(holders, key=lambda path: len(path.parts), default=None)
        settings = self._config.settings(root or next(iter(self._roots()), document.path.parent))
        timeout_s = self._config.timeout_ms / 1000
        return Job(document.path, str(document.text), document.language, settings, timeout_s)

    def _take(self, document: Document, snapshot: Snapshot) -> None:
        outcome = snapshot.outcome
        self._report(document, [outcome.error] if outcome.error else [])
        if outcome.device:
            notes = outcome.findings.problems
            self._report(document, [one.message for one in notes if one.code == "model"], _WARNING)
        reads = frozenset(filter(None, [*outcome.findings.dependencies, outcome.device_file]))
        if outcome.device is None or snapshot.lines:
            reads |= document.reads  # The cause of a failure, or the rest of the file, may rest on them.
        if reads != document.reads:
            document.reads = reads
            self.watches.cover(document)
        is_outdated = watching.rests_on(document, document.changed_meanwhile)
        if is_outdated or document.answer.done():
            document.changed_meanwhile = set()
        if is_outdated:
            self._refresh([document])
            return
        earlier, document.shown = document.shown, snapshot
        if earlier:
            # They are looked for only in pauses, and would flicker if each edit cleared them.
            document.doubles = snapshot.text.moved(document.doubles, earlier.text) if outcome.device else ()
        self._publish(document, snapshot, earlier)
        if earlier and earlier.lines and self.can_refresh_lenses:
            self.workspace_code_lens_refresh(None)

    async def _look_for_doubles(self, document: Document, snapshot: Snapshot) -> None:
        nests = [loop for loop in snapshot.loops if loop.depth == 0]
        doubles = await self._worker.doubles(DoublesJob(self._job_for(document), nests)) if nests else []
        if doubles != list(document.doubles):
            document.doubles = doubles
            self._publish(document, snapshot, snapshot)

    def _publish(self, document: Document, snapshot: Snapshot, earlier: Snapshot | None) -> None:
        found = diagnostics(snapshot, document.doubles, earlier)
        self.delivery.show(document, found, is_new_text=earlier is None or earlier.text is not snapshot.text)

    def _report(
        self, owner: Document | None, mistakes: Iterable[str], kind: types.MessageType = _ERROR
    ) -> None:
        """Shows each mistake once for as long as it lasts, however many files and keystrokes meet it."""
        known = {mistake for group in self._mistakes.values() for mistake in group}
        self._mistakes[owner, kind] = dict.fromkeys(mistakes)
        for mistake in self._mistakes[owner, kind]:
            if mistake not in known:
                message = plain_label(f"wattlens: {mistake}")
                self.window_show_message(types.ShowMessageParams(kind, message))

    def _roots(self) -> list[Path]:
        uris = [folder.uri for folder in self.workspace.folders.values()] or [self.workspace.root_uri]
        return [_path_in(uri) for uri in uris if uri and uri.startswith("file:")]

    def _path_of(self, uri: str) -> Path:
        """A buffer that was never saved counts as a file in the first workspace folder."""
        path = _path_in(uri)
        if not path.name:  # Neovim calls such a buffer file://
            path = Path("untitled")
        return path if path.is_absolute() else next(iter(self._roots()), Path.cwd()) / path


def _path_in(uri: str) -> Path:
    return Path(unquote(urlsplit(uri).path, errors="surrogateescape"))
