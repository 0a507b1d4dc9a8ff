import json

from lsp.snippets import GEMM, RECURRENCE

from wattlens.cli.main import main


def test_a_silenced_loop_leaves_the_table_but_not_the_json(tmp_path, capsys):
    def analyze(*options):
        assert main(["analyze", "--no-cache", str(tmp_path), *options]) == 0
        return capsys.readouterr().out

    text = GEMM + RECURRENCE.replace("    for", "#pragma omp parallel for\n    for")
    (tmp_path / "a.c").write_text(text)
    assert "gemm" in analyze() and "[openmp-race]" in analyze()
    (tmp_path / "a.c").write_text(text.replace("i++)", "i++) // wattlens: ignore ported by hand"))
    table = analyze()
    assert "gemm" not in table and "openmp-race" not in table
    assert "No unsilenced loop pays" in table and "; 4 silenced." in table
    assert analyze("--all").count("silenced: ported by hand") == 2
    loop = json.loads(analyze("--format", "json"))["files"][0]["loops"][0]
    assert (loop["verdict"], loop["candidate"]) == ("parallel", True)
    assert (loop["silenced"]["reason"], loop["silenced"]["comment"]["line"]) == ("ported by hand", 2)
