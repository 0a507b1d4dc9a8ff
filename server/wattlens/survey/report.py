"""Everything that the offline page shows: it cannot ask for details, so all are worked out beforehand."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from wattlens.batch import worker_count
from wattlens.errors import InputError
from wattlens.estimate.device import load_device
from wattlens.findings import Findings
from wattlens.report.decisions import Json, file_json
from wattlens.report.html.document import render_html
from wattlens.settings import DEFAULT_DEVICE, Settings, project_settings
from wattlens.survey.details import Detailer
from wattlens.workers import Died, results

_PARALLEL_FROM_FILES = 8
_Job = tuple[Path, Settings]
_detailer = cache(Detailer)


def html_report(
    findings: Findings, settings: Settings, first_path: Path, progress: Callable[[int, int], None]
) -> str:
    """One report is about one device: that of the first path's project."""
    choice = settings.over(project_settings(first_path)).device or DEFAULT_DEVICE
    return render_html(_report(findings, replace(settings, device=choice), progress))


def _report(findings: Findings, settings: Settings, progress: Callable[[int, int], None]) -> Json:
    device = load_device(settings.device)
    files = [file_json(file, device, file.path) for file in findings.files]
    wanted = [file for file in files if file["candidates"]]
    ids = {Path(file["path"]): [one["id"] for one in file["candidates"]] for file in wanted}
    jobs = [(path, settings.over(project_settings(path.parent))) for path in ids]
    answers: dict[str, Json] = {}
    for done, ((path, _), found) in enumerate(_all_details(jobs), 1):
        if isinstance(found, Died):
            found = (
                f"wattlens crashed on these details, or ran out of memory ({found.how}); please report it."
            )
        if isinstance(found, str) or len(found) != len(ids[path]):
            cause = found if isinstance(found, str) else "The file changed while the report was written."
            found = [{"error": cause}] * len(ids[path])
        answers.update(zip(ids[path], found, strict=True))
        progress(done, len(jobs))
    survey = {
        "files": [file for file in files if file["candidates"] or file["problem"] or file["missingHeader"]],
        "loops": sum(file["loops"] for file in files),
        "state": "done",
        "done": len(files),
        "total": len(files),
    }
    return {"survey": survey, "answers": {one: answers[one] for some in ids.values() for one in some}}


def _all_details(jobs: Sequence[_Job]) -> Iterator[tuple[_Job, list[Json] | str | Died]]:
    if len(jobs) < _PARALLEL_FROM_FILES:
        return ((job, _details_of(job)) for job in jobs)
    return results(_details_of, jobs, worker_count())


def _details_of(job: _Job) -> list[Json] | str:
    try:
        return [{"details": details} for details in _detailer().of_file(*job)]
    except InputError as error:
        return str(error)
    except Exception as error:
        # One file's fault must not cost the report on the others.
        return f"wattlens failed on these details ({type(error).__name__}: {error}); please report it."
