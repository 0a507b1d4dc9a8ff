"""`wattlens tune --backend`, through the command line."""

import json

import pytest
from ports import drafted, tools_for
from sensor_trees import SensorTree

from wattlens.advisor import Advisor
from wattlens.cli.main import main
from wattlens.errors import InputError
from wattlens.findings import Range
from wattlens.port import saving
from wattlens.port.check import toolchains
from wattlens.port.layout import Layout
from wattlens.port.porting import draft_port, tunable_kernels
from wattlens.settings import Settings
from wattlens_trainer.jobs.windows import Window
from wattlens_trainer.tune.gpu import bench, finals, writing
from wattlens_trainer.tune.gpu.journal import Journal, Trial, read_journal
from wattlens_trainer.tune.gpu.search import Search, candidates
from wattlens_trainer.tune.journal import Cost, write_journal

PULL = """\
void f(int n, const float *x, float *y) {
    for (int i = 0; i < n; i++) // port
        for (int j = 0; j < n; j++)
            y[i] += x[j] * x[i];
}
"""
KERNEL = "snippet_f_kernel"


@pytest.fixture
def tune(tmp_path, monkeypatch, capsys):
    (tmp_path / "snippet.c").write_text(PULL)
    (tmp_path / "wattlens.toml").write_text("")
    monkeypatch.chdir(tmp_path)
    for name, value in {"WATTLENS_SETTLE_S": "0.002", "WATTLENS_COUNT_S": "0.005"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("POCL_WORK_GROUP_SPECIALIZATION", "0")
    monkeypatch.setattr(bench, "MOST_ITERATIONS", 1e5)

    def run(backend, *words, line=2):
        status = main(["tune", f"snippet.c:{line}", "--backend", backend, "--format", "json", *words])
        printed, errors = capsys.readouterr()
        return status, json.loads(printed or "null"), errors

    return run


def test_opencl_is_cancelled_resumed_and_applied(tune, tmp_path, monkeypatch):
    is_gpu, send = tools_for("opencl").is_gpu, bench.PortBench._send

    def cancelling(self, layouts):
        if layouts == {KERNEL: Layout(64)}:
            raise KeyboardInterrupt
        return send(self, layouts)

    with monkeypatch.context() as patch:
        patch.setattr(bench.PortBench, "_send", cancelling)
        status, first, _ = tune("opencl", "--set", "n=300", "--apply")
    assert (status, first["cancelled"], first["best"], first["applied"]) == (1, True, None, False)
    assert [(one["text"], one["fate"]) for one in first["trials"]] == [
        ("blocks of 256, tiles of 256", "timed")
    ]

    # Which side is faster is not for a test to say.
    monkeypatch.setattr(finals.Confirmed, "is_a_gain", True)
    monkeypatch.setattr(finals, "_MOST_ROUNDS", 3)
    status, found, errors = tune("opencl", "--set", "n=300", "--budget", "0", "--apply")
    assert status == 0, errors
    assert found["trials"] == first["trials"]
    assert found["speedup"]["value"] == pytest.approx(
        found["baseline"]["time_s"] / found["best"]["time_s"], rel=1e-3
    )
    assert is_gpu or ("on this CPU" in found["summary"] and "a CPU's times" in " ".join(found["notes"]))
    code = tmp_path / "snippet_f_opencl.c"
    assert "__local float x_tile[256];" in code.read_text()
    assert "if (!snippet_f_opencl(" in (tmp_path / "snippet.c").read_text()


def test_the_emulation_checks_but_never_times(tune, tmp_path, monkeypatch, require_tool):
    require_tool("g++")
    monkeypatch.setenv("WATTLENS_SYSROOT", str(tmp_path / "no devices"))
    with_layouts = bench.with_layouts

    def second_is_wrong(draft, layouts):
        found = with_layouts(draft, layouts)
        if layouts == {KERNEL: Layout(64)}:
            code = found.port.code
            object.__setattr__(
                found.port, "code", code._replace(text=code.text.replace("y[i] +=", "y[i] -="))
            )
        return found

    monkeypatch.setattr(bench, "with_layouts", second_is_wrong)
    status, found, errors = tune("cuda", "--trials", "2")
    assert status == 0, errors
    assert [(one["fate"], one["time_s"]) for one in found["trials"]] == [("checked", None), ("differs", None)]
    assert [found[key] for key in ("baseline", "best", "speedup", "diff")] == [None] * 4
    assert found["emulated"] and not found["is_a_gain"]
    status, found, errors = tune("cuda", "--apply")
    assert (status, found) == (1, None) and "cannot choose a winner" in errors
    assert (tmp_path / "snippet.c").read_text() == PULL and not list(tmp_path.glob("*.cu"))


def test_a_ports_energy_leaves_out_the_copies_between_its_runs():
    # 1 ms at 200 W, after 9 ms of copies at 60 W.
    windows = [
        Window("kernels", 0, 0, 0, 1, 100, 0.1, 0.001, 0),
        Window("restore-gpu", 0, 1, 1, 2, 111, 0, 0, 0),
    ]
    costs = bench.costs_of(windows, lambda start_s, _: 60 if start_s else 74)
    assert costs == {"kernels": Cost(0.001, pytest.approx(0.2))}


def test_a_sensor_gives_energies_and_a_late_failure_loses_its_place(tune, tmp_path, monkeypatch):
    tools_for("opencl")
    tree, check = SensorTree("orin-nano", tmp_path / "board", watts=8), bench.PortBench.check
    monkeypatch.setenv("WATTLENS_SYSROOT", str(tree.root))
    monkeypatch.setenv("WATTLENS_COUNT_S", "0.05")

    def wrong_when_full(self, layouts, sizes):
        return bench.Run("differs", "y[9]") if layouts and sizes == "full" else check(self, layouts, sizes)

    monkeypatch.setattr(bench.PortBench, "check", wrong_when_full)
    status, found, _ = tune("opencl", "--set", "n=300", "--trials", "1")
    assert status == 1
    assert [(one["fate"], one["cause"], one["time_s"]) for one in found["trials"]] == [
        ("differs", "y[9]", None)
    ]
    (path,) = (tmp_path / ".wattlens" / "tuning").iterdir()
    default = json.loads(path.read_text())["default"]
    assert default["energy_j"] == pytest.approx(8 * default["time_s"], rel=0.05)


def test_options_of_the_cpu_are_refused(tune):
    status, _, errors = tune("cuda", "--threads", "2")
    assert status == 2 and "do not go with --backend" in errors


def test_only_a_port_as_wattlens_wrote_it_is_replaced(tune, tmp_path):
    draft = drafted(tmp_path, PULL)
    code, tuned = (
        writing.code_path(draft),
        writing.contents(draft, {KERNEL: Layout(64, tile=32)}, PULL.encode()),
    )
    for text in (draft.port.code.text, tuned[code].decode(), tuned[code].decode().replace("\n", "\r\n")):
        code.write_bytes(text.encode())
        writing.require_writable(draft, PULL.encode())
    with pytest.raises(InputError, match="changed meanwhile"):
        writing.require_writable(draft, b"")
    mine = tuned[code] + b"/* mine */\n"
    saving.save({**tuned, code: mine})
    line = next(n for n, one in enumerate(draft.port.source.read_text().splitlines(), 1) if "// port" in one)
    again = draft_port(
        Advisor(use_models=False), draft.port.source, Settings(), "cuda", line, allows_port=True
    )
    assert writing.contents(again, {KERNEL: Layout(64, tile=32)}, b"") == {code: tuned[code]}
    status, _, errors = tune("cuda", "--apply", line=line)
    assert status == 1 and "has been edited" in errors and code.read_bytes() == mine
    assert tune("opencl", line=line)[1]["refusal"]["fix"] == "pass --backend cuda"


def test_the_search_tries_each_layout_once_and_follows_the_best(tmp_path):
    (kernel,) = tunable_kernels(drafted(tmp_path, PULL))
    search, trials, best = Search([kernel]), [], {KERNEL: Layout(64, tile=64)}
    while layouts := search.next(trials, best):
        trials.append(Trial(layouts, "passed"))
    order = [one.layouts[KERNEL] for one in trials]
    assert len(order) == search.size and set(order) == set(candidates(kernel))
    assert set(order[4:8]) == {
        Layout(32, tile=64),
        Layout(128, tile=64),
        Layout(64, tile=32),
        Layout(64, tile=128),
    }


@pytest.mark.parametrize("old, new", [("0.5", "-1"), ("64", "48"), (KERNEL, "other"), ("{", "")])
def test_a_damaged_journal_is_named(old, new, tmp_path):
    kernels, path = tunable_kernels(drafted(tmp_path, PULL)), tmp_path / "store" / "tuning" / "one.json"
    journal = Journal(Cost(1.0), (Trial({KERNEL: Layout(64)}, "passed", Cost(0.5)),))
    write_journal(path, journal)
    assert read_journal(path, kernels) == journal
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match="--fresh starts over"):
        read_journal(path, kernels)


@pytest.mark.parametrize("low, value, is_a_gain", [(0.99, 1.5, False), (1.01, 1.02, False), (1.1, 1.2, True)])
def test_a_gain_must_stand_clear_of_noise(low, value, is_a_gain):
    gain = Range(value, low, 2)
    assert finals.Confirmed({}, None, None, gain, None, gain, gain, 3, ()).is_a_gain == is_a_gain


@pytest.mark.gpu
def test_cuda_is_tuned_on_a_gpu(tune):
    if toolchains.cuda_on_gpu() is None:
        pytest.skip("no NVIDIA GPU with nvcc was found")
    status, found, errors = tune("cuda", "--set", "n=8191", "--trials", "4")
    assert status == 0, errors
    assert found["on_gpu"] and found["baseline"]["time_s"] > 0 and found["best"]["time_s"] > 0
    assert {one["fate"] for one in found["trials"]} <= {"timed", "too-slow"}
