import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from lsp.editor import PATIENCE_S
from lsp.snippets import GEMM, LAGGED

ROOT = Path(__file__).resolve().parents[2]


def test_the_manuals_snippet_works(require_tool, tmp_path, monkeypatch):
    folders = [ROOT / ".tools/nvim/bin", Path(sys.executable).parent, os.environ["PATH"]]
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, folders)))
    monkeypatch.setenv("PATIENCE_MS", str(1000 * PATIENCE_S))
    for kind in ("CONFIG", "DATA", "STATE", "CACHE"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(tmp_path / kind))
    (snippet,) = re.findall(
        r"```lua\n(.*?)```", (ROOT / "docs/other-editors.md").read_text("utf-8"), re.DOTALL
    )
    (tmp_path / "init.lua").write_text(snippet)
    project = tmp_path / "un été"
    (project / ".git").mkdir(parents=True)
    (project / "a.c").write_text(GEMM.replace("    for", "/*😀*/ for", 1) + LAGGED, encoding="utf-8")
    (project / "lag.h").write_text("#define LAG 0\n")
    shutil.copy(ROOT / "examples/row_sums.cl", project / "sums.cl")

    script = Path(__file__).with_name("neovim.lua")
    command = [require_tool("nvim"), "--headless", "-u", tmp_path / "init.lua", "-l", script]
    done = subprocess.run(
        command, cwd=project, capture_output=True, encoding="utf-8", stdin=subprocess.DEVNULL
    )
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)

    def marks(step):
        return [(code, marked) for code, marked, _ in seen[step]]

    candidate = ("offload-candidate", "for (int i = 0; i < n; i++)")
    assert marks("opened") == marks("silenced") == [candidate]
    assert marks("header changed") == [candidate, ("carried-array", "for")]
    assert sorted(seen["hints"]) == ["parallel", "parallel", "parallel", "reduction on acc"]
    assert any(title.startswith("⚡ Offload: ") for title in seen["lenses"])
    assert seen["hover"] == "**wattlens: parallel**"
    assert " on Nano " in seen["device changed"][0][2]
    assert seen["kernel"].startswith("GPU kernel: ")
