"""A suspended worker, or a debounce of an hour, holds an analysis open for as long as a test needs."""

import asyncio

import pytest
from lsp.editor import span
from lsp.snippets import GEMM
from lsprotocol import types
from pygls.exceptions import JsonRpcRequestCancelled

AN_HOUR_MS = 3_600_000
TOP = span(0, 0, 0, 0)


async def test_a_burst_of_edits_is_analysed_once(start_editor):
    editor = await start_editor(debounceMs=AN_HOUR_MS)
    buffer = editor.open(GEMM)
    await buffer.lenses()
    for _ in range(5):
        buffer.edit(TOP, "\n")
        await editor.open(GEMM, "other.c").lenses()
    assert [params.version for params in buffer.published] == [1]

    editor.configure(debounceMs=0)
    (diagnostic,) = await buffer.diagnostics()
    assert diagnostic.range.start.line == 6
    assert [params.version for params in buffer.published] == [1, 6]


async def test_findings_for_a_stale_text_are_never_shown(editor):
    buffer = editor.open(GEMM)
    await buffer.lenses()
    editor.worker.suspend()
    buffer.edit(TOP, "\n")
    lenses = asyncio.ensure_future(buffer.lenses())
    hover = asyncio.ensure_future(buffer.hover(2, 6))
    for _ in range(2):
        await editor.catch_up()
    buffer.edit(TOP, "\n")
    buffer.edit(span(0, 0, 1, 0), "")
    buffer.edit(span(9, 1, 9, 1), "\n" + GEMM.replace("gemm", "again"))
    await editor.catch_up()
    editor.worker.resume()

    assert [lens.range.start.line for lens in await lenses] == [2, 11]
    assert await hover is None
    assert [params.version for params in buffer.published] == [1, 5]


async def test_a_cancelled_request_leaves_the_others_waiting(editor):
    editor.worker.suspend()
    buffer = editor.open(GEMM)
    params = types.CodeLensParams(buffer.id)
    cancelled = asyncio.wrap_future(
        editor.client.protocol.send_request("textDocument/codeLens", params, None, 7)
    )
    hints = asyncio.ensure_future(buffer.hints())
    for _ in range(2):
        await editor.catch_up()
    editor.client.cancel_request(types.CancelParams(7))
    with pytest.raises(JsonRpcRequestCancelled):
        await cancelled
    editor.worker.resume()
    assert len(await hints) == 3


async def test_closing_a_file_ends_its_requests_and_drops_its_findings(editor):
    editor.worker.suspend()
    buffer = editor.open(GEMM)
    lenses = asyncio.ensure_future(buffer.lenses())
    for _ in range(2):
        await editor.catch_up()
    buffer.close()
    assert await lenses == []
    editor.worker.resume()
    await editor.open(GEMM, "other.c").lenses()
    assert [list(params.diagnostics) for params in buffer.published] == [[]]
