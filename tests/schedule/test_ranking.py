import json
from xml.etree import ElementTree

import pytest

from wattlens.advice.tuned_loops import digest_of
from wattlens.cli.main import main

BOARD = "sms = {}\nfp32_cores = {}\ngpu_max_mhz = 600\nmem_bandwidth_gbs = {}\nidle_w = {}\ngpu_w = {}\n"
SOURCE = """__global__ void scale(float *x, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] *= 2;
}
void smooth(float *a, int m) {
    for (int i = 0; i < m; i++) a[i] = expf(a[i]);
}
void total(float *a, int m) {
    for (int i = 1; i < m; i++) a[i] += a[i - 1];
}
void run(float *x) {
    for (int frame = 0; frame < 10; frame++) scale<<<16384, 256>>>(x, 1 << 22);
    scale<<<8192, 256>>>(x, 1 << 21);
    cublasSscal(0, 10, x, x, 1);
}
"""


@pytest.fixture
def rank(tmp_path, monkeypatch, capsys):
    """Between a slow, frugal board and one that is four times as fast and draws far more."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own-frugal.toml").write_text(BOARD.format(4, 512, 25, 1, 2) + "dram_w = 1\n")
    (tmp_path / "own-fast.toml").write_text(BOARD.format(16, 2048, 100, 30, 30) + "power_max_w = 80\n")
    (tmp_path / "a.cu").write_text(SOURCE)
    boards = ("--device", "own-frugal.toml", "--device", "own-fast.toml", "--only", "own-")

    def run(*options, status=0, devices=boards):
        assert main(["devices", "rank", "--no-cache", *devices, *options]) == status
        printed = capsys.readouterr()
        return json.loads(printed.out) if "json" in options else printed.out + printed.err

    return run


def order(rank, *options):
    return [(row["id"], row["rank"]) for row in rank("a.cu:2", "--format", "json", *options)["devices"]]


def test_the_goal_decides_the_order(rank):
    assert order(rank) == [("own-frugal", 1), ("own-fast", 2)]
    assert order(rank, "--by", "time") == [("own-fast", 1), ("own-frugal", 2)]
    assert order(rank, "--deadline", "1ms") == [("own-fast", 1), ("own-frugal", None)]
    assert order(rank, "--by", "time", "--power-cap", "30") == [("own-frugal", 1), ("own-fast", None)]
    assert "No device is expected to meet the limits" in rank("a.cu:2", "--deadline", "1us")


def test_a_tuned_loop_costs_the_cpu_what_its_variant_does(rank, tmp_path):
    loop = "for (int i = 0; i < m; i++) a[i] = expf(a[i]);"

    def on_the_cpu(digest):
        comment = f"// wattlens: tuned {digest} speedup=8.00 energy_gain=4.00 on Orin Nano at m=1024"
        (tmp_path / "b.c").write_text(
            f"void f(float *a, int m) {{\n{comment}\nif (m > 0) {{\n{loop}\n}} else {{\n{loop}\n}}\n}}\n"
        )
        return rank("b.c", "--on", "cpu", "--format", "json")["devices"][0]

    tuned, stale = on_the_cpu(digest_of(loop)), on_the_cpu("00000000")
    assert stale["time_s"]["value"] == pytest.approx(8 * tuned["time_s"]["value"], rel=0.01)
    assert stale["energy_j"]["value"] == pytest.approx(4 * tuned["energy_j"]["value"], rel=0.01)
    assert "tuned" in tuned["evidence"] and "tuned" not in stale["evidence"]


def analysed(capsys):
    main(
        [
            "analyze",
            "a.cu",
            "--no-cache",
            "--device",
            "own-frugal.toml",
            "--set",
            "m=99999",
            "--format",
            "json",
        ]
    )
    return json.loads(capsys.readouterr().out)["files"][0]


def test_a_program_is_the_sum_of_its_launches_and_loops(rank, capsys):
    report = rank("a.cu", "--format", "json", "--set", "m=99999", "--on", "gpu")
    found = analysed(capsys)
    kernel, loop = found["kernels"][0], found["loops"][0]["estimate"]
    kernels_s = 10.5 * kernel["kernel_s"] + 11 * kernel["launch_s"]
    loop_s = sum(loop[part] for part in ("kernel_s", "launch_s", "transfer_s", "host_s"))
    (frugal,) = (row for row in report["devices"] if row["id"] == "own-frugal")
    assert frugal["time_s"]["value"] == pytest.approx(kernels_s + loop_s, rel=1e-3)
    assert {part["name"]: part["runs"] for part in report["parts"]} == {"scale": 11, "smooth": None}
    assert {"cublasSscal", "total"} <= {one["name"] for one in report["left_out"]}


def test_waiting_for_the_deadline_costs_idle_power(rank):
    rows = rank("a.cu:2", "--format", "json", "--deadline", "10s", "--count-idle")["devices"]
    assert [row["energy_j"]["value"] for row in rows] == pytest.approx([10, 300], rel=0.01)


def test_a_device_without_the_memory_is_not_ranked(rank, tmp_path):
    with (tmp_path / "own-frugal.toml").open("a") as file:
        file.write("mem_gib = 0.01\n")
    report = rank("a.cu:2", "--format", "json")
    assert [row["id"] for row in report["devices"]] == ["own-fast"]
    assert report["unable"] == [{"id": "own-frugal", "reason": "the 17 MB of scale do not fit its memory"}]


def test_all_jetsons_are_ranked_at_the_same_sizes_and_close_ones_tie(rank):
    report = rank("a.cu:6", "--format", "json", devices=["--jetsons"])
    energies = [row["energy_j"]["value"] for row in report["devices"]]
    assert (len(energies), energies) == (10, sorted(energies))
    assert report["devices"][1]["against_first"] == "tie"
    assert report["parts"][0]["sizes"]["m"]["from"] == "assumed"


def test_the_plot_keeps_a_name_as_text(rank, tmp_path):
    (tmp_path / "<b>&.cu").write_text(SOURCE)
    rank("<b>&.cu:2", "--plot", "out.svg")
    picture = ElementTree.parse(tmp_path / "out.svg").getroot()
    assert "<b>&.cu" in picture[0].text
    assert len(picture.findall("{*}circle")) == 2


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        (["a.cu:5"], 1, "a.cu:5 is in no loop and no kernel"),
        (["a.cu:9"], 1, "only loops that can move are priced"),
        (["b.cu"], 1, "there is no such file or folder"),
        (["a.cu", "--only", "banana"], 2, "no device has 'banana' in its id"),
        (["a.cu", "--count-idle"], 2, "--count-idle needs --deadline"),
    ],
)
def test_a_mistake_is_named(rank, options, status, cause):
    assert cause in rank(*options, status=status)
