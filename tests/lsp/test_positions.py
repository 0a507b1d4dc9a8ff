import pytest
from lsp.editor import capabilities, span
from lsp.snippets import GEMM, RECURRENCE
from lsprotocol import types

BEFORE = "void f(int n, float *y) { /* 😀é */ "
HEADER = "for (int i = 1; i < n; i++)"
BODY = " y[i] = y[i - "


@pytest.mark.parametrize(("encoding", "unit_bytes"), [("utf-16", 2), ("utf-8", 1), ("utf-32", 4)])
async def test_columns_are_in_the_clients_units(start_editor, encoding, unit_bytes):
    def units(text):
        return len(text.encode(encoding if unit_bytes == 1 else f"{encoding}-le")) // unit_bytes

    editor = await start_editor(capabilities(encoding))
    buffer = editor.open(f"\ufeff{BEFORE}{HEADER}{BODY}0]; }}")
    start = units(f"\ufeff{BEFORE}")
    (hint,) = await buffer.hints()
    assert (hint.label, hint.position.character) == ("parallel", start + len(HEADER))
    assert await buffer.hover(0, start)
    assert await buffer.hover(0, start - 1) is None

    zero = start + len(HEADER + BODY)
    buffer.edit(span(0, zero, 0, zero + 1), "1")
    assert await buffer.verdicts() == ["dependent"]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
async def test_only_newlines_end_lines(editor, newline):
    buffer = editor.open(("\f// a\u2028b\x85c\vd\n" + RECURRENCE).replace("\n", newline))
    (hint,) = await buffer.hints()
    assert (hint.label, hint.position.line) == ("dependent", 2)
    buffer.edit(span(3, 25, 3, 29), "")
    assert await buffer.verdicts() == ["parallel"]


async def test_edits_apply_in_order_and_may_overshoot(editor):
    buffer = editor.open("")
    buffer.change(
        types.TextDocumentContentChangeWholeDocument("// one\n// two"),
        types.TextDocumentContentChangePartial(span(9, 0, 9, 0), "\n" + RECURRENCE),
        types.TextDocumentContentChangePartial(span(0, 0, 1, 999), GEMM),
    )
    assert [lens.range.start.line for lens in await buffer.lenses()] == [1, 11]
