"""The steps of `wattlens tune --backend`."""

from __future__ import annotations

import argparse
import math
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from wattlens.advisor import Advisor
from wattlens.cli.options import settings_of
from wattlens.errors import InputError
from wattlens.estimate.device import load_device
from wattlens.port import saving
from wattlens.port.check.harness import CAPTURE_FILE, TRIALS_FILE
from wattlens.port.layout import Layouts
from wattlens.port.porting import draft_port, tunable_kernels
from wattlens.port.result import RefusedError
from wattlens.settings import project_settings
from wattlens.size_names import canonical
from wattlens.source.stamps import stamp
from wattlens.store.location import store_folder
from wattlens.target_settings import LOCAL
from wattlens_trainer.jobs.reporting import Outcome
from wattlens_trainer.measure.preparing import Prepared, prepare
from wattlens_trainer.measure.request import Request
from wattlens_trainer.profile.progress import Progress
from wattlens_trainer.profile.request import UsageError
from wattlens_trainer.targets.link import connected
from wattlens_trainer.targets.options import target_of
from wattlens_trainer.tune.gpu import writing
from wattlens_trainer.tune.gpu.bench import PortBench
from wattlens_trainer.tune.gpu.finals import Confirmed, confirm
from wattlens_trainer.tune.gpu.journal import Journal, Trial, read_journal
from wattlens_trainer.tune.gpu.outcome import TunedPort
from wattlens_trainer.tune.gpu.search import Search, ranked
from wattlens_trainer.tune.journal import journal_path, write_journal
from wattlens_trainer.tune.outcome import Refused

_BUDGET_S = 60.0
# Of the budget: the least and the most that is kept for the winner's check and rounds.
_LEAST_CONFIRMING_SHARE, _MOST_CONFIRMING_SHARE = 0.15, 0.5
_FINALISTS = 3
# A run is stopped at so many times the default port's whole call, and some seconds for a hiccup.
_HOPELESS, _GRACE_S = 3, 0.25


def tune_port(args: argparse.Namespace, progress: Progress, scratch: Path) -> Outcome:
    started, request, (path, line, _) = time.monotonic(), _request(args), args.loop
    progress.step(f"Porting {path.name}:{line}", 0.0)
    try:
        source = path.read_bytes()
        _require_tunable(request)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from error
    except RefusedError as refusal:
        return Refused(path, line, refusal)
    prepared = prepare(request)
    for name in (name for name, _ in args.set if canonical(name) not in prepared.size_names):
        progress.note(f"the loop has no size named '{name}'")
    if args.apply:
        # What is bound to fail should do so before a long run.
        writing.require_writable(prepared.draft, source)
    with connected(request.target) as link:
        bench = PortBench(link, prepared, request.target, progress, scratch)
        if bench.is_emulated and (args.apply or args.diff or args.plot):
            raise InputError(
                "no GPU was found, and times under the emulation of CUDA cannot choose a winner; "
                "name a board with a GPU in --target, or leave out --apply, --diff and --plot to check the variants"
            )
        outcome = _Tuning(args, prepared, bench, progress, started).run()
    if args.plot and (picture := outcome.as_svg()):
        saving.save({args.plot: picture.encode()})
    return _with_winner(outcome, args, source)


def _request(args: argparse.Namespace) -> Request:
    if args.threads is not None or args.reorder_sums:
        raise UsageError(
            "--threads and --reorder-sums are for the CPU's loop, so they do not go with --backend"
        )
    if args.exhaustive and (args.budget is not None or args.trials):
        raise UsageError("--exhaustive tries every variant, so it takes neither --budget nor --trials")
    try:
        settings = settings_of(args).over(project_settings(args.loop.path))
        load_device(settings.device)
        target = target_of(args, args.loop.path)
    except InputError as error:
        raise UsageError(str(error)) from error
    return Request(
        args.loop, settings, replace(target, host=target.host or LOCAL), args.backend, only=args.only
    )


def _require_tunable(request: Request) -> None:
    """Raises RefusedError."""
    (path, line, column), backend = request.loop, request.backend or "cuda"
    advisor = Advisor(use_models=False)
    draft = draft_port(
        advisor, path, request.settings, backend, line, column, only=request.only, allows_port=True
    )
    if (other := draft.port.backend) != backend:
        fix = "remove the `if` around the loop" if other == "openmp" else f"pass --backend {other}"
        raise RefusedError("ported", f"it has a port already, {draft.port.name}", fix)
    if not tunable_kernels(draft):
        reason = "the room for its scratch arrays decides the shape of its blocks"
        raise RefusedError("scratch", reason, "declare them in the loop, with constant lengths")


class _Tuning:
    def __init__(
        self,
        args: argparse.Namespace,
        prepared: Prepared,
        bench: PortBench,
        progress: Progress,
        started: float,
    ) -> None:
        self._args, self._draft, self._bench = args, prepared.draft, bench
        self._progress, self._started = progress, started
        self._kernels = tunable_kernels(prepared.draft)
        self._search = Search(self._kernels)
        unlimited = args.trials or args.exhaustive
        self._budget_s = args.budget if args.budget is not None else math.inf if unlimited else _BUDGET_S
        board, files, capture = bench.board, prepared.files, prepared.files.get(CAPTURE_FILE)
        self._path = journal_path(
            store_folder(args.loop.path),
            *(
                prepared.draft.port.code.text,
                files[TRIALS_FILE],
                capture and (str(capture), stamp(str(capture))),
            ),
            *(
                board.host,
                board.cpu_model,
                board.power_mode,
                board.compilers,
                bench.where,
                bool(bench.sensor),
            ),
        )
        self._journal = (None if args.fresh else read_journal(self._path, self._kernels)) or Journal(None)
        self._limit_s = 0.0

    @property
    def _elapsed_s(self) -> float:
        return time.monotonic() - self._started

    def run(self) -> TunedPort:
        try:
            confirming_s = self._start()
            self._screen(self._budget_s - confirming_s)
            finalists = ranked(self._journal.trials, self._args.objective)[:_FINALISTS]
            for number, trial in enumerate(finalists):
                self._progress.step(
                    "Checking the winner at the full sizes, and timing it beside the default", 0.9
                )
                found = confirm(self._bench, trial.layouts, self._args.objective, confirming_s)
                if isinstance(found, Confirmed):
                    return self._outcome(found, number)
                failed = Trial(trial.layouts, found.ending, None, found.cause)
                self._keep(failed if one is trial else one for one in self._journal.trials)
        except KeyboardInterrupt:
            return replace(self._outcome(None, 0), is_cancelled=True)
        return self._outcome(None, len(finalists))

    def _start(self) -> float:
        """Checks and times the default port. Gives the seconds to keep for the winner."""
        bench, what = self._bench, "the default port cannot be the baseline"
        self._progress.step("Checking the default port", 0.05)
        bench.check({}, "edges").required(what)
        if bench.is_emulated:
            return 0.0
        before_s = self._elapsed_s
        bench.check({}, "full").required(what)
        checked_s = self._elapsed_s
        costs = bench.time({}, with_call=True).required(what).costs
        self._limit_s = _HOPELESS * costs["call"].time_s + _GRACE_S
        self._journal = replace(self._journal, default=self._journal.default or costs["kernels"])
        wanted_s = checked_s - before_s + 8 * (self._elapsed_s - checked_s)
        planned_s = self._budget_s if 0 < self._budget_s < math.inf else _BUDGET_S
        return min(max(wanted_s, _LEAST_CONFIRMING_SHARE * planned_s), _MOST_CONFIRMING_SHARE * planned_s)

    def _screen(self, until_s: float) -> None:
        most = int(min(self._args.trials or math.inf, self._search.size))
        # However short the budget, a search that has no trial yet makes one.
        while (count := len(self._journal.trials)) < most and (
            self._elapsed_s < until_s or (self._budget_s and not count)
        ):
            if (layouts := self._search.next(self._journal.trials, self._best())) is None:
                break
            share = min(1.0, max(count / most, self._elapsed_s / until_s))
            words = "; ".join(map(str, layouts.values()))
            self._progress.step(f"Trial {count + 1}: {words}", 0.1 + 0.8 * share)
            self._keep((*self._journal.trials, self._try(layouts)))

    def _keep(self, trials: Iterable[Trial]) -> None:
        self._journal = replace(self._journal, trials=tuple(trials))
        write_journal(self._path, self._journal)

    def _best(self) -> Layouts:
        default = Trial({}, "passed", self._journal.default)
        return next(iter(ranked([default, *self._journal.trials], self._args.objective)), default).layouts

    def _try(self, layouts: Layouts) -> Trial:
        run = self._bench.check(layouts, "edges")
        if run.ending == "passed" and not self._bench.is_emulated:
            run = self._bench.time(layouts, 0.0 if self._args.exhaustive else self._limit_s)
        return Trial(layouts, run.ending, run.costs.get("kernels"), run.cause)

    def _outcome(self, confirmed: Confirmed | None, late_failures: int) -> TunedPort:
        return TunedPort(
            self._draft,
            self._kernels,
            self._bench,
            self._args.objective,
            self._journal,
            self._search.size,
            self._elapsed_s,
            confirmed,
            late_failures,
            is_edited=writing.is_edited(self._draft),
        )


def _with_winner(outcome: TunedPort, args: argparse.Namespace, source: bytes) -> TunedPort:
    if not (outcome.confirmed and outcome.confirmed.is_a_gain):
        return outcome
    try:
        files = writing.contents(outcome.draft, outcome.confirmed.layouts, source)
        outcome = replace(outcome, diff=writing.difference(files), shows_diff=args.diff)
        if args.apply:
            writing.require_writable(outcome.draft, source)
            return replace(outcome, written=saving.save(files), is_applied=True)
    except InputError as error:
        return replace(outcome, unapplied=f"nothing was written: {error}")
    return outcome
