from lsp.editor import span, until
from lsp.snippets import GEMM, RECURRENCE
from lsprotocol.types import DiagnosticSeverity


async def test_a_candidate_is_information_until_its_file_closes(editor):
    buffer = editor.open(GEMM + RECURRENCE)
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


async def test_what_the_compiler_reports_is_only_hinted_at(editor):
    buffer = editor.open('#include "missing.h"\n' + GEMM + "void half(int n) { for (int i = 0; i < ; }\n")
    candidate, *problems = sorted(await buffer.diagnostics(), key=lambda found: found.severity)
    assert candidate.code == "offload-candidate"
    assert {problem.severity for problem in problems} == {DiagnosticSeverity.Hint}
    assert {problem.range.start.line for problem in problems} == {0, 10}
