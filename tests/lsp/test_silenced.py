from lsp.editor import until
from lsp.snippets import GEMM, RECURRENCE

IGNORE = "// wattlens: ignore\n"
STEPS = """\
float noise(void);
void run(int n, float *restrict y, const float *restrict x) {
    while (noise() > 0) {
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) y[i] += expf(x[i] * x[j]);
    }
}
"""


async def test_the_quick_fix_silences_one_loop_and_keeps_its_hover(editor):
    buffer = editor.open((GEMM + RECURRENCE).replace("\n", "\r\n"))
    action = (await buffer.actions(1))[-1]
    (edit,) = action.edit.changes[buffer.uri]
    assert (action.title, edit.new_text) == (
        "Silence this loop with a comment",
        "    // wattlens: ignore\r\n",
    )
    buffer.edit(edit.range, edit.new_text)
    assert [lens.range.start.line for lens in await buffer.lenses()] == [11]
    assert await buffer.verdicts() == ["dependent"]
    assert [one.code for one in await buffer.diagnostics()] == ["carried-array"]
    assert await buffer.actions(2) == []
    details = await buffer.hover(2, 6)
    assert "This loop is silenced ([line 2:5]" in details and "less energy" in details


async def test_the_quick_fix_goes_above_a_macro_that_makes_the_loop(editor):
    source = "#define EACH(i) for (int i = 1; i < n; i++)\n" + RECURRENCE.replace(
        "for (int i = 1; i < n; i++)", "EACH(i)"
    )
    buffer = editor.open(source)
    (edit,) = (await buffer.actions(2))[-1].edit.changes[buffer.uri]
    buffer.edit(edit.range, edit.new_text)
    assert await buffer.diagnostics() == []


async def test_warnings_and_doubles_are_silenced_in_that_loop_alone(editor):
    loud = RECURRENCE.replace("0.9f", "0.9").replace("    for", "#pragma omp parallel for\n    for")
    buffer = editor.open(loud + loud.replace("smooth", "quiet").replace("#pragma", IGNORE + "#pragma"))
    await until(lambda: len(buffer.published) > 1)
    found = [(one.code, one.range.start.line) for one in await buffer.diagnostics()]
    assert found == [("double-promotion", 3), ("openmp-race", 2)]


async def test_a_nest_whose_candidate_is_silenced_is_not_said_not_to_pay(editor):
    assert [lens.range.start.line for lens in await editor.open(STEPS).lenses()] == [3]
    buffer = editor.open(STEPS.replace("        for (int i", IGNORE + "        for (int i"), "b.c")
    assert (await buffer.lenses(), await buffer.diagnostics()) == ([], [])
    assert await buffer.verdicts() == ["unknown"]


async def test_a_kernels_fault_in_a_silenced_loop_is_silenced(editor):
    kernel = """\
__global__ void sums(int n, const float *a, float *out) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int j = 0; j < n; j++) sum += a[row * n + j];
    out[row] = sum;
}
"""
    assert [one.code for one in await editor.open(kernel, "a.cu").diagnostics()] == ["uncoalesced"]
    buffer = editor.open(kernel.replace("    for", IGNORE + "    for"), "b.cu")
    assert await buffer.diagnostics() == []
    assert (await buffer.titles())[0].startswith("GPU kernel")
