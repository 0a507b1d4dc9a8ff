"""An editor for the tests: a real `wattlens serve` on the other end of pytest-lsp's client."""

import asyncio
import sys
from collections import Counter
from pathlib import Path

import psutil
from lsprotocol import types
from pygls.protocol import default_converter
from pytest_lsp import LanguageClient
from pytest_lsp.client import DEFAULT_CLIENT_FEATURES, register_lsp_features

PATIENCE_S = 90
"""Turns a hang into a failure. No test depends on how long anything takes."""

EVERYTHING = types.Range(types.Position(0, 0), types.Position(100_000, 0))


def capabilities(
    encoding="utf-16", hover_format="markdown", creates_files=False, pulls=False, refreshes=True
):
    edits = {"documentChanges": True, "resourceOperations": ["create"]} if creates_files else {}
    return default_converter().structure(
        {
            "general": {"positionEncodings": [encoding]},
            "textDocument": {
                "hover": {"contentFormat": [hover_format]},
                **({"diagnostic": {}} if pulls else {}),
            },
            "window": {"showDocument": {"support": True}},
            "workspace": {
                "applyEdit": True,
                "codeLens": {"refreshSupport": True},
                "configuration": True,
                "diagnostics": {"refreshSupport": refreshes},
                "didChangeWatchedFiles": {"dynamicRegistration": True, "relativePatternSupport": True},
                "inlayHint": {"refreshSupport": True},
                "workspaceEdit": edits,
            },
        },
        types.ClientCapabilities,
    )


def client_converter():
    """lsprotocol takes a code action that has a command for a bare command."""
    converter = default_converter()
    converter.register_structure_hook(
        types.Command | types.CodeAction, lambda action, _: converter.structure(action, types.CodeAction)
    )
    return converter


def span(line, start, end_line, end):
    return types.Range(types.Position(line, start), types.Position(end_line, end))


async def until(condition):
    async def poll():
        while not condition():
            await asyncio.sleep(0.01)

    await asyncio.wait_for(poll(), PATIENCE_S)


class Editor:
    def __init__(self, root: Path):
        self.root = root
        self.buffers = []
        self.published = []
        self.watchers = []
        self.refreshes = Counter()
        self.edits = []
        self.questions = []
        self.answer = lambda: None
        """Gives the title of the button that the user presses."""
        self.client = LanguageClient(converter_factory=client_converter)
        features = {
            types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS: lambda params: self.published.append(params),
            types.CLIENT_REGISTER_CAPABILITY: lambda params: self._watch(params.registrations),
            types.WORKSPACE_CODE_LENS_REFRESH: lambda *_: self.refreshes.update(["lenses"]),
            types.WORKSPACE_INLAY_HINT_REFRESH: lambda *_: self.refreshes.update(["hints"]),
            types.WORKSPACE_DIAGNOSTIC_REFRESH: lambda *_: self.refreshes.update(["diagnostics"]),
            types.WORKSPACE_APPLY_EDIT: lambda params: self._take_edit(params.edit),
            types.WINDOW_SHOW_MESSAGE_REQUEST: lambda params: self._answer(params),
        }
        register_lsp_features(self.client, {**DEFAULT_CLIENT_FEATURES, **features})

    async def start(self, options, client_capabilities):
        await self.client.start_io(sys.executable, "-m", "wattlens", "serve", cwd=self.root)
        self.server = psutil.Process(self.client._server.pid)
        params = types.InitializeParams(
            client_capabilities,
            root_uri=self.root.as_uri(),
            initialization_options={"debounceMs": 0, **options},
        )
        self.initialized = await asyncio.wait_for(self.client.initialize_session(params), PATIENCE_S)

    async def stop(self):
        if self.client._server.returncode is None:
            await asyncio.wait_for(self.client.shutdown_session(), PATIENCE_S)
        await self.client.stop()

    async def reset(self, root):
        """Closes every buffer, and forgets the settings and all that the server has said."""
        self.worker.resume()
        for buffer in list(self.buffers):
            buffer.close()
        self.configure()
        await self.catch_up()
        said = (self.published, self.refreshes, self.edits, self.questions)
        for record in (*said, self.client.messages, self.client.shown_documents):
            record.clear()
        self.root, self.answer = root, lambda: None

    @property
    def worker(self):
        (worker,) = self.server.children()
        return worker

    @property
    def messages(self):
        return [message.message for message in self.client.messages]

    def open(self, text, name="a.c", language="c", uri=None):
        """The file is not on disk, so whatever the server finds comes from the buffer."""
        uri = uri or (self.root / name).as_uri()
        item = types.TextDocumentItem(uri, language, 1, text)
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        self.buffers.append(Buffer(self, uri))
        return self.buffers[-1]

    def configure(self, **settings):
        params = types.DidChangeConfigurationParams({"wattlens": {"debounceMs": 0, **settings}})
        self.client.workspace_did_change_configuration(params)

    def write(self, name, text):
        """Writes a file and reports it, as a file watcher would."""
        path = self.root / name
        change = types.FileChangeType.Changed if path.exists() else types.FileChangeType.Created
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        self.report(path, change)

    def report(self, path, change=types.FileChangeType.Changed):
        params = types.DidChangeWatchedFilesParams([types.FileEvent(path.as_uri(), change)])
        self.client.workspace_did_change_watched_files(params)

    async def ask(self, method, params):
        return await asyncio.wait_for(self.client.protocol.send_request_async(method, params), PATIENCE_S)

    async def command(self, name, *arguments):
        params = types.ExecuteCommandParams(name, list(arguments))
        return await self.ask(types.WORKSPACE_EXECUTE_COMMAND, params)

    async def catch_up(self):
        """Returns once the server has read all that was sent, without waiting for any analysis."""
        await self.command("wattlens.currentDevice", "file:///not/open.c")

    def _take_edit(self, edit):
        self.edits.append(edit)
        return types.ApplyWorkspaceEditResult(applied=True)

    def _answer(self, question):
        self.questions.append(question.message)
        title = self.answer()
        return next((action for action in question.actions if action.title == title), None)

    def _watch(self, registrations):
        for registration in registrations:
            self.watchers += [watcher["globPattern"] for watcher in registration.register_options["watchers"]]


class Buffer:
    def __init__(self, editor, uri):
        self.editor = editor
        self.uri = uri
        self.version = 1
        self.id = types.TextDocumentIdentifier(uri)

    def edit(self, place, text):
        self.change(types.TextDocumentContentChangePartial(place, text))

    def change(self, *changes):
        self.version += 1
        identifier = types.VersionedTextDocumentIdentifier(self.version, self.uri)
        self.editor.client.text_document_did_change(types.DidChangeTextDocumentParams(identifier, changes))

    def close(self):
        self.editor.buffers.remove(self)
        self.editor.client.text_document_did_close(types.DidCloseTextDocumentParams(self.id))

    @property
    def published(self):
        return [params for params in self.editor.published if params.uri == self.uri]

    async def lenses(self):
        return list(await self.editor.ask(types.TEXT_DOCUMENT_CODE_LENS, types.CodeLensParams(self.id)))

    async def titles(self):
        return [lens.command.title for lens in await self.lenses()]

    async def hints(self, visible=EVERYTHING):
        params = types.InlayHintParams(self.id, visible)
        return list(await self.editor.ask(types.TEXT_DOCUMENT_INLAY_HINT, params))

    async def verdicts(self):
        return [hint.label for hint in await self.hints()]

    async def hover(self, line, character):
        params = types.HoverParams(self.id, types.Position(line, character))
        found = await self.editor.ask(types.TEXT_DOCUMENT_HOVER, params)
        return found and found.contents.value

    async def actions(self, line, diagnostics=(), only=None, trigger=None):
        context = types.CodeActionContext(list(diagnostics), only, trigger)
        params = types.CodeActionParams(self.id, span(line, 0, line, 0), context)
        return list(await self.editor.ask(types.TEXT_DOCUMENT_CODE_ACTION, params))

    async def pull(self, previous_id=None):
        params = types.DocumentDiagnosticParams(self.id, previous_result_id=previous_id)
        return await self.editor.ask(types.TEXT_DOCUMENT_DIAGNOSTIC, params)

    async def diagnostics(self):
        # The server publishes before it answers the requests that waited for the same findings.
        await self.lenses()
        assert self.published[-1].version == self.version
        return list(self.published[-1].diagnostics)
