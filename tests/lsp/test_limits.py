import pytest
from lsp.editor import span, until
from lsp.snippets import GEMM
from lsprotocol.types import DiagnosticSeverity

DOUBLING = "".join(f"#define M{at + 1} M{at} M{at}\n" for at in range(40))


@pytest.mark.parametrize(
    ("first_lines", "code", "line"),
    [
        ("\0\n", "binary-file", 0),
        ("\n" + "(" * 100_000 + "\n", "nesting-limit", 1),
        (DOUBLING + "M40\n", "macro-limit", 40),
    ],
    ids=["binary", "nesting", "macros"],
)
async def test_a_buffer_past_a_limit_gets_a_note_until_it_is_mended(editor, first_lines, code, line):
    buffer, other = editor.open(first_lines + GEMM), editor.open(GEMM, "b.c")
    (note,) = await buffer.diagnostics()
    assert (note.code, note.severity, note.range.start.line) == (code, DiagnosticSeverity.Information, line)
    assert not await buffer.lenses()
    assert await other.lenses()
    buffer.edit(span(0, 0, first_lines.count("\n"), 0), "")
    assert await buffer.titles() == await other.titles()


async def test_a_header_that_gets_its_guard_brings_the_findings_back(editor):
    editor.write("a.h", '#include "a.h"\n')
    buffer = editor.open('#include "a.h"\n' + GEMM)
    assert [note.code for note in await buffer.diagnostics()] == ["include-limit"]
    await editor.catch_up()
    editor.write("a.h", '#pragma once\n#include "a.h"\n')
    await until(lambda: [note.code for note in buffer.published[-1].diagnostics] == ["offload-candidate"])
