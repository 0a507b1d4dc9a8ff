"""The visible loops of a long file are shown before the rest."""

import asyncio

from lsp.editor import capabilities, span, until
from lsp.snippets import GEMM
from lsprotocol import types

GAP = 200
LONG = "".join(GEMM.replace("gemm", f"gemm{n}").ljust(len(GEMM) + GAP - 8, "\n") for n in range(4))


def functions_shown(buffer):
    return [[one.range.start.line // GAP for one in params.diagnostics] for params in buffer.published]


async def test_the_top_comes_first_and_an_edit_is_one_pass(start_editor):
    editor = await start_editor()
    buffer = editor.open(LONG)
    assert len(await buffer.hints()) == 12
    assert functions_shown(buffer)[-1] == [0, 1, 2, 3]
    buffer.edit(span(0, 0, 0, 0), " ")
    await buffer.hints()
    assert [params.version for params in buffer.published].count(2) == 1

    other = editor.open(LONG, "other.c")
    await until(lambda: len(other.published) == 2)
    assert functions_shown(other) == [[0], [0, 1, 2, 3]]
    await until(lambda: editor.refreshes["lenses"])


async def test_the_range_of_the_hints_comes_before_the_rest(start_editor):
    editor = await start_editor()
    editor.worker.suspend()
    buffer = editor.open(LONG)
    hints = asyncio.ensure_future(buffer.hints(span(2 * GAP - 10, 0, 2 * GAP + 50, 0)))
    for _ in range(2):
        await editor.catch_up()
    editor.worker.resume()
    assert [hint.position.line - 2 * GAP for hint in await hints] == [1, 2, 4]
    await until(lambda: [0, 1, 2, 3] in functions_shown(buffer))
    # A worker that was ready took the top of the file before the request came.
    assert functions_shown(buffer) in ([[2], [0, 1, 2, 3]], [[0], [2], [0, 1, 2, 3]])


async def test_a_client_that_cannot_refresh_gets_every_lens_at_once(start_editor):
    without_refresh = capabilities()
    without_refresh.workspace.code_lens = None
    editor = await start_editor(without_refresh)
    assert len(await editor.open(LONG).lenses()) == 4


async def test_of_a_huge_file_only_what_is_looked_at_is_analysed(editor):
    buffer = editor.open(LONG + f"// {'-' * 1_000_000}\n")
    await buffer.lenses()
    hints = await buffer.hints(span(3 * GAP, 0, 3 * GAP + 20, 0))
    assert [hint.position.line - 3 * GAP for hint in hints] == [1, 2, 4]
    assert len(await buffer.hints()) == 3
    assert "parallel" in await buffer.hover(GAP + 1, 6)
    await buffer.actions(3 * GAP + 1, trigger=types.CodeActionTriggerKind.Automatic)
    assert functions_shown(buffer) == [[0], [3], [1]]
    await until(lambda: editor.refreshes["lenses"] == 2)
    buffer.edit(span(4 * GAP, 0, 5 * GAP, 0), "")
    assert len(await buffer.hints()) == 12
