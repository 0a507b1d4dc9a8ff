"""The sampler as a program, and its log as a file that travels."""

import codecs
import math
import os
import random
import subprocess
import time

import pytest

from wattlens.errors import InputError
from wattlens_trainer.jobs.windows import Window
from wattlens_trainer.sensors.board import read_board
from wattlens_trainer.sensors.power_log import read_power


@pytest.fixture(scope="module")
def recorded(bench):
    tree = bench.tree("orin-nano")
    bench.stepped(tree, 1)
    return tree.root


def test_it_cross_compiles_for_aarch64_and_runs_under_qemu(bench, require_tool):
    program = bench.build("sampler-aarch64", require_tool("aarch64-linux-gnu-gcc"), "-O2")
    command = [require_tool("qemu-aarch64"), "-L", "/usr/aarch64-linux-gnu", program]
    tree = bench.tree("agx-orin", 20)

    assert subprocess.check_output([*command, "--describe"], env=tree.environment) == b"1.29 2.15\n"
    sampler = bench.start(tree, command)
    start_s = time.monotonic()
    time.sleep(0.3)
    end_s = time.monotonic()
    assert bench.finish(sampler, tree).mean_w(start_s, end_s) == pytest.approx(20)


def test_without_linuxs_own_parts_it_says_that_there_is_no_sensor(bench, require_tool):
    program = bench.build("sampler-portable", require_tool("clang-19"), "-U__linux__")
    tree = bench.tree("laptop")
    tree.environment["WATTLENS_SYSROOT"] += "/nothing"

    log = bench.finish(bench.start(tree, [program]), tree)

    assert (log.sensor, [note.code for note in log.notes]) == (None, ["no-sensor"])


def test_windows_suit_the_sensor(bench):
    expected = {
        "orin-nano-jp5": (1.29, 2.15),
        "xavier-nx-jp4": (1.29, 2.15),
        "nano": (1.2, 1),
        "nano-2gb": (1.2, 0.2),
        "laptop": (0.25, 0.5),
        "rtx-3090": (1.2, 2),
    }
    assert {machine: bench.describe(bench.tree(machine)) for machine in expected} == expected


def test_a_slow_sensor_is_read_less_often(bench):
    slow, fast = (
        bench.stepped(bench.tree(one), 1).trace([]).times_s for one in ("orin-nano", "orin-nano-super")
    )
    assert 15 < len(slow) < 25 < 35 < len(fast) < 55


def test_only_a_stand_in_root_marks_a_run_as_simulated(bench, recorded, tmp_path):
    environment = {"PATH": os.environ["PATH"]}
    for name, command in (
        ("board.txt", ["sh", bench.folder / "identify.sh"]),
        ("power.txt", [bench.sampler]),
    ):
        (tmp_path / name).write_bytes(
            subprocess.check_output(command, env=environment, stdin=subprocess.DEVNULL)
        )
    board = read_board(tmp_path / "board.txt", "")

    assert (board.host, board.is_simulated) == (os.uname().nodename, False)
    assert "simulated" not in (tmp_path / "power.txt").read_text()
    assert read_power(recorded / "power.txt", board).sensor.is_simulated


def test_a_full_disk_ends_it_with_a_message(bench):
    with open("/dev/full", "w") as full:
        sampler = subprocess.Popen(
            [bench.sampler], stdin=subprocess.PIPE, stdout=full, stderr=subprocess.PIPE
        )
    assert sampler.wait(60) == 1
    assert sampler.communicate()[1] == b"the power log cannot be written: No space left on device\n"


@pytest.mark.parametrize(
    ("mark", "encoding"), [(codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le")]
)
def test_logs_that_went_through_windows_are_read(recorded, tmp_path, mark, encoding):
    for name in ("board.txt", "power.txt"):
        (tmp_path / name).write_bytes(
            mark + (recorded / name).read_text().replace("\n", "\r\n").encode(encoding)
        )
    board = read_board(tmp_path / "board.txt", "board")
    assert board == read_board(recorded / "board.txt", "board")
    assert read_power(tmp_path / "power.txt", board).mean_w(0, 1) == pytest.approx(5)


@pytest.mark.parametrize("name", ["board.txt", "power.txt"])
def test_a_log_that_is_cut_foreign_or_newer_is_refused(recorded, tmp_path, name):
    text, path = (recorded / name).read_text(), tmp_path / name
    board = read_board(recorded / "board.txt", "")
    for damaged, said in (
        (None, "cannot be read"),
        ("", "is empty"),
        (text[: len(text) // 2], "is cut short"),
        (text.removesuffix("end\n"), "is cut short"),
        (text[20:], "is not a"),
        (text.replace(" 1\n", " 2\n", 1), "has format 2"),
        (text.replace("cores ", "cores x").replace("\nat ", "\nat x", 1), "is damaged"),
    ):
        if damaged is not None:
            path.write_text(damaged)
        with pytest.raises(InputError, match=f"{name}.* {said}"):
            read_board(path, "") if name == "board.txt" else read_power(path, board)


@pytest.mark.parametrize("line", ["at 1 0 1e308", "at 1e300 0 5", "tegrastats 1e300 VDD_IN 5/5"])
def test_a_number_that_no_sensor_or_clock_gives_is_damage(recorded, tmp_path, line):
    path = tmp_path / "power.txt"
    path.write_text(f"wattlens-power 1\nchannel 0 milliwatts chip VDD_IN\n{line}\nend\n")
    with pytest.raises(InputError, match=":3 is damaged"):
        read_power(path, read_board(recorded / "board.txt", ""))


def test_damage_anywhere_gives_an_input_error_or_a_log(recorded, tmp_path):
    chance, refused = random.Random(6), 0
    windows = [Window(name, 0, 0, 0.1, 0.9, 1, 1, 1, 0.8) for name in ("idle", "gpu")]
    for _ in range(200):
        for name in ("board.txt", "power.txt"):
            words = (recorded / name).read_text().split(" ")
            words[chance.randrange(len(words))] = chance.choice(
                ["", "nan", "-1", "0", "\0\0", "\n", "1e999", "²"]
            )
            (tmp_path / name).write_text(" ".join(words))
        try:
            log = read_power(tmp_path / "power.txt", read_board(tmp_path / "board.txt", ""))
        except InputError:
            refused += 1
            continue
        trace = log.trace(windows)
        figures = [
            log.mean_w(0.1, 0.9) or 0,
            *log.clocks_mhz(0, 1).values(),
            *(trace.total_w if trace else ()),
        ]
        assert all(map(math.isfinite, figures))
        assert all(note.message for note in log.warnings(windows))
    assert 0 < refused < 200
