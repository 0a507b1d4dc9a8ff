"""The one way in: sources and settings in, findings out. It only ever reads."""

from __future__ import annotations

import os
from functools import partial
from pathlib import Path

from wattlens.advice import doubles
from wattlens.advice.document import Document
from wattlens.advice.figures import Figures
from wattlens.advice.given_sizes import StatedSizes
from wattlens.advice.kernels.libraries import library_calls
from wattlens.advice.loop_pragmas import LoopPragmas
from wattlens.advice.loops import LoopFinder
from wattlens.advice.measured_loops import MeasuredLoops
from wattlens.advice.observations import Observations
from wattlens.advice.silencing import with_silences
from wattlens.advice.tuned_loops import with_tunings
from wattlens.estimate.device import load_device
from wattlens.estimate.models import give_up, models_for
from wattlens.estimate.onnx_model import UnusableModelError
from wattlens.findings import FileFindings, Kernel, Location, Loop, Note
from wattlens.settings import Settings
from wattlens.source import project
from wattlens.source.annotations import read_annotations
from wattlens.source.languages import Language, language_of
from wattlens.source.limits import RefusedSourceError, allow_deep_recursion, read_source
from wattlens.source.outline import Entry, has_word
from wattlens.source.resolver import Resolver
from wattlens.source.stamps import Stamp, stamp
from wattlens.source.unit import Reader, Unit
from wattlens.store.database import UnusableStoreError
from wattlens.store.kernel_times import TimedKernels
from wattlens.store.location import models_store
from wattlens.textfile import normalise

_MAX_DOCUMENTS = 16
_MAX_OTHER_UNITS = 64
_MAX_LAUNCHING_FILES = 8


class Advisor:
    """Keeps what it has worked out by function, so that an edit redoes only what it touched."""

    def __init__(self, use_models: bool = True) -> None:
        self._use_models = use_models
        self._reader = Reader()
        self._documents: dict[str, Document] = {}
        self._other_units: dict[tuple[object, ...], Unit] = {}
        self.consulted: dict[str, Stamp | None] = {}
        """Every path that the last analysis read or looked for, as it found it."""
        self.last_unit: Unit | None = None
        """The unit that the last analysis used, able to look in other files. None if it was refused."""
        self.last_figures: dict[tuple[Location, str], Figures] = {}
        """What the last analysis priced, by each loop's header and source."""
        allow_deep_recursion()

    def unit(self, path: Path, settings: Settings, text: str, language: Language | None = None) -> Unit:
        """The parsed file. Whatever has not changed since the last call is reused. Raises RefusedSourceError."""
        text = normalise(text)
        flags = project.flags_with(Path(os.path.abspath(path)), settings)
        return self._reader.read(str(path), text, language or language_of(path, text), flags)

    def analyze(
        self,
        path: Path,
        settings: Settings,
        text: str | None = None,
        language: Language | None = None,
        lines: tuple[int, int] | None = None,
        find_doubles: bool = True,
    ) -> FileFindings:
        """`text` stands in for the file's contents. With `lines`, only the functions on those lines are analysed.

        Raises InputError for a bad device.
        """
        device = load_device(settings.device)
        absolute = os.path.abspath(path)
        self.consulted = {absolute: stamp(absolute)}
        self.last_unit = None
        try:
            text = read_source(path) if text is None else text
            unit = self.last_unit = self.unit(path, settings, text, language)
        except RefusedSourceError as refusal:
            self.consulted.update(refusal.stamps)
            return FileFindings(str(path), (refusal.note,), dependencies=self._dependencies(absolute))
        annotations = read_annotations(unit.expanded)
        document = self._document(absolute, (unit.language, unit.flags, annotations.pure_functions), unit)
        document.pure_functions = annotations.pure_functions
        if unit.language != "opencl":
            unit.find_elsewhere = partial(self._find_elsewhere, absolute, unit, settings, document)
        stated = StatedSizes(unit, annotations, settings.sizes)
        observations = Observations(unit, self.other_units)
        measured = MeasuredLoops(unit)
        pragmas = LoopPragmas(unit, self.other_units)
        store = models_store(absolute)
        while True:
            models = models_for(device, store) if self._use_models else None
            finder = LoopFinder(
                unit, document, stated, observations, measured, pragmas, device, settings.call_rate, models
            )
            try:
                loops = with_tunings(
                    _loops(finder, observations, lines), annotations.tunings, unit.expanded.map
                )
                break
            except UnusableModelError as error:
                if not give_up(error):
                    raise
        loops, astray = with_silences(loops, annotations.ignores, unit.expanded.map)
        self.last_figures = finder.figures
        widened = _doubles(unit, loops) if find_doubles else ()
        kernels: tuple[Kernel, ...] = ()
        timed = TimedKernels(absolute)
        if unit.language in ("cuda", "opencl"):
            # Most files hold no kernel, and should not wait for its model to load.
            from wattlens.advice.kernels.finding import KernelFinder

            launching = partial(self._launching, absolute, unit, settings, document)
            kernels = tuple(KernelFinder(unit, document, stated, launching, timed, device).kernels(lines))
        for stamps in (
            timed.consulted,
            observations.consulted,
            measured.consulted,
            unit.expanded.stamps,
            document.elsewhere,
            finder.ports.consulted,
            models.consulted if models else {},
        ):
            self.consulted.update(stamps)
        problems = (*unit.problems(), *annotations.problems, *observations.problems, *measured.problems)
        # Of a part of the file, it is not known which comments lack a loop.
        problems += tuple(astray) if lines is None else ()
        problems += tuple(Note("store", problem) for problem in timed.problems)
        problems += tuple(Note("model", warning) for warning in (models.warnings if models else ()))
        return FileFindings(
            str(path), problems, loops, self._dependencies(absolute), kernels, library_calls(unit), widened
        )

    def _dependencies(self, path: str) -> tuple[str, ...]:
        return tuple(sorted(file for file, version in self.consulted.items() if version and file != path))

    def document(self, path: Path) -> Document:
        """What the last analysis of this path kept. Raises KeyError if there was none."""
        return self._documents[os.path.abspath(path)]

    def other_units(self) -> list[Unit]:
        """The files that were read for the functions that they define, the latest last."""
        return list(self._other_units.values())

    def _document(self, path: str, conditions: tuple[object, ...], unit: Unit) -> Document:
        document = self._documents.pop(path, None)
        if document is None or document.conditions != conditions or _is_outdated(document, path, unit):
            document = Document(conditions, unit.expanded.path)
        self._documents[path] = document
        if len(self._documents) > _MAX_DOCUMENTS:
            self._forget(self._documents.pop(next(iter(self._documents))).name)
        document.update(unit)
        return document

    def _find_elsewhere(
        self, path: str, unit: Unit, settings: Settings, document: Document, name: str
    ) -> list[tuple[Resolver, Entry]]:
        """Definitions that other files of the project export."""
        found = []
        for file in _other_files(path, unit, document):
            if name in project.names_defined_in(file, document.elsewhere[file]) and (
                other := self._other_unit(file, settings)
            ):
                document.elsewhere.update(other.expanded.stamps)
                other.find_elsewhere = partial(self._find_elsewhere, path, unit, settings, document)
                found += [
                    (other.resolver, definition.entry)
                    for definition in other.definitions
                    if definition.entry.name == name
                    and not has_word(definition.entry.node, "static")
                    and not definition.is_unclosed
                ]
        return found

    def _launching(
        self, path: str, unit: Unit, settings: Settings, document: Document, name: str
    ) -> list[Unit]:
        """The project's other files that may launch a kernel."""
        files = _other_files(path, unit, document)
        files = [file for file in files if name in project.names_launched_in(file, document.elsewhere[file])]
        found = [
            other for file in files[:_MAX_LAUNCHING_FILES] if (other := self._other_unit(file, settings))
        ]
        for other in found:
            document.elsewhere.update(other.expanded.stamps)
        return found

    def _other_unit(self, path: str, settings: Settings) -> Unit | None:
        flags = project.flags_with(Path(path), settings)
        key = (path, stamp(path), flags)
        unit = self._other_units.pop(key, None)
        if unit is None or project.stamps_of(list(unit.expanded.stamps)) != unit.expanded.stamps:
            try:
                unit = self.unit(Path(path), settings, read_source(Path(path)))
            except RefusedSourceError:
                return None
        self._other_units[key] = unit
        if len(self._other_units) > _MAX_OTHER_UNITS:
            self._forget(self._other_units.pop(next(iter(self._other_units))).expanded.path)
        return unit

    def _forget(self, name: str) -> None:
        """The reader keeps the trees of every file that it has read, until it is told not to."""
        if os.path.abspath(name) not in self._documents:
            self._reader.forget(name)


def _loops(finder: LoopFinder, observations: Observations, lines: tuple[int, int] | None) -> tuple[Loop, ...]:
    try:
        return tuple(finder.loops(lines))
    except UnusableStoreError as error:
        observations.give_up(error)
        return tuple(finder.loops(lines))


def _doubles(unit: Unit, loops: tuple[Loop, ...]) -> tuple[Note, ...]:
    try:
        return tuple(doubles.notes(unit, loops))
    except RecursionError:
        return ()


def _other_files(path: str, unit: Unit, document: Document) -> list[str]:
    if document.other_files is None:
        document.elsewhere = project.stamps_of(project.other_files(path, unit.flags))
        document.other_files = list(document.elsewhere)
    return document.other_files


def _is_outdated(document: Document, path: str, unit: Unit) -> bool:
    if document.other_files is None:
        return False
    has_new_files = project.other_files(path, unit.flags) != document.other_files
    return has_new_files or project.stamps_of(list(document.elsewhere)) != document.elsewhere
