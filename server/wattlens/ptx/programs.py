"""A program's files to its counted kernels, each beside what the analysis of its source found."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from wattlens.batch import analyze_all
from wattlens.errors import InputError
from wattlens.findings import FileFindings, Kernel
from wattlens.ptx.compiling import compile_to_ptx
from wattlens.ptx.counting import Counts, count_kernel
from wattlens.ptx.names import source_name
from wattlens.ptx.syntax import Function, Place, parse
from wattlens.ptx.time_limit import time_limited
from wattlens.settings import Settings, project_settings
from wattlens.source.languages import LANGUAGE_OF_SUFFIX, may_hold_sources
from wattlens.source.project import flags_with
from wattlens.textfile import read_text

_COMPILED = (".cu", ".cl", ".ocl")
_ARGUMENT = re.compile(r"(?:(.+)\.)?param_(\d{1,4})")


@dataclass(frozen=True)
class Wishes:
    settings: Settings
    capability: str
    compiler: str | None = None
    trips: Mapping[Place, float] = field(default_factory=dict)
    """By real path."""


@dataclass(frozen=True)
class CountedKernel:
    name: str
    symbol: str
    path: str
    line: int
    ptx_file: str | None
    """None if it was compiled here."""
    compiler: str | None
    counts: Counts
    source: Kernel | None
    arguments: tuple[str, ...]
    """The names of `--set` that gave its arguments."""
    instances: int = 1
    """Of its template. They share the source's launches."""


@dataclass
class Program:
    kernels: list[CountedKernel] = field(default_factory=list)
    library_calls: list[str] = field(default_factory=list)
    """Once for each call."""
    not_compiled: list[str] = field(default_factory=list)
    """Kernels of the source that gave no PTX, such as templates that nothing instantiates."""
    problems: list[str] = field(default_factory=list)
    """Why a file is left out."""


class _Module(NamedTuple):
    path: Path
    text: str
    functions: Mapping[str, Function]
    compiler: str | None


def read_program(paths: Sequence[Path], wishes: Wishes, say: Callable[[str], None]) -> Program:
    """Runs a compiler on each CUDA or OpenCL file. Raises InputError for a path that is of no use."""
    files = list({os.path.realpath(file): file for path in paths for file in _files(path)}.values())
    sources = [file for file in files if file.suffix.lower() != ".ptx"]
    modules, faults = [], {}
    for file in files:
        try:
            if file.suffix.lower() == ".ptx" or file.suffix.lower() in _COMPILED:
                modules.append(_module(file, wishes, say))
        except InputError as error:
            faults[os.path.realpath(file)] = str(error)
    compiled = [one for module in modules if module.compiler for one in module.functions.values()]
    # Kernels in headers need an analysis too. A file that another includes need not compile by itself.
    homes = {os.path.realpath(one.place.path) for one in compiled if one.is_kernel and one.place}
    headers = map(Path, sorted(homes.difference(map(os.path.realpath, sources))))
    found = analyze_all([*sources, *filter(Path.is_file, headers)], wishes.settings).files if sources else ()
    program = Program(
        library_calls=[note.message for file in found for note in file.library_calls],
        problems=[fault for path, fault in faults.items() if path not in homes],
    )
    kernels: dict[tuple[str, str], CountedKernel] = {}
    for module in modules:
        try:
            with time_limited(module.text, str(module.path)):
                kernels |= {
                    (os.path.realpath(one.path), one.symbol): one for one in _counted(module, found, wishes)
                }
        except InputError as error:
            program.problems.append(str(error))
    instances = Counter(id(one.source) for one in kernels.values())
    program.kernels = [
        replace(one, instances=instances[id(one.source)]) if one.source else one for one in kernels.values()
    ]
    program.not_compiled = [one.name for file in found for one in file.kernels if id(one) not in instances]
    return program


def _files(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        if not path.is_file():
            raise InputError(
                f"{path}: {'it is not an ordinary file' if path.exists() else 'there is no such file'}"
            )
        if path.suffix.lower() not in (".ptx", *LANGUAGE_OF_SUFFIX):
            raise InputError(
                f"{path}: expected a .ptx, .cu or .cl file; `cuobjdump -ptx` gets a binary's PTX"
            )
        yield path
        return
    for folder, folders, names in os.walk(path):
        folders[:] = sorted(filter(may_hold_sources, folders))
        files = [file for name in sorted(names) if (file := Path(folder, name)).is_file()]
        stems = {file.stem for file in files if file.suffix.lower() in _COMPILED}
        for file in files:
            # PTX beside its source would count twice.
            if file.suffix.lower() in LANGUAGE_OF_SUFFIX or (
                file.suffix.lower() == ".ptx" and file.stem not in stems
            ):
                yield file


def _module(path: Path, wishes: Wishes, say: Callable[[str], None]) -> _Module:
    if path.suffix.lower() == ".ptx":
        try:
            text, compiler = read_text(path), None
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}") from error
    else:
        say(f"compiling {path}")
        flags = flags_with(path.absolute(), wishes.settings.over(project_settings(path)))
        text, compiler = compile_to_ptx(path, flags, wishes.capability, wishes.compiler)
    where = f"the PTX of {path}" if compiler else str(path)
    with time_limited(text, where):
        return _Module(path, text, parse(text, where), compiler)


def _counted(module: _Module, found: Sequence[FileFindings], wishes: Wishes) -> Iterator[CountedKernel]:
    functions, own_path = module.functions, os.path.realpath(module.path)
    spelled = {
        one.place.path for function in functions.values() for one in function.instructions if one.place
    }
    real = {path: os.path.realpath(path) for path in spelled if "\0" not in path}
    stated = {
        Place(path, place.line): count
        for place, count in wishes.trips.items()
        for path, real_path in {**real, **({} if module.compiler else {"": own_path})}.items()
        if real_path == place.path
    }
    for function in (one for one in functions.values() if one.is_kernel):
        name, place = source_name(function.name), function.place
        if not (module.compiler and place):
            place = Place(str(module.path), 1 if module.compiler else function.ptx_line)
        path, source = _source_of(place, found) if module.compiler else (place.path, None)
        trips = source.work.trips if source and source.work else {}
        known = {**{Place(place.path, line): count for line, count in trips.items()}, **stated}
        given = {
            wish: int(argument[2])
            for wish in sorted(wishes.settings.sizes, key=len)
            if (argument := _ARGUMENT.fullmatch(wish))
            and argument[1] in (None, function.name, name.rpartition("::")[2])
            and int(argument[2]) < len(function.parameters)
        }
        arguments = {at: wishes.settings.sizes[wish] for wish, at in given.items()}
        yield CountedKernel(
            name=name,
            symbol=function.name,
            path=path,
            line=source.line if source else place.line,
            ptx_file=None if module.compiler else path,
            compiler=module.compiler,
            counts=count_kernel(function, functions, known, arguments),
            source=source,
            arguments=tuple(given),
        )


def _source_of(place: Place, found: Sequence[FileFindings]) -> tuple[str, Kernel | None]:
    """With its file's name as the user gave it."""
    path = os.path.realpath(place.path)
    for file in (one for one in found if os.path.realpath(one.path) == path):
        # A compiler may give the line of the name, or of a qualifier above it.
        return file.path, next(
            (one for one in file.kernels if one.line - 2 <= place.line <= one.end_line), None
        )
    return place.path, None
