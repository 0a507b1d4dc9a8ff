"""Where a port, or tuning, is offered. The findings alone decide, so that no keystroke waits for either."""

from collections.abc import Mapping

from lsprotocol import types

from wattlens.findings import Loop
from wattlens.lsp.document import Snapshot
from wattlens.port.result import Backend
from wattlens.report.nests import is_quiet, is_safe

PORT = "wattlens.port"
PORT_KIND = "refactor.rewrite.port"
TUNE = "wattlens.tune"
TUNE_KIND = "refactor.rewrite.tune"
TITLES: Mapping[Backend, str] = {
    "cuda": "Port to CUDA",
    "opencl": "Port to OpenCL",
    "openmp": "Offload with OpenMP",
}


def can_take_a_port(client: types.ClientCapabilities, uri: str) -> bool:
    """A port's files go beside the source, so that needs a folder, and an editor that creates files."""
    edits = client.workspace.workspace_edit if client.workspace else None
    operations = edits.resource_operations if edits else None
    return uri.startswith("file:") and types.ResourceOperationKind.Create in (operations or ())


def port_command(snapshot: Snapshot, loop: Loop, backend: Backend) -> types.Command:
    start = snapshot.text.range(loop.header).start
    arguments = [snapshot.uri, start.line, start.character, backend, snapshot.version]
    return types.Command(title=TITLES[backend], command=PORT, arguments=arguments)


def port_actions(snapshot: Snapshot, params: types.CodeActionParams) -> list[types.CodeAction]:
    loop = _loop_with_header_at(snapshot, params.range.start)
    if loop is None or not (_is_portable(loop) and _is_wanted(PORT_KIND, params)):
        return []
    return [
        types.CodeAction(title, PORT_KIND, command=port_command(snapshot, loop, backend))
        for backend, title in TITLES.items()
    ]


def tune_actions(snapshot: Snapshot, params: types.CodeActionParams) -> list[types.CodeAction]:
    """Whether it is a static control part is left to the command, which says why not."""
    loop = _loop_with_header_at(snapshot, params.range.start)
    if loop is None or is_quiet(loop) or loop.tuned or loop.port or not _is_wanted(TUNE_KIND, params):
        return []
    command = types.Command("Tune loop for energy", TUNE, arguments=[snapshot.uri, loop.line, loop.column])
    return [types.CodeAction(command.title, TUNE_KIND, command=command)]


def _is_wanted(own: str, params: types.CodeActionParams) -> bool:
    kinds = params.context.only
    return not kinds or any(kind == "" or f"{own}.".startswith(f"{_name(kind)}.") for kind in kinds)


def loop_to_port(snapshot: Snapshot, position: types.Position) -> Loop | None:
    """From inside a body, the best loop around. If none can move, the outermost, for its refusal."""
    around = [loop for loop in snapshot.loops if loop.line <= position.line + 1 <= loop.end_line]
    best = min(around, key=lambda loop: (not _is_portable(loop), not loop.candidate), default=None)
    return _loop_with_header_at(snapshot, position) or best


def _loop_with_header_at(snapshot: Snapshot, position: types.Position) -> Loop | None:
    """Of several on the line, the last that starts before the position; of one macro's, the outermost."""
    on_line = [loop for loop in snapshot.loops if loop.line <= position.line + 1 <= loop.header.end_line]
    started = [loop for loop in on_line if snapshot.text.range(loop.header).start <= position]
    return max(started or on_line[:1], key=lambda loop: (loop.line, loop.column), default=None)


def _is_portable(loop: Loop) -> bool:
    return (is_safe(loop) or loop.candidate) and not loop.in_kernel and not (loop.port or loop.tuned)


def _name(kind: types.CodeActionKind | str) -> str:
    return kind.value if isinstance(kind, types.CodeActionKind) else kind
