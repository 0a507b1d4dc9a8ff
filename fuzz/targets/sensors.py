"""From a board's logs to watts, clocks and warnings. Form feeds part the board's, the sampler's and the windows'."""

from __future__ import annotations

import json
import runpy
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from targets import ROOT
from wattlens.errors import InputError
from wattlens.measurements import Board
from wattlens_trainer.jobs.windows import Window, read_windows
from wattlens_trainer.sensors.board import read_board
from wattlens_trainer.sensors.power_log import read_power

MOST_BYTES = 16384
WORDS = """
milliamps millivolts milliwatts microwatts microjoules millijoules millidegrees cpu-khz gpu-hz memory-hz
gpu-permille gpu-percent busy-microseconds cpu-ceiling-khz gpu-ceiling-hz cooling-state over-currents
thermal-events slowdown-reasons nvml gpus bus name lag_s max_energy_range_uj package-0 package-0-die-1 dram psys
VDD_IN VDD_SOC POM_5V_IN VDD_GPU_SOC trip_point_0_type critical idle gpu kernel -as- pmode: @ / [ ] ( - . e9 e-9
· ¶ ¶at·0.5·0·7¶ ¶fact· ¶denied· ¶channel· ¶tegrastats·0.5· ¶mode-status·
"""
_FILES = ("board.txt", "power.txt", "windows.txt")
_WINDOWS = b"idle 0 0 0 0.3 1 0.3 0.3 0\ncpu 0 0.3 0.3 0.6 5 0.3 0.05 0.3\ngpu 0 0.1 0.1 1.2 9 1 0.1 1\n"
_ANY_BOARD = Board("board", "aarch64", 6)
_ANY_WINDOWS = [Window("gpu", 0, 0.1, 0.1, 1.2, 9, 1.0, 0.1, 1.0)]


def seeds() -> Iterator[bytes]:
    """The real scripts and the real sampler, on the tests' simulated machines."""
    tests = ROOT / "tests"
    machines = runpy.run_path(str(tests / "simulated_machines.py"))["MACHINES"]
    printed = runpy.run_path(str(tests / "trainer/sensors/test_tegrastats.py"))["LINES"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        bench = runpy.run_path(str(tests / "trainer/sensors/conftest.py"))["Bench"](Path(folder), "gcc")
        for machine in machines:
            tree = bench.tree(machine)
            bench.stepped(tree, 1.2)
            board, power = ((tree.root / name).read_bytes() for name in _FILES[:2])
            yield b"\f".join((board, power, _WINDOWS))
            if machine in printed:
                lines = "".join(f"tegrastats {at_s} {printed[machine][0]}\n" for at_s in (0, 0.4, 0.8, 1.2))
                yield b"\f".join((board, f"wattlens-power 1\n{lines}end\n".encode(), _WINDOWS))


def check(data: bytes, scratch: Path) -> None:
    for name, content in zip(_FILES, (*data.split(b"\f", 2), b"", b""), strict=False):
        (scratch / name).write_bytes(content)
    # numpy only warns of an overflow, and goes on with a figure that means nothing.
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        # One damaged file must not keep the others from being read.
        board, windows = _ANY_BOARD, _ANY_WINDOWS
        with suppress(InputError):
            board = read_board(scratch / "board.txt", "")
        with suppress(InputError):
            windows = read_windows(scratch / "windows.txt")
        try:
            log = read_power(scratch / "power.txt", board)
        except InputError:
            return
        figures = [(log.mean_w(w.start_s, w.end_s), log.clocks_mhz(w.start_s, w.end_s)) for w in windows]
        log.warnings(windows)
        trace = log.trace(windows)
    json.dumps([asdict(board), figures, trace and asdict(trace)], allow_nan=False)
