"""Everything that the offline page shows: it cannot ask for details, so all are worked out beforehand."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache
from pathlib import Path

from wattlens.batch import core_count
from wattlens.estimate.device import load_device
from wattlens.findings import Findings
from wattlens.report.decisions import Json, file_json
from wattlens.report.html.document import render_html
from wattlens.settings import DEFAULT_DEVICE, Settings, project_settings
from wattlens.survey.details import Detailer

_PARALLEL_FROM_FILES = 8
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
    jobs = [
        (Path(file["path"]), settings.over(project_settings(Path(file["path"]).parent))) for file in wanted
    ]
    pool = ProcessPoolExecutor(core_count()) if len(jobs) >= _PARALLEL_FROM_FILES else None
    answers: dict[str, Json] = {}
    try:
        results = pool.map(_details_of, jobs) if pool else map(_details_of, jobs)
        for done, (file, found) in enumerate(zip(wanted, results, strict=True), 1):
            ids = [one["id"] for one in file["candidates"]]
            if isinstance(found, str) or len(found) != len(ids):
                cause = found if isinstance(found, str) else "The file changed while the report was written."
                found = [{"error": cause}] * len(ids)
            answers.update(zip(ids, found, strict=True))
            progress(done, len(jobs))
    finally:
        if pool:
            pool.shutdown(cancel_futures=True)
    survey = {
        "files": [file for file in files if file["candidates"] or file["problem"] or file["missingHeader"]],
        "loops": sum(file["loops"] for file in files),
        "state": "done",
        "done": len(files),
        "total": len(files),
    }
    return {"survey": survey, "answers": answers}


def _details_of(job: tuple[Path, Settings]) -> list[Json] | str:
    try:
        return [{"details": details} for details in _detailer().of_file(*job)]
    except Exception as error:
        # One file's fault must not cost the report on the others.
        return f"wattlens failed on these details ({type(error).__name__}: {error}); please report it."
