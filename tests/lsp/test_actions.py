"""Each quick fix is applied through a session; the result must compile, and what it settles must be gone."""

import asyncio
import subprocess

import pytest
from lsp.editor import span, until
from lsp.snippets import GEMM
from lsprotocol.types import DiagnosticSeverity

WAVE = """\
#include <math.h>
void wave(int n, float *y, const float *x) {
    for (int i = 0; i < n; i++)
        /* 😀 */ y[i] = 0.5 * sin(x[i]) + 1e-3;
}
"""


@pytest.fixture
def compiles(require_tool):
    def check(text, *flags, language="c"):
        command = [require_tool("gcc"), "-fsyntax-only", "-Werror", *flags, "-x", language, "-"]
        return subprocess.run(command, input=text.encode(), capture_output=True).returncode == 0

    return check


async def apply(buffer, text, line, title):
    """Returns the text after the one action whose title holds `title`."""
    (action,) = [action for action in await buffer.actions(line) if title in action.title]
    lines = [one.encode("utf-16-le") for one in text.split("\n")]
    for edit in sorted(action.edit.changes[buffer.uri], key=lambda edit: edit.range.start, reverse=True):
        buffer.edit(edit.range, edit.new_text)
        row, start, end = edit.range.start.line, 2 * edit.range.start.character, 2 * edit.range.end.character
        lines[row] = lines[row][:start] + edit.new_text.encode("utf-16-le") + lines[row][end:]
    return "\n".join(one.decode("utf-16-le") for one in lines)


def double_hints(buffer):
    return [one for one in buffer.published[-1].diagnostics if one.code == "double-promotion"]


@pytest.mark.parametrize(
    ("name", "language", "word"), [("a.c", "c", "restrict"), ("a.cpp", "c++", "__restrict__")]
)
async def test_restrict_removes_the_assumption(editor, compiles, name, language, word):
    buffer = editor.open(GEMM, name, name[2:])
    assert "does not overlap" in await buffer.hover(1, 6)
    text = await apply(buffer, GEMM, 1, word)
    assert text == GEMM.replace("float *", f"float *{word} ")
    assert compiles(text, language=language)
    assert "does not overlap" not in await buffer.hover(1, 6)


async def test_stating_sizes_leaves_none_assumed(editor, compiles):
    buffer = editor.open(GEMM)
    assert "(assumed)" in (await buffer.titles())[0]
    text = await apply(buffer, GEMM, 1, "State sizes")
    assert text.split("\n")[1].startswith("    // wattlens: n=")
    assert compiles(text)
    assert "assumed" not in (await buffer.titles())[0]


async def test_declaring_a_function_pure_settles_the_loop(editor, compiles):
    source = WAVE.replace("#include <math.h>", "float curve(float);").replace("sin", "curve")
    buffer = editor.open(source)
    (hint,) = [one for one in await buffer.diagnostics() if one.code == "unknown-call"]
    assert [
        action.diagnostics[0].code for action in await buffer.actions(2, [hint]) if action.diagnostics
    ] == ["unknown-call"]
    assert compiles(await apply(buffer, source, 3, "curve has no side effects"))
    assert await buffer.verdicts() == ["parallel"]


async def test_float_removes_the_double_arithmetic_and_its_hint(editor, compiles):
    strict = ("-Wdouble-promotion", "-Wfloat-conversion")
    assert compiles(WAVE) and not compiles(WAVE, *strict)
    buffer = editor.open(WAVE)
    await until(lambda: buffer.published and double_hints(buffer))
    (hint,) = double_hints(buffer)
    assert (hint.severity, hint.range) == (DiagnosticSeverity.Hint, span(3, 24, 3, 27))
    text = await apply(buffer, WAVE, 3, "Use float")
    assert "y[i] = 0.5f * sinf(x[i]) + 1e-3f;" in text
    assert compiles(text, *strict)
    await buffer.diagnostics()
    assert double_hints(buffer) == []
    assert not any("Use float" in action.title for action in await buffer.actions(2))


async def test_a_double_hint_moves_with_its_line_at_once(editor):
    buffer = editor.open(WAVE)
    await until(lambda: buffer.published and double_hints(buffer))
    buffer.edit(span(0, 0, 0, 0), "\n\n")
    await buffer.diagnostics()
    first = next(params for params in buffer.published if params.version == 2)
    assert [one.range.start.line for one in first.diagnostics if one.code == "double-promotion"] == [5]


async def test_where_no_fix_can_apply_the_worker_is_not_asked(editor):
    buffer = editor.open(GEMM)
    await buffer.lenses()
    editor.worker.suspend()
    assert await buffer.actions(0) == await buffer.actions(3) == []
    assert await buffer.actions(1, only=["source.organizeImports"]) == []


async def test_fixes_for_a_text_that_has_changed_are_dropped(editor):
    buffer = editor.open(GEMM)
    assert await buffer.actions(1)
    editor.worker.suspend()
    actions = asyncio.ensure_future(buffer.actions(1))
    for _ in range(2):
        await editor.catch_up()
    buffer.edit(span(0, 0, 0, 0), "\n")
    await editor.catch_up()
    editor.worker.resume()
    assert await actions == []
    assert len(await buffer.verdicts()) == 3
