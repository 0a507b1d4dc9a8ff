"""Gets diagnostics to the client: it pulls them, or else they are pushed, but never both."""

import asyncio
from itertools import count

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from wattlens.lsp.document import Document

PULL_OPTIONS = types.DiagnosticOptions(
    identifier="wattlens", inter_file_dependencies=False, workspace_diagnostics=False
)
"""Other files count only as saved, and then the server asks for a refresh. No edit calls for pulling them all."""

# A refresh has the client pull every open file, so those that change together share one.
_GATHERING_S = 0.05


class Delivery:
    def __init__(self, server: LanguageServer) -> None:
        self._server = server
        self._result_ids = map(str, count(1))
        self._is_refresh_due = False

    @property
    def is_pulled(self) -> bool:
        """A client that cannot be told to pull again would miss all that changes without an edit."""
        client = self._server.client_capabilities
        refreshing = client.workspace and client.workspace.diagnostics
        can_pull = client.text_document and client.text_document.diagnostic is not None
        return bool(can_pull and refreshing and refreshing.refresh_support)

    def show(self, document: Document, found: list[types.Diagnostic], is_new_text: bool) -> None:
        has_changed = found != document.diagnostics or document.result_id is None
        if has_changed:
            document.diagnostics, document.result_id = found, next(self._result_ids)
        if not self.is_pulled:
            params = types.PublishDiagnosticsParams(document.uri, found, document.version)
            self._server.text_document_publish_diagnostics(params)
        elif has_changed and not is_new_text and not self._is_refresh_due:
            self._is_refresh_due = True
            asyncio.get_running_loop().call_later(_GATHERING_S, self._refresh)

    def clear(self, uri: str) -> None:
        if not self.is_pulled:
            self._server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))

    def _refresh(self) -> None:
        self._is_refresh_due = False
        self._server.workspace_diagnostic_refresh(None)


def report(document: Document | None, previous_id: str | None) -> types.DocumentDiagnosticReport:
    """The answer to a pull."""
    if document is None:
        return types.RelatedFullDocumentDiagnosticReport([])
    if previous_id is not None and previous_id == document.result_id:
        return types.RelatedUnchangedDocumentDiagnosticReport(previous_id)
    return types.RelatedFullDocumentDiagnosticReport(document.diagnostics, result_id=document.result_id)
