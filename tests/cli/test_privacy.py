import os
import subprocess
import sys


def test_running_the_models_leaves_no_telemetry_identifier(tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    (tmp_path / "a.c").write_text("void f(int n, float *y) { for (int i = 0; i < n; i++) y[i] *= 2; }")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "XDG_", "CI"))}
    command = [sys.executable, "-m", "wattlens", "analyze", "--no-cache", "--format", "json", "a.c"]
    printed = subprocess.check_output(command, cwd=tmp_path, env={**kept, "HOME": str(home)}, text=True)
    assert '"p_high"' in printed
    assert list(home.iterdir()) == []
