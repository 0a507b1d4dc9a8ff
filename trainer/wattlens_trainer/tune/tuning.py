"""The steps of `wattlens tune`."""

from __future__ import annotations

import argparse
import math
import time
from dataclasses import replace
from pathlib import Path

from wattlens.cli.options import settings_of
from wattlens.errors import InputError
from wattlens.estimate.device import load_device
from wattlens.port import saving
from wattlens.port.result import RefusedError
from wattlens.settings import Settings, project_settings
from wattlens.size_names import canonical, names_of
from wattlens.store.location import store_folder
from wattlens.target_settings import LOCAL, TargetSettings
from wattlens_trainer.jobs.reporting import Outcome
from wattlens_trainer.measure.flags import build_flags, has_openmp
from wattlens_trainer.profile.progress import Progress
from wattlens_trainer.profile.request import UsageError
from wattlens_trainer.targets.link import connected
from wattlens_trainer.targets.options import target_of
from wattlens_trainer.tune import finals
from wattlens_trainer.tune.bench import Bench
from wattlens_trainer.tune.journal import journal_path, read_journal
from wattlens_trainer.tune.outcome import Refused, Tuned
from wattlens_trainer.tune.plot import svg_plot
from wattlens_trainer.tune.screening import Limits, Screening, first_journal
from wattlens_trainer.tune.subject import Subject, subject_at

_BUDGET_S = 60.0
# Of the budget: what the finalists' runs may take, and the least and the most that is kept for the last rounds.
_FINALS_SHARE, _LEAST_CONFIRMING_SHARE, _MOST_CONFIRMING_SHARE = 0.1, 0.06, 0.45


def tune(args: argparse.Namespace, progress: Progress, scratch: Path) -> Outcome:
    started, (path, line, column) = time.monotonic(), args.loop
    settings, target = _settings(args)
    progress.step(f"Reading {path.name}:{line}", 0.0)
    try:
        source = path.read_bytes()
        subject = subject_at(
            path,
            line,
            column,
            settings,
            only=args.only,
            may_reorder=args.reorder_sums,
            heeds_pragmas=lambda flags: has_openmp(path, flags, target),
        )
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from error
    except RefusedError as refusal:
        return Refused(path, line, refusal)
    known = {name for size in subject.inputs.shown for name in names_of(size)}
    for name in (name for name, _ in args.set if canonical(name) not in known):
        progress.note(f"the loop has no size named '{name}'")
    with connected(target) as link:
        bench = Bench(
            link, subject, target, build_flags(path, subject.selection.unit.flags, target), progress, scratch
        )
        outcome = _searched(args, subject, bench, settings, started, progress)
    outcome = replace(outcome, source=source, shows_diff=args.diff)
    if args.plot:
        saving.save({args.plot: svg_plot(outcome).encode()})
    return _applied(outcome) if args.apply and outcome.edit else outcome


def _settings(args: argparse.Namespace) -> tuple[Settings, TargetSettings]:
    try:
        settings = settings_of(args).over(project_settings(args.loop.path))
        load_device(settings.device)
        target = target_of(args, args.loop.path)
    except InputError as error:
        raise UsageError(str(error)) from error
    if args.exhaustive and (args.budget is not None or args.trials):
        raise UsageError("--exhaustive tries every variant, so it takes neither --budget nor --trials")
    return settings, replace(target, host=target.host or LOCAL)


def _searched(
    args: argparse.Namespace,
    subject: Subject,
    bench: Bench,
    settings: Settings,
    started: float,
    progress: Progress,
) -> Tuned:
    budget_s = args.budget if args.budget is not None else math.inf if args.trials else _BUDGET_S
    planned_s = budget_s if 0 < budget_s < math.inf else _BUDGET_S
    board, sizes = bench.board, sorted(subject.inputs.shown.items())
    identity = (
        subject.digest,
        board.host,
        board.cpu_model,
        board.power_mode,
        board.compilers,
        bench.flags,
        bool(bench.sensor),
    )
    path = journal_path(store_folder(args.loop.path), *identity, sizes, args.reorder_sums)
    progress.step("Timing the original", 0.05)
    journal = (None if args.fresh else read_journal(path)) or first_journal(subject, bench, planned_s)
    variants = subject.space.variants(_threads(args.threads, bench))
    screening = Screening(
        subject,
        bench,
        journal,
        path,
        args.objective,
        variants,
        load_device(board.device_id or settings.device),
    )
    original_s = journal.original.time_s / screening.share
    confirming_s = min(
        max(2.5 * original_s, _LEAST_CONFIRMING_SHARE * planned_s), _MOST_CONFIRMING_SHARE * planned_s
    )

    def outcome(confirmed: finals.Confirmed | None, late_differences: int = 0) -> Tuned:
        elapsed_s = time.monotonic() - started
        return Tuned(
            args.loop.path,
            subject,
            bench,
            args.objective,
            screening,
            len(variants),
            elapsed_s,
            confirmed,
            late_differences,
        )

    def best_s() -> float:
        """At the full sizes."""
        return (
            next((one.cost.time_s for one in screening.ranked if one.cost), journal.original.time_s)
            / screening.share
        )

    def seconds_left() -> float:
        finals_s = min(finals.FINALISTS * (best_s() + 0.3), _FINALS_SHARE * planned_s)
        rounds_s = min(
            2.5 * (original_s + best_s() * bool(screening.ranked)), _MOST_CONFIRMING_SHARE * planned_s
        )
        return budget_s - max(confirming_s, rounds_s) - finals_s - (time.monotonic() - started)

    try:
        screening.go_on(
            Limits(budget_s, args.trials and int(args.trials), args.exhaustive), seconds_left, progress
        )
        progress.step("Timing the best few at the full sizes", 0.86)
        some, finals_s = finals.finalists(screening.ranked), _FINALS_SHARE * planned_s
        if screening.earlier_winner in some:
            # What --apply writes must be what --diff showed.
            some.sort(key=lambda knobs: knobs != screening.earlier_winner)
        elif 2 * best_s() < finals_s:
            some = finals.retimed(subject, bench, some, args.objective, finals_s)
        for number, knobs in enumerate(some):
            progress.step("Checking the winner at the full sizes, and timing it beside the original", 0.92)
            if confirmed := finals.confirm(subject, bench, knobs, args.objective, confirming_s):
                screening.keep_winner(knobs)
                return outcome(confirmed, number)
            screening.reject(knobs)
    except KeyboardInterrupt:
        return replace(outcome(None), is_cancelled=True)
    return outcome(None, len(some))


def _threads(wanted: int | None, bench: Bench) -> list[int]:
    cores = bench.board.cores
    if wanted not in (None, 1) and not bench.has_threads:
        raise InputError(
            "the board's compiler does not take -fopenmp; install OpenMP there, or pass --threads 1"
        )
    if wanted is not None:
        return [wanted or cores]
    return sorted({1, (cores + 1) // 2, cores}) if bench.has_threads else [1]


def _applied(outcome: Tuned) -> Tuned:
    assert outcome.edit is not None
    path = outcome.path
    try:
        if path.read_bytes() != outcome.source:
            raise InputError(
                "it has changed meanwhile; run this again with --budget 0, which keeps the trials"
            )
        saving.save({path: saving.edited_bytes(outcome.source, [outcome.edit], "it")})
    except (InputError, OSError) as error:
        return replace(outcome, unapplied=f"{path} was not changed: {error}")
    return replace(outcome, is_applied=True)
