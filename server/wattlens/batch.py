"""Analyses files and folders: on several cores, and with a cache on disk."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from wattlens.advice.disk_cache import DiskCache
from wattlens.errors import InputError
from wattlens.estimate.device import load_device
from wattlens.findings import FileFindings, Findings, Note
from wattlens.processor_time import raising_after
from wattlens.settings import DEFAULT_DEVICE, Settings, project_settings
from wattlens.source.languages import LANGUAGE_OF_SUFFIX, may_hold_sources
from wattlens.source.stamps import Stamp, stamp

if TYPE_CHECKING:
    from wattlens.advisor import Advisor

# Below this many bytes, starting workers costs more than it saves.
_PARALLEL_FROM_BYTES = 60_000
# Each takes up to about 200 MB, and all together should stay under 1 GB.
_MOST_WORKERS = 4
# Far more than any real file takes. It ends the work on code that is within the limits and yet too hard.
_LEAST_S, _BYTES_FOR_EACH_S = 120.0, 10_000

_Job = tuple[Path, Settings]
_Result = tuple[FileFindings, dict[str, Stamp | None] | None]


class _OutOfTime(BaseException):
    """No Exception, so that no handler inside the analysis takes it for a fault of its own."""


def analyze(
    paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    *,
    device: str | None = None,
    sizes: Mapping[str, int] | None = None,
    include_dirs: Sequence[str] = (),
    defines: Sequence[str] = (),
) -> Findings:
    """Analyses files and folders in this process, as `wattlens analyze --no-cache` does.

    `device` is a shipped device's id or a device file's path. Raises `InputError` for a bad device or a bad
    wattlens.toml. A source file that cannot be read gets a problem.
    """
    listed = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    settings = Settings(device, dict(sizes or {}), tuple(map(str, include_dirs)), tuple(defines))
    return analyze_all([Path(path) for path in listed], settings)


def analyze_all(
    paths: Sequence[Path],
    settings: Settings,
    use_cache: bool = False,
    workers: int = 0,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Findings:
    """Without `workers`, all is done in this process."""
    files = list(dict.fromkeys(file for path in paths for file in source_files(path)))
    by_folder = {
        folder: settings.over(project_settings(folder)) for folder in {file.parent for file in files}
    }
    # One report is about one device: that of the first path's project.
    choice = settings.over(project_settings(paths[0] if paths else Path())).device or DEFAULT_DEVICE
    device = load_device(choice)
    jobs = [(file, Settings(choice).over(by_folder[file.parent])) for file in files]
    disk = DiskCache(device) if use_cache else None
    found = {job[0]: cached for job in jobs if disk and (cached := disk.load(*job))}
    pending = [job for job in jobs if job[0] not in found]
    for job, (findings, consulted) in _run(pending, workers):
        found[job[0]] = findings
        if disk and consulted is not None:
            disk.store(*job, findings, consulted)
        progress(len(found), len(files))
    return Findings(device.id, tuple(found[file] for file in files))


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def worker_count() -> int:
    return min(core_count(), _MOST_WORKERS)


def source_files(path: Path) -> Iterator[Path]:
    """With the folders that cannot be listed, so that each gets a problem."""
    if not os.path.isdir(path):
        yield path
        return
    faults: list[OSError] = []
    for folder, folders, names in os.walk(path, onerror=faults.append):
        folders[:] = sorted(filter(may_hold_sources, folders))
        yield from (
            Path(folder, name) for name in sorted(names) if Path(name).suffix.lower() in LANGUAGE_OF_SUFFIX
        )
    yield from (Path(fault.filename) for fault in faults)


def _size(job: _Job) -> int:
    return version[1] if (version := stamp(str(job[0]))) else 0


def _run(jobs: list[_Job], workers: int) -> Iterator[tuple[_Job, _Result]]:
    if not workers or len(jobs) < 2 or sum(map(_size, jobs)) < _PARALLEL_FROM_BYTES:
        yield from ((job, _analyze_one(job)) for job in jobs)
        return
    from wattlens.workers import Died, results

    for job, result in results(
        _analyze_one, sorted(jobs, key=_size, reverse=True), min(workers, _MOST_WORKERS)
    ):
        yield job, (crashed(job[0], result.how), None) if isinstance(result, Died) else result


def crashed(file: Path, how: str) -> FileFindings:
    """For a file whose worker died."""
    message = f"wattlens crashed on this file, or ran out of memory ({how}); please report it"
    return FileFindings(str(file), (Note("internal-error", message),))


@cache
def _advisor() -> Advisor:
    # Imported here, so that a run served from the cache never loads the analysis.
    from wattlens.advisor import Advisor

    return Advisor()


def _analyze_one(job: _Job) -> _Result:
    advisor = _advisor()
    limit_s = _LEAST_S + _size(job) / _BYTES_FOR_EACH_S
    try:
        with raising_after(limit_s, _OutOfTime()):
            return advisor.analyze(*job), advisor.consulted
    except _OutOfTime:
        # It was stopped anywhere, so what it keeps may be half made.
        _advisor.cache_clear()
        return _failure(job, Note("analysis-timeout", f"wattlens gave up on this file after {limit_s:.0f} s"))
    except InputError:
        raise
    except Exception as error:
        # One file's fault must not cost the results of the others.
        message = f"wattlens failed on this file ({type(error).__name__}: {error}); please report it"
        return _failure(job, Note("internal-error", message))


def _failure(job: _Job, note: Note) -> _Result:
    return FileFindings(str(job[0]), (note,)), None
