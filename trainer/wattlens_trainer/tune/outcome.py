"""What `wattlens tune` found, as text and as JSON. docs/tuning.md describes both."""

from __future__ import annotations

import json
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from wattlens.findings import Range
from wattlens.port import saving
from wattlens.port.result import RefusedError, Replacement
from wattlens.report import phrases
from wattlens.report.json_report import SCHEMA, plain
from wattlens.report.quantities import JOULES, SECONDS, counted
from wattlens.report.terminal import columns, printable
from wattlens_trainer.tune.bench import Bench
from wattlens_trainer.tune.editing import edit_for
from wattlens_trainer.tune.finals import Confirmed, Reading
from wattlens_trainer.tune.journal import Cost, Fate, Objective, Trial
from wattlens_trainer.tune.screening import Screening
from wattlens_trainer.tune.subject import Subject
from wattlens_trainer.tune.variants.knobs import Knobs
from wattlens_trainer.tune.variants.space import Code

SHOWN_TRIALS = 5
FATES: dict[Fate, str] = {
    "too-slow": "stopped as too slow",
    "differs": "dropped, as their outputs differ",
    "unchecked": "dropped, as the original gives nothing finite to compare them with",
    "failed": "did not build or run",
    "not-generated": "could not be generated",
}
OBJECTIVES = {"energy": "energy", "time": "time", "product": "energy times time"}


@dataclass(frozen=True)
class Refused:
    path: Path
    line: int
    refusal: RefusedError
    summary = "refused"

    @property
    def failure(self) -> str:
        return f"{self.path}:{self.line} cannot be tuned: {self.refusal}"

    def as_text(self) -> str:
        return "Nothing was tuned."

    def as_json(self) -> str:
        refusal = self.refusal
        found = {
            "code": refusal.code,
            "reason": refusal.reason,
            "fix": refusal.fix,
            "location": getattr(refusal, "location", None),
        }
        return json.dumps({"schema": SCHEMA, "refusal": plain(found)})


@dataclass(frozen=True)
class Tuned:
    path: Path
    subject: Subject
    bench: Bench
    objective: Objective
    screening: Screening
    variants: int
    elapsed_s: float
    confirmed: Confirmed | None = None
    late_differences: int = 0
    """The finalists whose outputs differed only at the full sizes."""
    is_cancelled: bool = False
    source: bytes = b""
    shows_diff: bool = False
    is_applied: bool = False
    unapplied: str | None = None

    @property
    def failure(self) -> str | None:
        if self.is_cancelled:
            return "cancelled; the trials are kept, and the next run goes on from them"
        return self.unapplied if self.confirmed else "no variant could be checked and timed"

    @cached_property
    def _best_code(self) -> Code | None:
        return self.subject.space.code(self.confirmed.knobs, keeps_macros=True) if self.confirmed else None

    @property
    def _code(self) -> Code | None:
        """What is offered."""
        return self._best_code if self.confirmed and self.confirmed.is_a_gain else None

    @property
    def _is_threaded(self) -> bool:
        """The knobs ask for threads, but a loop gets them only where its dependences allow."""
        return self._best_code is not None and self._best_code.has_threads

    def _described(self, knobs: Knobs) -> str:
        return str(knobs if self._is_threaded else knobs._replace(threads=1))

    @cached_property
    def edit(self) -> Replacement | None:
        if not (self._code and self.confirmed):
            return None
        gains = [f"speedup={self.confirmed.speedup.value:.2f}"]
        if self.confirmed.energy_gain and not self.is_simulated:
            gains.append(f"energy_gain={self.confirmed.energy_gain.value:.2f}")
        board = self.bench.board
        machine = " ".join((board.module or board.cpu_model or board.architecture).replace("\\", "").split())
        building = f" Build with {self._code.flag}." * bool(self._code.flag)
        comments = [
            f"{self._described(self.confirmed.knobs).capitalize()}.{building}",
            "The original is below, as the fallback. If you change it, delete this branch and tune again.",
        ]
        return edit_for(
            self.subject.selection,
            self._code,
            f"{' '.join(gains)} on {printable(machine)}{self._at_sizes}",
            comments,
        )

    @property
    def is_simulated(self) -> bool:
        return self.bench.board.is_simulated or bool(self.bench.sensor and self.bench.sensor.is_simulated)

    @property
    def _at_sizes(self) -> str:
        sizes = ", ".join(f"{name}={value}" for name, value in self.subject.inputs.shown.items())
        return f" at {sizes}" * bool(sizes)

    @cached_property
    def costs(self) -> list[tuple[Trial, Cost]]:
        return [(one, one.cost) for one in self.screening.ranked if one.cost]

    @cached_property
    def pareto(self) -> list[tuple[Trial, Cost]]:
        """The trials that no other beats in both time and energy, the fastest first."""
        front: list[tuple[Trial, Cost]] = []
        for trial, cost in sorted(
            (pair for pair in self.costs if pair[1].energy_j), key=lambda pair: pair[1].time_s
        ):
            if not front or cost.score("energy") < front[-1][1].score("energy"):
                front.append((trial, cost))
        return front

    @property
    def correlation(self) -> float | None:
        pairs = [(cost.time_s, cost.energy_j) for _, cost in self.costs if cost.energy_j]
        return statistics.correlation(*zip(*pairs, strict=True)) if len(set(pairs)) > 2 else None

    @property
    def summary(self) -> str:
        confirmed = self.confirmed
        if not confirmed:
            return "No gain is claimed, since no variant was timed again beside the original."
        if not confirmed.is_a_gain:
            return (
                f"No variant beats the original beyond noise: the best is {_factor(confirmed.gain)} as good."
            )
        label = "simulated " * self.is_simulated
        energy = (
            f", with {_factor(confirmed.energy_gain)} less {label}energy" if confirmed.energy_gain else ""
        )
        return f"The best variant is {_factor(confirmed.speedup)} as fast{energy}."

    @property
    def _title(self) -> str:
        lines = phrases.line_numbers([loop.line for loop in self.subject.selection.loops])
        where = f"{self.bench.board.host}{self._at_sizes}"
        return f"Tuning {self.path.name}, {lines}, for {OBJECTIVES[self.objective]} on {where}"

    def as_text(self) -> str:
        blocks = [printable(self._title), self.summary]
        if confirmed := self.confirmed:
            rows = [
                _row("Original", confirmed.original),
                _row(f"Best: {self._described(confirmed.knobs)}", confirmed.variant),
            ]
            blocks.append(columns([["One run", "Time", "Energy" * bool(confirmed.energy_gain)], *rows]))
        blocks += filter(None, [self._trials(), "\n".join(map(printable, self.notes()))])
        if self.edit and self.shows_diff:
            blocks.append(saving.difference(self.path, [self.edit], self.source))
        elif self.edit:
            again = "With --budget 0, --diff shows it and --apply writes it, without searching again."
            blocks.append(printable(f"Wrote it into {self.path}.") if self.is_applied else again)
        return "\n\n".join(blocks)

    def _trials(self) -> str:
        front = [trial for trial, _ in self.pareto]
        shown = [pair for at, pair in enumerate(self.costs) if at < SHOWN_TRIALS or pair[0] in front]
        rows = [(str(trial.knobs), cost, "Pareto front" * (trial in front)) for trial, cost in shown]
        cells = [
            [name, SECONDS.text(cost.time_s, 3), JOULES.text(cost.energy_j, 3) if cost.energy_j else "", mark]
            for name, cost, mark in (*rows, ("the original", self.screening.journal.original, ""))
        ]
        share = self.screening.share
        heading = "Best trials" + f", at {phrases.digits(100 * share, 2)}% of the work" * (share < 0.995)
        return columns([[heading, "Time", "Energy" * bool(front), ""], *cells]) if rows else ""

    def notes(self) -> Iterator[str]:
        bench, trials, confirmed = self.bench, self.screening.trials, self.confirmed
        fates = Counter(one.fate for one in trials)
        others = "".join(f"; {fates[fate]} {words}" for fate, words in FATES.items() if fates[fate])
        yield f"Tried {len(trials):,} of {counted(self.variants, 'variant')}{others}."
        yield f"This run took {self.elapsed_s:.0f} s, and built both sides with {' '.join(bench.flags)}."
        if not self.costs and any(one.fate == "too-slow" and one.threads > 1 for one in trials):
            yield "Threads wait for each other where other programs use the cores. Stop those, or try --threads 1."
        if self.late_differences:
            yield f"Of the finalists, {self.late_differences} gave other outputs at the full sizes, and were dropped."
        if confirmed:
            yield f"Ranges are 95% confidence intervals over {confirmed.rounds} rounds."
        if confirmed and confirmed.knobs.threads > 1 and not self._is_threaded:
            yield "No loop of the best variant could be given threads, so it runs on one."
        if not bench.sensor and self.objective != "time":
            yield "No power sensor was read, so time stands in for energy."
            if self._is_threaded:
                yield "More threads draw more power, so less energy is saved than time. Try --threads 1 too."
        elif self.correlation is not None:
            energy = "simulated energy" if self.is_simulated else "energy"
            yield f"Time and {energy} correlate at r = {self.correlation:.2f} over the trials."
        if self.subject.has_threads:
            yield "The original ran on all cores, as its pragma asks."
        if assumed := [
            name
            for name, size in self.subject.sizes.items()
            if size.origin == "assumed" and name in self.subject.inputs.shown
        ]:
            yield f"Assumed, and best given with --set: {', '.join(assumed)}."
        if self._code and self._code.flag:
            yield f"Build it with {self._code.flag}."
        if self._code and self._code.reorders_sums:
            yield "It adds sums in another order, so results change by rounding."
        yield from (
            note.message
            for note in (*bench.notes, *(confirmed.warnings if confirmed else ()))
            if note.code != "no-sensor"
        )

    def as_json(self) -> str:
        confirmed, bench = self.confirmed, self.bench
        front = [trial for trial, _ in self.pareto]
        best = (
            {
                **_side(confirmed.variant),
                "variant": confirmed.knobs._asdict(),
                "text": self._described(confirmed.knobs),
            }
            if confirmed
            else None
        )
        report = {
            "schema": SCHEMA,
            "title": self._title,
            "path": str(self.path),
            "lines": [loop.line for loop in self.subject.selection.loops],
            "objective": self.objective,
            "sizes": self.subject.inputs.shown,
            "board": bench.board,
            "sensor": bench.sensor,
            "simulated": self.is_simulated,
            "flags": bench.flags,
            "baseline": _side(confirmed.original) if confirmed else None,
            "best": best,
            "speedup": confirmed and confirmed.speedup,
            "energy_gain": confirmed and confirmed.energy_gain,
            "is_a_gain": bool(confirmed and confirmed.is_a_gain),
            "cancelled": self.is_cancelled,
            "edit": self.edit and self.edit._asdict(),
            "build_flag": self._code and self._code.flag,
            "applied": self.is_applied,
            "variants": self.variants,
            "elapsed_s": self.elapsed_s,
            "screening": {"share": self.screening.share, "original": self.screening.journal.original},
            "trials": [_trial(one, front) for one in self.screening.trials],
            "correlation": self.correlation,
            "summary": self.summary,
            "notes": list(self.notes()),
        }
        return json.dumps(plain(report), allow_nan=False)


def _factor(ratio: Range) -> str:
    return f"{ratio.value:.2f}× ({ratio.low:.2f}–{ratio.high:.2f})"


def _row(name: str, reading: Reading) -> list[str]:
    return [
        name,
        SECONDS.with_span(reading.time_s, 3),
        JOULES.with_span(reading.energy_j, 3) if reading.energy_j else "",
    ]


def _side(reading: Reading) -> dict[str, object]:
    energy = reading.energy_j
    return {
        "time_s": reading.time_s.value,
        "energy_j": energy and energy.value,
        "time_range": reading.time_s,
        "energy_range": energy,
    }


def _trial(trial: Trial, front: Sequence[Trial]) -> dict[str, object]:
    cost = trial.cost if trial.fate == "timed" else None
    figures = {"time_s": cost and cost.time_s, "energy_j": cost and cost.energy_j, "pareto": trial in front}
    return {"variant": trial.knobs._asdict(), "text": str(trial.knobs), "fate": trial.fate, **figures}
