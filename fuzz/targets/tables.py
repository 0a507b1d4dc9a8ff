"""Each input is read as a profiler's CSV and as a data set's table. Rows that are read are exported again."""

from __future__ import annotations

import json
import re
import runpy
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from targets import ROOT
from wattlens.counters.kernels import read_kernels
from wattlens.errors import InputError
from wattlens_trainer.datasets.tables.exporting import table_of
from wattlens_trainer.datasets.tables.reading import read_rows

MOST_BYTES = 8192
WORDS = """
, ; | " "" ' . = + - @ { } [ ] : \\ \\u \\ud800 n/a null true NaN 1,024 1.024 1e-9 % ms ns Ghz Kinst
· ¶ \t \r \ufeff \xa0 \x85 sep=;¶ ==1==· 3/4/2025 45000,5 +23:59 0001
Kernel·Name Metric·Name Metric·Value Invocations Calls Avg Section·Name Rule·Name
"""
# Where a spreadsheet could start a cell, whichever separator it splits at.
_FORMULA = re.compile(r'(?:^|[,;\t])"*[=+@-]', re.MULTILINE)


def seeds() -> Iterator[bytes]:
    logs = runpy.run_path(str(ROOT / "tests/counter_logs.py"))
    for text in (
        logs["ncu_details"](logs["NCU_ALL"]),
        logs["ncu_raw"](logs["NCU_ALL"], logs["NCU_ALL"]),
        logs["nvprof_trace"](logs["NVPROF_COUNTS"]) + logs["nvprof_times"](0.4),
        logs["nvprof_summary"](logs["NVPROF_COUNTS"], 3) + logs["nvprof_time_summary"](3, 400),
    ):
        yield text.encode()
    for row in runpy.run_path(str(ROOT / "tests/datasets/test_tables.py"))["ROWS"]:
        yield from (table_of([row], mark) for mark in ".,")


def check(data: bytes, scratch: Path) -> None:
    path = scratch / "table.csv"
    path.write_bytes(data)
    with suppress(InputError):
        kernels = read_kernels([path])
        json.dumps([(kernel.groups, kernel.timing) for kernel in kernels], allow_nan=False, default=vars)
    if rows := [row for _, row in read_rows(path, None, [])]:
        path.write_bytes(exported := table_of(rows))
        assert not _FORMULA.search(exported.decode("utf-8-sig"))
        assert [row for _, row in read_rows(path, None, [])] == rows
