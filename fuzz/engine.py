"""Runs one target under atheris: `engine.py TARGET FOLDER [LIBFUZZER'S ARGUMENTS]`. run.py starts it.

It goes on after a fault, and keeps one input for each place that failed, with its traceback.
"""

from __future__ import annotations

import random
import re
import signal
import sys
import traceback
from pathlib import Path

import atheris
from mutation import mutated
from targets import load

# In processor time, so a busy machine changes nothing. Instrumented code is several times slower.
_HANG_S = 10


class Hang(BaseException):
    """No Exception, so that the product's own handlers let it through."""


def _give_up(*_: object) -> None:
    raise Hang(f"over {_HANG_S} s of processor time")


def _keep(data: bytes, fault: BaseException, faults: Path) -> None:
    frames = traceback.extract_tb(fault.__traceback__)
    own = [frame for frame in frames if "wattlens" in frame.filename] or frames
    name = f"{type(fault).__name__}-{Path(own[-1].filename).stem}-{own[-1].lineno}"
    if not (faults / name).exists() or len(data) < (faults / name).stat().st_size:
        (faults / name).write_bytes(data)
        report = "".join(traceback.format_exception(fault, limit=-30))
        (faults / f"{name}.txt").write_text(report, errors="backslashreplace")


def main() -> None:
    name, folder, *options = sys.argv[1:]
    with atheris.instrument_imports(include=["wattlens", "wattlens_trainer"]):
        target = load(name)
    scratch = Path(folder, "scratch")
    scratch.mkdir(exist_ok=True)
    words = [word.replace("·", " ").replace("¶", "\n") for word in re.findall("[^ \n]+", target.WORDS)]
    signal.signal(signal.SIGPROF, _give_up)

    def run_one(data: bytes) -> None:
        signal.setitimer(signal.ITIMER_PROF, _HANG_S)
        try:
            target.check(data, scratch)
        except (Exception, Hang) as fault:
            _keep(data, fault, Path(folder, "faults"))
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)

    def mutate(data: bytes, most_bytes: int, seed: int) -> bytes:
        chance = random.Random(seed)
        if chance.random() < 0.3:
            return bytes(atheris.Mutate(data, most_bytes))
        return mutated(data, words, chance)[:most_bytes]

    atheris.Setup([sys.argv[0], *options], run_one, custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
