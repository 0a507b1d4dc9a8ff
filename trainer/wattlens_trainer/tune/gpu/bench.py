"""A board that builds, checks and times versions of a port, over one link."""

from __future__ import annotations

import hashlib
import json
import shutil
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Literal, NamedTuple

from wattlens.errors import InputError
from wattlens.findings import Note
from wattlens.measurements import Sensor
from wattlens.port.check.checking import difference_text
from wattlens.port.check.harness import MOST_ITERATIONS
from wattlens.port.check.running import emulated
from wattlens.port.check.trials import Trials
from wattlens.port.layout import Layouts
from wattlens.port.porting import with_layouts
from wattlens.target_settings import TargetSettings
from wattlens.textfile import read_text
from wattlens_trainer.jobs.bundle import Job, write_files, write_job
from wattlens_trainer.jobs.job import failure_of, read_results, run_there
from wattlens_trainer.jobs.windows import Window, read_windows
from wattlens_trainer.measure.preparing import Prepared, runtime_text
from wattlens_trainer.measure.readings import MeanPower
from wattlens_trainer.profile.builds.build import BuildError
from wattlens_trainer.profile.progress import Progress
from wattlens_trainer.sensors.power_log import as_used, read_power
from wattlens_trainer.targets.link import Link
from wattlens_trainer.tune.journal import Cost

Ending = Literal["passed", "too-slow", "differs", "unchecked", "failed"]
_ENDINGS: dict[str, Ending] = {"0": "passed", "142": "too-slow", "3": "differs", "4": "unchecked"}
_RESTORING = "restore-gpu"
_NO_MEMORY = "the board ran out of memory; give smaller sizes with --set"
_CAUSES = {
    "unbuilt": "it does not compile",
    "2": _NO_MEMORY,
    "137": _NO_MEMORY,
    "142": "it did not end in time",
    "4": "the loop gives no new finite values on the generated inputs; capture real ones, or try --set",
    "5": "it left the work to the CPU",
}


class Run(NamedTuple):
    ending: Ending
    cause: str = ""
    log: str = ""
    costs: Mapping[str, Cost] = {}
    """Of its "kernels", and of its whole "call" if that was asked for."""
    warnings: Sequence[Note] = ()

    def required(self, what: str) -> Run:
        """Raises BuildError unless it passed."""
        if self.ending != "passed":
            raise BuildError(f"{what}: {self.cause}", self.log)
        return self


class PortBench:
    def __init__(
        self, link: Link, prepared: Prepared, target: TargetSettings, progress: Progress, scratch: Path
    ) -> None:
        """Raises BuildError and TargetError."""
        self._link, self._folder, self._there = link, scratch / "tuning", link.folder / "job"
        self._prepared, self._sent = prepared, set[str]()
        script = "FOUND_ARCH=$GPU_ARCH FOUND_NAME=$GPU_NAME sh tune.sh prepare\n"
        write_job(Job("tune", script, _files(prepared), {}), target, self._folder)
        run_there(link, self._folder, "wattlens/steps.sh", progress, None)
        results, found = read_results(self._folder, target.host), self._fetch()
        kind, _, self.where = read_text(found / "where.txt").strip().partition(" ")
        self.board, self.on_gpu = results.board, kind == "gpu"
        self.is_emulated = prepared.plan.backend == "cuda" and not self.on_gpu
        self.flags = tuple(filter(None, read_text(found / "flags.txt").splitlines()))
        power = read_power(found / "power.txt", self.board)
        is_seen = power.sensor and power.sensor.covers(self.on_gpu) and not self.is_emulated
        self.sensor: Sensor | None = power.sensor if is_seen else None
        self.notes = (*results.notes, *power.notes)
        self.trial = prepared.plan.trials[0]
        """The inputs that are timed, once a check at the full sizes has found some that suit the loop."""

    def check(self, layouts: Layouts, sizes: Literal["edges", "full"]) -> Run:
        run, found = self._run(sizes, layouts)
        lines = read_text(found / "records").splitlines() if (found / "records").exists() else []
        last, plan = json.loads(lines[-1]) if lines else {}, self._prepared.plan
        if run.ending == "differs" and last["outcome"] == "declined":
            return run._replace(ending="failed", cause=_CAUSES["5"])
        if run.ending == "differs":
            name = plan.slots[last["slot"]]
            return run._replace(cause=difference_text(last, name, name in plan.arrays))
        if run.ending == "passed" and sizes == "full":
            self.trial = plan.trials[last["trial"]]
        rounding = Note("rounding", "the outputs match only without fused or reordered arithmetic")
        return run._replace(warnings=[rounding] * (found / "rounding").exists())

    def time(self, layouts: Layouts, limit_s: float = 0.0, with_call: bool = False) -> Run:
        """A limit of 0 is none."""
        assert not self.is_emulated, "an emulation's times say nothing about a GPU"
        words = [str(int(bool(self.sensor))), f"{limit_s:.6f}", *["call"] * with_call]
        run, found = self._run("time", layouts, words)
        if run.ending != "passed":
            return run
        windows = read_windows(found / "windows")
        if any(one.timed_s <= 0 for one in windows if one.name != _RESTORING):
            raise InputError("the port is too short for the board's clock; give larger sizes with --set")
        power = read_power(found / "power.txt", self.board) if self.sensor else None
        warnings = power.warnings(windows) if power else ()
        if (sensor := as_used(self.sensor, warnings)) and not sensor.covers(self.on_gpu):
            self.sensor, self.notes, power = None, (*self.notes, *warnings), None
        return run._replace(costs=costs_of(windows, power.mean_w if power else None), warnings=warnings)

    def _run(self, mode: str, layouts: Layouts, words: Sequence[str] = ()) -> tuple[Run, Path]:
        finished = self._link.run(["sh", "tune.sh", mode, self._send(layouts), *words], self._there)
        if finished.status != 0:
            raise failure_of(finished, self._link.name, None)
        found = self._fetch()
        status = read_text(found / "status").strip()
        cause = _CAUSES.get(status, f"it ended with status {status}") * (status != "0")
        return Run(_ENDINGS.get(status, "failed"), cause, read_text(found / "log")), found

    def _send(self, layouts: Layouts) -> str:
        digest = hashlib.sha256(repr(sorted(layouts.items())).encode()).hexdigest()
        name = f"version{digest[:16]}" if layouts else "default"
        if name not in self._sent:
            text = with_layouts(self._prepared.draft, layouts).port.code.text
            texts = {
                f"{name}.port": text,
                **({f"{name}.emulated": emulated(text)} if self.is_emulated else {}),
            }
            outgoing = self._folder / "outgoing"
            shutil.rmtree(outgoing, ignore_errors=True)
            write_files(texts, outgoing)
            self._link.send(outgoing, self._there)
            self._sent.add(name)
        return name

    def _fetch(self) -> Path:
        found = self._folder / "trial"
        shutil.rmtree(found, ignore_errors=True)
        self._link.fetch(self._there / "trial", found)
        return found


def costs_of(windows: Sequence[Window], mean_w: MeanPower | None) -> dict[str, Cost]:
    """Only the kernels get an energy. The copies between their runs draw what a window of nothing else does."""
    watts = {one.name: mean_w and mean_w(one.start_s, one.end_s) for one in windows}
    own_w, between_w = watts["kernels"], watts.get(_RESTORING, watts["kernels"])

    def energy_j(window: Window) -> float | None:
        joules = window.run_j(own_w, between_w) if window.name == "kernels" and own_w and between_w else 0
        return joules if joules > 0 else None

    return {one.name: Cost(one.run_s, energy_j(one)) for one in windows if one.name != _RESTORING}


def _files(prepared: Prepared) -> dict[str, str | Path]:
    """Those of a measurement, with the default port even where the loop has one of its own."""
    code, own = prepared.draft.port.code, files(__package__) / "runtime"
    checks = Trials(prepared.draft, prepared.slots, {}, MOST_ITERATIONS).all()
    return {
        **prepared.files,
        code.name: code.text,
        **({"emulated.cpp": emulated(code.text)} if prepared.plan.backend == "cuda" else {}),
        **{name: (own / name).read_text(encoding="utf-8") for name in ("timing.c", "tune.sh")},
        "stages.sh": runtime_text("stages.sh"),
        "definitions.sh": f"{prepared.definitions}PORT_NAME='the port'\n",
        "checks.txt": "".join(f"{one.line()}\n" for one in checks),
    }
