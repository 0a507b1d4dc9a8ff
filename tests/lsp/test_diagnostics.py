from lsp.editor import span, until
from lsp.snippets import GEMM, RECURRENCE
from lsprotocol.types import DiagnosticSeverity


async def test_a_candidate_is_information_until_its_file_closes(editor):
    buffer = editor.open(GEMM)
    (diagnostic,) = await buffer.diagnostics()
    assert (diagnostic.source, diagnostic.code) == ("wattlens", "offload-candidate")
    assert diagnostic.severity == DiagnosticSeverity.Information
    assert diagnostic.range == span(1, 4, 1, 31)
    assert "less energy" in diagnostic.message
    buffer.close()
    await until(lambda: not buffer.published[-1].diagnostics)


async def test_a_wrong_pragma_is_a_warning_that_points_at_both_accesses(editor):
    buffer = editor.open(RECURRENCE.replace("    for", "    #pragma omp parallel for\n    for"))
    (diagnostic,) = await buffer.diagnostics()
    assert diagnostic.severity == DiagnosticSeverity.Warning
    places = [related.location for related in diagnostic.related_information]
    assert {place.uri for place in places} == {buffer.uri}
    assert {(3, 8), (3, 22)} <= {(place.range.start.line, place.range.start.character) for place in places}


def related(diagnostic):
    return [(one.message, one.location.range) for one in diagnostic.related_information]


async def test_a_dependent_nest_gets_one_hint_that_points_at_both_accesses(editor):
    nested = RECURRENCE.replace("        y[i]", "        for (int j = 0; j < n; j++)\n        y[i]")
    (diagnostic,) = await editor.open(nested.replace("x[i]", "y[i] * x[j]")).diagnostics()
    assert (diagnostic.severity, diagnostic.code) == (DiagnosticSeverity.Hint, "carried-array")
    assert diagnostic.range == span(1, 4, 1, 7)
    assert diagnostic.message.startswith("Sequential: ") and "distance 1" in diagnostic.message
    assert related(diagnostic) == [("the write", span(3, 8, 3, 12)), ("the other access", span(3, 22, 3, 30))]


async def test_a_dependence_that_a_call_causes_points_at_the_call(editor):
    source = """\
void twice(int n, float *to, const float *from) {
    for (int i = 0; i < n; i++) to[i] = 2 * from[i];
}
void shift(int n, float *y) { twice(n, y + 1, y); }
"""
    (diagnostic,) = await editor.open(source).diagnostics()
    first, *_, last = related(diagnostic)
    assert first == ("the write", span(1, 32, 1, 37))
    assert (last[0], last[1].start.line) == ("the call that causes it", 3)


async def test_an_unknown_loop_gets_a_hint_with_what_would_settle_it(editor):
    source = "float f(float);\n" + RECURRENCE.replace("y[i - 1]", "f(x[i])")
    (diagnostic,) = await editor.open(source).diagnostics()
    assert (diagnostic.severity, diagnostic.code) == (DiagnosticSeverity.Hint, "unknown-call")
    assert "wattlens: pure f" in diagnostic.message
    assert [place for _, place in related(diagnostic)] == [span(3, 22, 3, 29)]


async def test_a_tiny_loop_gets_no_hint_but_does_get_its_race_warning(editor):
    tiny = RECURRENCE.replace("i < n", "i < 4")
    assert await editor.open(tiny).diagnostics() == []
    racing = editor.open(tiny.replace("    for", "    #pragma omp parallel for\n    for"), "b.c")
    assert [diagnostic.code for diagnostic in await racing.diagnostics()] == ["openmp-race"]
    assert await racing.lenses() == []


async def test_what_the_compiler_reports_is_only_hinted_at(editor):
    buffer = editor.open('#include "missing.h"\n' + GEMM + "void half(int n) { for (int i = 0; i < ; }\n")
    candidate, *problems = sorted(await buffer.diagnostics(), key=lambda found: found.severity)
    assert candidate.code == "offload-candidate"
    assert {problem.severity for problem in problems} == {DiagnosticSeverity.Hint}
    assert {problem.range.start.line for problem in problems} == {0, 10}


async def test_after_each_edit_the_diagnostics_are_those_of_a_fresh_file(editor):
    def shown(diagnostics):
        return [(one.range, one.message, [place for _, place in related(one)]) for one in diagnostics]

    buffer = editor.open(GEMM + RECURRENCE)
    await buffer.lenses()
    texts = [
        GEMM + RECURRENCE.replace("i - 1", "i - 2"),
        GEMM.replace("c[i * n + j]", "c[j + i]") + RECURRENCE,
        GEMM + RECURRENCE.replace("    for", "/*😀*/for"),
        GEMM + RECURRENCE.replace("    for", "/*a*/for"),
        "\n" + GEMM + RECURRENCE,
    ]
    after_edits = []
    for text in texts:
        buffer.edit(span(0, 0, 100, 0), text)
        after_edits.append(shown(await buffer.diagnostics()))
    fresh = [shown(await editor.open(text, f"{n}.c").diagnostics()) for n, text in enumerate(texts)]
    assert after_edits == fresh
    assert len(set(map(str, fresh))) == len(texts)
