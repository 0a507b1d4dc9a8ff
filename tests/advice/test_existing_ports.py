import json

import pytest

from wattlens import analyze
from wattlens.analysis.metrics import measure_code
from wattlens.report.json_report import render_json

LOOP = "for (int i = 0; i < n; i++)\n    y[i] = twice(y[i]);"
KERNEL = """\
__global__ void kernel(int n, float *y)
{
    int i = threadIdx.x;
    if (i < n) y[i] = twice(y[i]);
}
"""
HELPERS = """\
static __device__ float sum(float a, float b) { return a + b; /* } */ }
static __device__ float twice(float x)
{
    return sum(x, x);
}
"""


@pytest.fixture
def loops(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def of(body):
        path = tmp_path / "a.c"
        text = f"float twice(float x) {{ return x + x; }}\nvoid f(int n, float *y) {{\n{body}\n}}\n"
        if not path.exists() or path.read_text() != text:
            path.write_text(text)
        return analyze([path]).files[0].loops

    return of


@pytest.mark.parametrize(
    ("test", "is_port"),
    [
        ("!f_cuda(n, y)", True),
        ("!(n > (1 << 4) && y != 0 &&\n    f_openmp(n, &y[(0)]))", True),
        ("f_cuda(n, y)", False),
        ("!f_cuda(n, y) || n", False),
        ("!(n) && (n && f_cuda(n, y))", False),
        ("!(f_cuda(n, y) && n)", False),
        ("!f_cuda_ready(n)", False),
    ],
)
def test_only_the_fallback_of_a_port_is_ported(loops, test, is_port):
    inside, after = loops(f"if ({test}) {{\n// fallback }}\n#pragma omp simd\n{LOOP}\n}}\n{LOOP}")
    assert (inside.port is not None, after.port) == (is_port, None)


def test_a_port_is_counted_as_the_training_pairs_are(loops, tmp_path):
    (unported,) = loops(LOOP)
    body = f"if (!f_cuda(n, y)) {{\n{LOOP}\n}}"
    assert loops(body)[0].port.counted is None
    (tmp_path / "f_cuda.cu").write_text(f'// A port.\n#include "wattlens_cuda.h"\n\n{HELPERS}{KERNEL}')
    port = loops(body)[0].port
    assert (port.counted.lines, port.counted.loc_ratio) == (5, 2.5)
    assert port.counted.halstead_ratio == measure_code(KERNEL).effort / measure_code(LOOP).effort
    assert port.predicted == unported.effort


def test_neighbours_share_their_port_and_json_shows_it(loops, tmp_path):
    first, second = loops(f"if (!f_opencl(n, y)) {{\n{LOOP}\n{LOOP}\n}}")
    assert first.port == second.port
    findings = analyze([tmp_path / "a.c"])
    shown = json.loads(render_json(findings))["files"][0]["loops"][0]["port"]
    assert (shown["backend"], shown["path"]) == ("opencl", str(tmp_path / "f_opencl.c"))
    assert shown["loop_lines"] == [4, 6]
