"""Answers an editor's requests, one line of JSON each. docs/decisions.md describes them."""

from __future__ import annotations

import json
import os
import signal
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from wattlens.batch import analyze_all
from wattlens.errors import InputError
from wattlens.estimate.device import load_device
from wattlens.lsp.config import Config, read_config
from wattlens.report.decisions import Json, file_json
from wattlens.settings import Settings, project_settings
from wattlens.source.size_text import parse_size
from wattlens.survey.files import workspace_files

if TYPE_CHECKING:
    from wattlens.survey.details import Detailer

FORMAT = 1


def answer_all(requests: Iterable[str], send: Callable[[Json], None]) -> None:
    """Each answer ends in a message with the key `done`."""
    for line in filter(str.strip, requests):
        try:
            for message in _answer(line):
                send(message)
        except InputError as error:
            send({"done": True, "error": str(error)})


def _answer(line: str) -> Iterator[Json]:
    try:
        request = json.loads(line)
        if request["format"] != FORMAT:
            raise InputError(f"the request has format {request['format']}, but this wattlens reads {FORMAT}")
        config, _ = read_config(request.get("settings"))
        return {"scan": _scan, "details": _details}[request["ask"]](request, config)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"the request is not understood ({type(error).__name__}: {error})") from error


def _scan(request: Json, config: Config) -> Iterator[Json]:
    folders = {Path(os.path.abspath(one["path"])): one for one in request["folders"]}
    first, skipped = set(request.get("first", ())), set(request.get("skip", ()))
    roots = {
        file: root
        for root, folder in folders.items()
        for file in workspace_files(root, folder.get("exclude", {}), folders)
    }
    # Small files come first, so that one large one holds up nothing.
    files = sorted(roots, key=lambda file: (str(file) not in first, _size(file)))

    def label(file: Path) -> str:
        root = roots[file]
        name = folders[root].get("name", root.name) if len(folders) > 1 else ""
        return str(Path(name, file.relative_to(root)))

    def messages() -> Iterator[Json]:
        yield {"files": [{"path": str(file), "label": label(file)} for file in files]}
        for file in files:
            if str(file) not in skipped:
                yield {"file": _surveyed(file, label(file), roots[file], config)}
        yield {"done": True}

    return messages()


def _size(file: Path) -> int:
    try:
        return file.stat().st_size
    except OSError:
        return 0


def _surveyed(file: Path, label: str, root: Path, config: Config) -> Json:
    try:
        settings = config.settings(root)
        with _time_limit(config, file):
            (found,) = analyze_all([file], settings, use_cache=True).files
        return file_json(found, load_device(_with_project(settings, file).device), label)
    except InputError as error:
        # A mistake in one folder's wattlens.toml says nothing of the others.
        return {"path": str(file), "label": label, "loops": 0, "candidates": [], "problem": str(error)}


def _details(request: Json, config: Config) -> Iterator[Json]:
    path, place = Path(request["path"]), (int(request["line"]), int(request["column"]))
    settings = _with_project(config.settings(Path(request["root"])), path)
    nth, sizes = int(request.get("nth", 0)), {}
    for name, text in request.get("sizes", {}).items():
        try:
            sizes[name] = parse_size(str(text))
        except ValueError as error:
            raise InputError(f"{name}: {error}") from error

    def messages() -> Iterator[Json]:
        with _time_limit(config, path):
            details = _detailer().of_loop(path, settings, place, nth, sizes)
        yield {"done": True, "details": details}

    return messages()


def _with_project(settings: Settings, file: Path) -> Settings:
    return settings.over(project_settings(file.parent))


@cache
def _detailer() -> Detailer:
    # Imported here, so that a scan served from the cache never loads the analysis.
    from wattlens.survey.details import Detailer

    return Detailer()


@contextmanager
def _time_limit(config: Config, file: Path) -> Iterator[None]:
    """Ends the process with SIGPROF, which works even while isl holds the GIL.

    It counts processor time, since a scan gives way to all other processes. A huge file gets it for each
    megabyte: unlike the server, which keeps to the lines on screen, a scan reads all of it.
    """
    signal.setitimer(signal.ITIMER_PROF, config.timeout_ms / 1000 * max(1, _size(file) / 1e6))
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
