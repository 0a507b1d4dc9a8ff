"""Chooses the way to build from what the user gave."""

from __future__ import annotations

import os
import shlex
import shutil
from pathlib import Path

from wattlens.batch import core_count
from wattlens.errors import InputError
from wattlens_trainer.profile.builds.build import Build
from wattlens_trainer.profile.builds.command_build import CommandBuild
from wattlens_trainer.profile.builds.direct_build import DirectBuild
from wattlens_trainer.profile.builds.existing_program import ExistingProgram, find_program
from wattlens_trainer.profile.builds.program_name import is_built_from
from wattlens_trainer.profile.builds.units import Unit, database_units, find_database, source_units
from wattlens_trainer.profile.progress import Progress
from wattlens_trainer.profile.request import Request, UsageError


def choose_build(request: Request, scratch: Path, progress: Progress) -> Build:
    invocation = request.invocation
    if request.build is not None:
        return CommandBuild(
            scratch, invocation, request.build, request.build_folder, request.options, progress
        )
    if len(request.sources) == 1 and request.sources[0].suffix == ".json":
        database = request.sources[0]
        return _from_database(
            database, database_units(database, request.settings), request, scratch, progress
        )
    if request.sources:
        units = source_units(request.sources, invocation.folder, request.settings)
        return DirectBuild(scratch, invocation, units, progress)
    found = find_database(invocation.folder)
    program = find_program(invocation)
    is_runnable = program is not None and os.access(program, os.X_OK)
    if found and not (is_runnable and request.hotspots_only and request.capture is None):
        units = database_units(found, request.settings)
        if program is None or not is_runnable or any(is_built_from(program, unit) for unit in units):
            return _from_database(found, units, request, scratch, progress)
    if program:
        return ExistingProgram(scratch, invocation, program, progress)
    if invocation.words:
        raise UsageError(f"{invocation.words[0]} does not exist; to build it, give its sources or --build")
    raise UsageError(
        "nothing to profile: give sources, --build CMD or a program after --, "
        "or add a [profile] table to wattlens.toml or a compile_commands.json"
    )


def _from_database(
    database: Path, units: list[Unit], request: Request, scratch: Path, progress: Progress
) -> Build:
    """A database has no link step. The build folder that it came from has, if it is still there."""
    if not units:
        raise InputError(f"{database} lists no C or C++ file")
    invocation = request.invocation
    for folder in dict.fromkeys([database.resolve().parent, min(unit.folder for unit in units)]):
        targets = {part[:-4] for unit in units for part in Path(unit.output).parts if part.endswith(".dir")}
        name = os.path.basename(invocation.words[0]) if invocation.words else ""
        if (folder / "CMakeCache.txt").is_file() and shutil.which("cmake"):
            target = ["--target", name] if name in targets else []
            command = ["cmake", "--build", str(folder), *target, "--", f"-j{core_count()}"]
        elif (folder / "build.ninja").is_file() and shutil.which("ninja"):
            command = ["ninja", "-C", str(folder)]
        else:
            continue
        sources = Path(os.path.commonpath([unit.source.resolve().parent for unit in units]))
        home = sources if folder.is_relative_to(sources) else folder
        build = CommandBuild(scratch, invocation, shlex.join(command), home, request.options, progress)
        build.may_omit_program = True
        return build
    return DirectBuild(scratch, invocation, units, progress)
