"""Times the note that a file past a limit gets, from the command line and from a running language server.

    python benchmarks/limits.py

It fails if a note is missing or wrong, if the file beside it loses its findings, or if either takes 2 s.
The times are processor time, so that a busy machine changes little.
"""

from __future__ import annotations

import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
from speed_client import Client

_MOST_S = 2.0
_MANY = 100_000
_WATTLENS = [sys.executable, "-m", "wattlens"]
_LOOP = "void f(float *a, int n) { for (int i = 0; i < n; i++) { a[i] = 0; %s } }\n"


def _doubling(levels: int) -> str:
    return "".join(f"#define M{at + 1} M{at} M{at}\n" for at in range(levels))


def _cases() -> dict[str, tuple[str, str, dict[str, str]]]:
    """By what it is: the code of its note, its text, and its headers."""
    including = '#include "h0.h"\n' + _LOOP % ""
    twice = {f"h{at}.h": f'#include "h{at + 1}.h"\n' * 2 for at in range(40)}
    return {
        "1 MB of random bytes": ("binary-file", random.Random(0).randbytes(10**6).decode("latin-1"), {}),
        "33 MB of code": ("size-limit", "int x;\n" * 4_800_000, {}),
        "A function of 5 MB on one line": ("size-limit", _LOOP % ("n++; " * 10**6), {}),
        "100,000 nested parentheses": ("nesting-limit", _LOOP % ("(" * _MANY + ")" * _MANY), {}),
        "100,000 nested braces": ("nesting-limit", _LOOP % ("{" * _MANY + "}" * _MANY), {}),
        "100,000 nested loops": ("nesting-limit", _LOOP % ("for (;;)" * _MANY + ";"), {}),
        "A macro that doubles 40 times": ("macro-limit", _doubling(40) + _LOOP % "M40;", {}),
        "2,000 uses of one that doubles 14 times": (
            "macro-limit",
            _doubling(14) + _LOOP % ("M14;" * 2000),
            {},
        ),
        "A header that includes itself": ("include-limit", including, {"h0.h": '#include "h0.h"\n'}),
        "40 headers that each include the next twice": (
            "include-limit",
            including,
            {**twice, "h40.h": "#define A\n#undef A\n"},
        ),
    }


def _children_s() -> float:
    """Of those that have ended, and of those that run."""
    ended, running = os.times(), psutil.Process().children(recursive=True)
    return ended.children_user + ended.children_system + sum(sum(one.cpu_times()[:2]) for one in running)


def _in_command_line(path: Path, neighbour: Path) -> tuple[float, list[str]]:
    def analyze(*paths: Path) -> list[dict[str, list[dict[str, str]]]]:
        command = [*_WATTLENS, "analyze", "--no-cache", "--format", "json", *map(str, paths)]
        return list(json.loads(subprocess.check_output(command))["files"])

    before_s = _children_s()
    (file,) = analyze(path)
    spent_s = _children_s() - before_s
    if [loop["verdict"] for one in analyze(path, neighbour) for loop in one["loops"]] != ["parallel"]:
        raise SystemExit(f"{path} has a verdict, or its neighbour has none")
    return spent_s, [problem["code"] for problem in file["problems"]]


def _in_server(path: Path, text: str) -> tuple[float, list[str]]:
    """From the edit that puts the text into an open file."""
    with Client([*_WATTLENS, "serve"], {}, path, "") as client:
        client.diagnostics()
        before_s = _children_s()
        client.replace(0, 0, 0, text)
        _, notes = client.diagnostics()
        return _children_s() - before_s, [note["code"] for note in notes]


def main() -> int:
    print("| File | Note | Command line | Server |\n|---|---|---|---|")
    is_met = True
    for name, (code, text, headers) in _cases().items():
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch).resolve()
            for file, content in {"a.c": text, "b.c": _LOOP % "", **headers}.items():
                (folder / file).write_bytes(content.encode("latin-1"))
            results = _in_command_line(folder / "a.c", folder / "b.c"), _in_server(folder / "a.c", text)
        cells = (f"{spent_s:.1f} s" if codes == [code] else f"gave {codes}" for spent_s, codes in results)
        print(f"| {name} | `{code}` | {' | '.join(cells)} |", flush=True)
        is_met &= all(spent_s < _MOST_S and codes == [code] for spent_s, codes in results)
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
