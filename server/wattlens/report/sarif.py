"""Findings as SARIF 2.1.0, with what GitHub's code scanning requires. docs/sarif.md describes it."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from wattlens.findings import FileFindings, Findings, Location
from wattlens.report import diagnostics
from wattlens.report.device_label import DeviceLabel
from wattlens.report.fingerprints import Fingerprints
from wattlens.report.sarif_rules import rules
from wattlens.textfile import read_text

_Json = dict[str, Any]

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_ROOT_ID = "SRCROOT"
_MOST_RELATED = 20
# What is wrong with the store or a model is no fault of each file, and is said once.
_ABOUT_THE_RUN = ("store", "model")


def source_root(first_path: Path) -> Path:
    """Its repository; else the current folder, if that holds it; else its own folder."""
    path, here = Path(os.path.realpath(first_path)), Path.cwd()
    folders = [path] * path.is_dir() + list(path.parents)
    repositories = [folder for folder in folders if os.path.exists(folder / ".git")]
    # A submodule's files are named from the repository in which the command runs.
    around_here = [folder for folder in repositories if here.is_relative_to(folder)]
    return next(iter(around_here or repositories), here if here in folders else folders[0])


def render_sarif(findings: Findings, device: DeviceLabel, root: Path) -> str:
    sources = _Sources(root)
    # A link and its target are one file to the reader of the report.
    files = {os.path.realpath(file.path): file for file in reversed(findings.files)}.values()
    results = [result for file in reversed(files) for result in _results(file, device, sources)]
    notices = {note: None for file in files for note in file.problems if note.code in _ABOUT_THE_RUN}
    invocation = {
        "executionSuccessful": True,
        "toolExecutionNotifications": [
            {"level": "warning", "message": {"text": _literal(f"{note.message} [{note.code}]")}}
            for note in notices
        ],
    }
    run = {
        "tool": {"driver": {"name": "wattlens", "version": version("wattlens"), "rules": rules()}},
        "invocations": [invocation],
        "originalUriBaseIds": {_ROOT_ID: {"uri": f"{root.as_uri().removesuffix('/')}/"}},
        "columnKind": "utf16CodeUnits",
        "properties": {"device": device.id, "powerMode": device.power_mode},
        "results": results,
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _results(file: FileFindings, device: DeviceLabel, sources: _Sources) -> Iterator[_Json]:
    top = Location(file.path, 1, 1, 1, 1)
    fingerprints = Fingerprints(sources.text)
    for found in diagnostics.of_file(file, device):
        if found.code in _ABOUT_THE_RUN:
            continue
        place = sources.location((found.place and found.marked(sources.line(found.place))) or top)
        if found.owner:
            place["logicalLocations"] = [{"name": found.owner, "kind": "function"}]
        related = list(enumerate(list(dict.fromkeys(found.related))[:_MOST_RELATED], 1))
        # GitHub shows only the related locations that the message links to.
        links = "; ".join(
            f"[{_link_text(_where(location, file) if label in found.message else label)}]({number})"
            for number, (location, label) in related
        )
        fingerprint = fingerprints.take(found)
        yield {
            "ruleId": found.code,
            "level": "warning" if found.severity == "warning" else "note",
            "message": {"text": _literal(found.message) + (f" ({links})" if links else "")},
            "locations": [place],
            "relatedLocations": [
                {"id": number, **sources.location(location), "message": {"text": _literal(label)}}
                for number, (location, label) in related
            ],
            "partialFingerprints": {"subject/v1": fingerprint, "primaryLocationLineHash": fingerprint},
            "suppressions": list(_suppressions(found, sources)),
            "properties": {"severity": found.severity},
        }


def _where(place: Location, file: FileFindings) -> str:
    return f"line {place.line}" if place.path == file.path else f"{os.path.basename(place.path)}:{place.line}"


def _suppressions(found: diagnostics.Diagnostic, sources: _Sources) -> Iterator[_Json]:
    if silence := found.silenced:
        reason = {"justification": silence.reason} if silence.reason else {}
        yield {"kind": "inSource", "location": sources.location(silence.comment), **reason}


def _literal(text: str) -> str:
    """In a message, `{0}` would be a placeholder and `f[i](1)` a link. Outside a link, brackets have no escape."""
    return re.sub("[{}]", r"\g<0>\g<0>", text).replace("](", "]\u200b(")


def _link_text(text: str) -> str:
    return re.sub(r"[\\\[\]]", r"\\\g<0>", _literal(text))


class _Sources:
    """The files' texts, and places in them as SARIF counts."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._lines = lru_cache(maxsize=16)(_lines_of)

    def line(self, place: Location) -> str:
        return self._line(place.path, place.line)

    def text(self, place: Location) -> str:
        lines = self._lines(place.path)[place.line - 1 : place.end_line]
        if lines:
            lines[-1] = lines[-1][: place.end_column - 1]
        return "\n".join(lines)[place.column - 1 :]

    def location(self, place: Location) -> _Json:
        region = {
            "startLine": place.line,
            "startColumn": self._column(place.path, place.line, place.column),
            "endLine": place.end_line,
            "endColumn": self._column(place.path, place.end_line, place.end_column),
        }
        return {"physicalLocation": {"artifactLocation": self._artifact(place.path), "region": region}}

    def _artifact(self, name: str) -> _Json:
        # GitHub shows no result in a symbolic link.
        path = Path(os.path.realpath(name))
        if not path.is_relative_to(self._root):
            return {"uri": path.as_uri()}
        return {"uri": quote(os.fsencode(path.relative_to(self._root))), "uriBaseId": _ROOT_ID}

    def _line(self, path: str, number: int) -> str:
        return "".join(self._lines(path)[number - 1 : number])

    def _column(self, path: str, line: int, column: int) -> int:
        before = self._line(path, line)[: column - 1] if column > 1 else ""
        return column + sum(character > "\uffff" for character in before)


def _lines_of(path: str) -> list[str]:
    try:
        return read_text(Path(path)).split("\n") if os.path.isfile(path) else []
    except OSError:
        return []
