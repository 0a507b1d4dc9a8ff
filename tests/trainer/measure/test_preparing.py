"""What a job would run, without running it."""

import json
import re
from textwrap import dedent

import pytest
from ports import marked_line

from wattlens.cli.port import Position
from wattlens.estimate.device import load_device
from wattlens.settings import Settings
from wattlens.target_settings import TargetSettings
from wattlens_trainer.measure.cautions import about_times
from wattlens_trainer.measure.prediction import expected
from wattlens_trainer.measure.preparing import prepare
from wattlens_trainer.measure.readings import Series
from wattlens_trainer.measure.request import Request

GEMM = """
    void f(int m, int n, int k, const float *restrict a, int lda, const float *b, int ldb, float *c, int ldc) {
        int i, j, p;
        for (i = 0; i < m; i++) // port
            for (p = 0; p < k; p++)
                for (j = 0; j < n; j++)
                    c[i * ldc + j] += a[i * lda + p] * b[p * ldb + j];
    }"""
IMAGE = """// C++
    #include <opencv2/core.hpp>
    void f(const cv::Mat &src, cv::Mat &dst) {
        for (int y = 0; y < src.rows; y++) // port
            for (int x = 0; x < src.cols; x++)
                dst.at<uchar>(y, x) = src.at<cv::Vec3b>(y, x)[2];
    }"""
DERIVED = """
    void f(int w, int h, float *a, const float *b, int inc) {
        int n = w * h;
        for (int i = 0; i < n; i++) a[i] = b[i * inc]; // port
    }"""
SPARSE = """
    void f(int rows, const int *starts, const int *at, const float *x, float *y) {
        for (int r = 0; r < rows; r++) // port
            for (int j = starts[r]; j < starts[r + 1]; j++) y[r] += x[at[j]];
    }"""


@pytest.fixture
def prepared(tmp_path):
    def make(source, flags=None, **sizes):
        source = dedent(source)
        path = tmp_path / ("a.cpp" if source.startswith("// C++") else "a.c")
        path.write_text(source)
        (tmp_path / "wattlens.toml").touch()
        loop = Position(path, marked_line(source), None)
        return prepare(Request(loop, Settings(sizes=sizes), TargetSettings(host="board", flags=flags)))

    return make


def pragmas(job):
    return re.findall(r"#pragma omp (.*)", job.files["subject.c"])


@pytest.mark.parametrize(
    ("source", "sizes", "values"),
    [
        (GEMM, {"m": 30, "n": 500, "k": 70}, {"m": 30, "n": 500, "k": 70, "lda": 70, "ldb": 500, "ldc": 500}),
        (GEMM, {"ldc": 2000}, {"m": 1024, "n": 1024, "k": 1024, "lda": 1024, "ldb": 1024, "ldc": 2000}),
        (IMAGE, {}, {"src_rows": 1080, "src_cols": 1920, "src_step": 5760, "dst_step": 1920}),
        (DERIVED, {"w": 640, "h": 480}, {"n": 307200, "inc": 1}),
    ],
    ids=["matrices", "a stated stride", "an image", "a derived size"],
)
def test_inputs_have_the_lenss_sizes_and_dense_rows(prepared, source, sizes, values):
    job = prepared(source, **sizes)
    trial, lens = job.plan.trials[0], job.draft.selection.loops[0].estimate
    assert trial.values == values
    assert {
        name: size.value for name, size in lens.sizes.items() if name != "ldc"
    }.items() <= trial.sizes.items()
    predicted = expected(job.plan.row.code, trial.values, ["-O2"], False, load_device(None)).prediction
    # The extracted C spells an image's address arithmetic out, so it is priced a little differently.
    assert predicted.cpu_s == pytest.approx(lens.cpu_s, rel=0.25 if source is IMAGE else 0.05)


def test_a_sparse_matrix_gets_the_lenss_rows_and_spread_indices(prepared):
    job = prepared(SPARSE, rows=5000)
    numbers = job.files["trials.txt"].splitlines()[1].split()[4:]
    wholes = {name: numbers[6 * at + 2 : 6 * at + 5] for at, name in enumerate(job.plan.slots)}
    assert (wholes["starts"], wholes["at"]) == (["0", "15", "1"], ["0", "4999", "0"])
    assert job.plan.follows_data


def test_only_what_a_run_spoils_is_restored_and_restrict_is_kept(prepared):
    for source, restored in ((GEMM, ["c"]), (DERIVED, [])):
        job = prepared(source)
        marks = re.search(r'PLAN_RESTORED "(\d*)"', job.files["plan.h"])[1]
        assert [name for name, mark in zip(job.plan.slots, marks, strict=True) if mark == "1"] == restored
    assert "float *__restrict__ a)" in prepared(GEMM).files["subject.c"]


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("s += a[i];", ["parallel for reduction(+: s)"]),
        ("{ t = a[i]; a[i] = t * t; }", ["parallel for firstprivate(t)"]),
        ("counts[b[i]]++;", ["parallel for reduction(+: counts[0:check_lengths[N]])"]),
        ("add(a[i]);", []),
    ],
    ids=["a sum", "a temporary", "a histogram", "a sum that a callee makes"],
)
def test_the_version_for_all_cores(prepared, body, wanted):
    job = prepared(f"""
        float total;
        static void add(float x) {{ total += x; }}
        float f(int n, float *a, const unsigned char *b, int *counts) {{
            float s = 0, t;
            for (int i = 0; i < n; i++) {body} // port
            return s;
        }}""")
    assert [re.sub(r"\[\d+\]\]", "[N]]", one) for one in pragmas(job)] == wanted
    assert (job.plan.has_all_cores, job.plan.baseline) == (bool(wanted), "one_core")


def test_the_baseline_is_the_loop_as_the_project_builds_it(prepared, tmp_path):
    source = GEMM.replace("for (i =", "#pragma omp parallel for schedule(dynamic) private(j, p)\n for (i =")

    def built_with(flags):
        entry = {"directory": str(tmp_path), "file": "a.c", "command": f"cc {flags} -c a.c"}
        (tmp_path / "compile_commands.json").write_text(json.dumps([entry]))
        job = prepared(source)
        return job.plan.baseline, re.search(r"^set -- (.*)", job.script, re.MULTILINE)[1]

    assert built_with("-g -Wall -flto -fsanitize=address") == ("one_core", "-O0")
    assert built_with("-O3 -mcpu=native -DNDEBUG -fopenmp") == ("all_cores", "-O3 -mcpu=native -DNDEBUG")
    assert "schedule(dynamic)" in pragmas(prepared(source))[0]
    assert "set -- -Ofast '-I/opt/my libs'\n" in prepared(source, ("-Ofast", "-I/opt/my libs", "-lm")).script


def test_the_baseline_keeps_hints_for_the_compiler(prepared):
    job = prepared(GEMM.replace("for (j =", "\n#pragma GCC ivdep\n#pragma GCC unroll 4\n for (j ="))
    assert re.search(r"#pragma GCC ivdep\s+#pragma GCC unroll 4\s+for \(j =", job.files["subject.c"])


def test_the_boards_build_says_whether_pragmas_count(prepared, tmp_path, monkeypatch):
    source = GEMM.replace("for (i =", "#pragma omp parallel for private(j, p)\n for (i =")
    entry = {"directory": str(tmp_path), "file": "a.c", "command": "cc -O2 -c a.c"}
    (tmp_path / "compile_commands.json").write_text(json.dumps([entry]))
    assert prepared(source, ("-O2",)).plan.baseline == "one_core"
    assert prepared(source, ("-O2", "-fopenmp")).plan.baseline == "all_cores"

    (tmp_path / "compile_commands.json").unlink()
    for seen, baseline in ((("-O2",), "one_core"), (("-O2", "-fopenmp"), "all_cores")):
        monkeypatch.setattr("wattlens_trainer.measure.flags.recorded_flags", lambda *_, seen=seen: seen)
        assert prepared(source).plan.baseline == baseline


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("halve(n, a);", "the gain is against one core: your pragma could not be kept"),
        (
            "{ halve(n, a); for (int i = 0; i < n; i++) a[i] += t; }",
            "a loop with an OpenMP pragma ran on one core, which flatters the port",
        ),
        ("halve(n, a + t * n);", None),
    ],
    ids=["alone", "beside a loop that gets threads", "within one"],
)
def test_a_callees_pragma_is_not_dropped_in_silence(prepared, body, said):
    plan = prepared(f"""
        static void halve(int n, float *a) {{
            #pragma omp parallel for
            for (int i = 0; i < n; i++) a[i] = a[i] / 2 + 1;
        }}
        void f(int steps, int n, float *a) {{
            for (int t = 0; t < steps; t++) {body} // port
        }}""").plan
    names = ("one-core", "gpu", *["all-cores"] * plan.has_all_cores)
    notes = about_times(plan, dict.fromkeys(names, Series([], [1.0], None, None)), is_steady=True)
    assert (plan.baseline, [note.message for note in notes]) == ("all_cores", [said] if said else [])


def test_a_flag_and_its_value_stay_together(prepared):
    script = prepared(GEMM, ("-I", "/opt/x", "--param", "a=1", "-L", "/opt/lib", "-l", "x")).script
    assert "set -- -I/opt/x --param=a=1\n" in script and '"$@" -L/opt/lib -lx; }' in script
