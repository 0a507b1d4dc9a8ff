"""A board that builds, checks and times variants, over one link."""

from __future__ import annotations

import json
import math
import shlex
import shutil
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Literal, NamedTuple

from wattlens.findings import Note
from wattlens.measurements import Sensor
from wattlens.port.check.harness import driver_files
from wattlens.port.check.running import subject_options
from wattlens.target_settings import TargetSettings
from wattlens.textfile import read_text
from wattlens_trainer.jobs.bundle import Job, write_files, write_job
from wattlens_trainer.jobs.job import failure_of, read_results, run_there
from wattlens_trainer.jobs.windows import Window, read_windows
from wattlens_trainer.measure.preparing import compile_flags, must_be_restored, runtime_text
from wattlens_trainer.profile.progress import Progress
from wattlens_trainer.sensors.power_log import read_power
from wattlens_trainer.targets.link import Link
from wattlens_trainer.tune.subject import Subject

Mode = Literal["original", "time", "confirm", "exact"]
Ending = Literal["timed", "too-slow", "differs", "unchecked", "failed"]
_ENDINGS: dict[str, Ending] = {"0": "timed", "142": "too-slow", "3": "differs"}
_CAUSES = {
    "unbuilt": "it does not compile, or not in time",
    "crashed": "it crashed in its check, or did not end it in time",
    "2": "its arrays do not fit in the board's memory; give smaller sizes with --set",
    "4": "no inputs suit the loop at these sizes; give others with --set",
    "5": "its conditions do not hold at these sizes",
    "137": "the board ended it, most likely for lack of memory; give smaller sizes with --set",
}
# Enough for a time, though not for a sensor.
_QUICK_COUNT_S = 0.08


class Timing(NamedTuple):
    """One window's, for one run."""

    name: str
    time_s: float
    energy_j: float | None


class Run(NamedTuple):
    ending: Ending
    timings: Sequence[Timing] = ()
    cause: str = ""
    log: str = ""
    warnings: Sequence[Note] = ()


class Bench:
    def __init__(
        self,
        link: Link,
        subject: Subject,
        target: TargetSettings,
        flags: Sequence[str],
        progress: Progress,
        scratch: Path,
    ) -> None:
        """Raises BuildError and TargetError."""
        self._link, self._folder, self._there = link, scratch / "tuning", link.folder / "job"
        sources = subject.original_files()
        self._suffix = next(iter(sources)).partition(".")[2]
        write_job(
            Job("tune", "sh tune.sh prepare\n", _files(subject, sources, flags), {}), target, self._folder
        )
        run_there(link, self._folder, "wattlens/steps.sh", progress, None)
        results, found = read_results(self._folder, target.host), self._fetch()
        self.board = results.board
        self.flags = tuple(filter(None, read_text(found / "flags.txt").splitlines()))
        self.has_threads = read_text(found / "openmp.txt").strip() == "-fopenmp"
        power = read_power(found / "power.txt", self.board)
        self.sensor: Sensor | None = power.sensor if power.sensor and power.sensor.covers(False) else None
        self.notes = (*results.notes, *power.notes)

    def run(
        self, mode: Mode, trials: str, limit_s: float, variants: Mapping[str, str], step_s: float = 0
    ) -> dict[str, Run]:
        """`variants` are sources by name, built side by side and then run in turn.

        `step_s` is for a build, and for a check, beyond what the original's build took. A limit of 0 is none.
        """
        outgoing = self._folder / "outgoing"
        shutil.rmtree(outgoing, ignore_errors=True)
        write_files(
            {"timed.txt": trials, **{f"{name}.{self._suffix}": text for name, text in variants.items()}},
            outgoing,
        )
        self._link.send(outgoing, self._there)
        words = [
            mode,
            "timed.txt",
            f"{limit_s:.6f}",
            str(math.ceil(step_s)),
            str(int(bool(self.sensor))),
            *variants,
        ]
        finished = self._link.run(["sh", "tune.sh", *words], self._there)
        if finished.status != 0:
            raise failure_of(finished, self._link.name, None)
        found = self._fetch()
        return {name: self._read(found / name, mode) for name in variants}

    def _fetch(self) -> Path:
        found = self._folder / "trial"
        shutil.rmtree(found, ignore_errors=True)
        self._link.fetch(self._there / "trial", found)
        return found

    def _read(self, stem: Path, mode: Mode) -> Run:
        status, log = (
            read_text(path) if path.exists() else "" for path in map(stem.with_suffix, (".status", ".log"))
        )
        ending = _ENDINGS.get(status := status.strip(), "failed")
        if ending == "failed":
            return Run(ending, cause=_CAUSES.get(status, f"it ended with status {status}"), log=log)
        if ending == "timed" and mode == "time" and not _has_told(stem.with_suffix(".checks")):
            return Run("unchecked", cause="the original gives no new finite values on the generated inputs")
        if mode == "exact" or (ending != "timed" and mode != "confirm"):
            return Run(ending)
        if ending == "too-slow":
            return Run("failed", cause="it hung")
        windows = read_windows(stem.with_suffix(".windows"))
        power = read_power(stem.with_suffix(".power"), self.board) if self.sensor else None

        def timing(window: Window) -> Timing:
            watts = power and power.mean_w(window.start_s, window.end_s)
            return Timing(window.name, window.run_s, watts * window.run_s if watts else None)

        return Run(ending, list(map(timing, windows)), warnings=power.warnings(windows) if power else ())


def _has_told(checks: Path) -> bool:
    records = map(json.loads, read_text(checks).splitlines())
    return any(one["outcome"] == "matches" and "1" in one["changed"] for one in records)


def _files(subject: Subject, sources: Mapping[str, str], flags: Sequence[str]) -> dict[str, str]:
    name, text = next(iter(sources.items()))
    restored = "".join(str(int(must_be_restored(slot, subject.isolated))) for slot in subject.slots)
    variables = {
        "SUFFIX": name.partition(".")[2],
        "LANGUAGE": " ".join(subject_options(name, text)),
        "USES_OPENCV": str(int("opencv2/" in text)),
        "QUICK_COUNT_S": str(_QUICK_COUNT_S),
    }
    compiling = compile_flags(flags)
    definitions = [
        *(f"{key}={shlex.quote(value)}" for key, value in variables.items()),
        f"find_tools && COMPILER=${'CXX' if name.endswith('.cpp') else 'CC'}",
        f'with_project_flags() {{ "$@" {shlex.join(compiling)}; }}',
        f'with_link_flags() {{ "$@" {shlex.join(one for one in flags if one not in compiling)}; }}',
    ]
    own = files(__package__) / "runtime"
    return {
        **driver_files(subject.isolated, subject.slots, ()),
        **sources,
        **{name: (own / name).read_text(encoding="utf-8") for name in ("tune.c", "tune.sh")},
        "stages.sh": runtime_text("stages.sh"),
        "definitions.sh": "".join(f"{line}\n" for line in definitions),
        "plan.h": f'#define PLAN_RESTORED "{restored}"\n',
        "checks.txt": subject.inputs.checks(),
    }
