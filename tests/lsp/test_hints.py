from lsp.editor import span
from lsp.snippets import GEMM


async def test_each_loop_has_its_verdict_after_its_header(editor):
    buffer = editor.open(GEMM)
    hints = await buffer.hints()
    assert [hint.label for hint in hints] == ["parallel", "parallel", "reduction on acc"]
    for hint in hints:
        assert GEMM.split("\n")[hint.position.line][: hint.position.character].endswith("++)")
    assert [hint.position.line for hint in await buffer.hints(span(3, 0, 8, 0))] == [4]


async def test_the_editors_language_counts_where_the_name_says_nothing(editor):
    kernel = "__kernel void f(__global float *x, int n) { for (int i = 0; i < n; i++) x[i] = 0; }"
    for buffer in (
        editor.open(kernel, language="opencl", uri="untitled:1"),
        editor.open(kernel, "f.cl", "c"),
    ):
        assert await buffer.verdicts() == ["parallel"]
        assert "on the GPU already" in await buffer.hover(0, 45)
