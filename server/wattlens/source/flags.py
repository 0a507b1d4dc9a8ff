"""How the project compiles a file: from compile_commands.json or compile_flags.txt."""

from __future__ import annotations

import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from os.path import commonpath
from pathlib import Path

from wattlens.source.stamps import Stamp, stamp
from wattlens.textfile import read_text

_VALUE_OPTIONS = {
    **dict.fromkeys(("-I", "-isystem", "-iquote", "-idirafter", "--include-path"), "-I"),
    **dict.fromkeys(("-D", "--define-macro"), "-D"),
    **dict.fromkeys(("-U", "--undefine-macro"), "-U"),
    **dict.fromkeys(("-include", "--pre-include"), "-include"),
    **dict.fromkeys(("-Xcompiler", "--compiler-options"), "-Xcompiler"),
    **dict.fromkeys(("--options-file", "-optf"), "@"),
}
_CODE_OPTION = re.compile(
    r"-O(\d|s|z|g|fast)?|-m(?!llvm$|32$|x32$)[\w=.+-]+"
    r"|-f(?!openmp|lto|fat-lto|sanitize|profile|test-cov|plugin|diagnostics|syntax-only|dump|module|deps)[\w=.+-]+"
)
_DATABASES = ("compile_commands.json", "build/compile_commands.json", "compile_flags.txt")


@dataclass(frozen=True)
class Flags:
    include_dirs: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()
    """In order: NAME or NAME=VALUE to define, -NAME to undefine."""
    forced_includes: tuple[str, ...] = ()
    optimisation: str | None = None
    """Such as "-O2"; None when the project's flags are not known."""
    fast_math: bool = False
    openmp: bool | None = None
    origin: str | None = None
    """The file that they were read from."""
    problem: str | None = None
    code_options: tuple[str, ...] = ()
    """Those that change how fast the code is, such as -O3 and -mcpu=native."""


def flags_for(path: Path) -> Flags:
    for folder in path.parents:
        for name in _DATABASES:
            database = os.path.join(folder, name)
            if (found := stamp(database)) is None:
                continue
            try:
                flags = _from_database(database, found, str(path))
            except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
                return Flags(origin=database, problem=f"{database} cannot be used: {error}")
            if flags:
                return flags
    return Flags()


@lru_cache(maxsize=256)
def _from_database(database: str, version: Stamp, path: str) -> Flags | None:
    if database.endswith(".txt"):
        lines = map(str.strip, read_text(Path(database)).splitlines())
        return parse_flags(lines, os.path.dirname(database), database)
    commands = _commands(database, version)
    if not commands:
        return None
    # Headers and new files are not listed; the nearest listed file is the best guess.
    real = os.path.realpath(path)
    listed = real if real in commands else max(commands, key=lambda f: len(commonpath([f, real])))
    folder, command = commands[listed]
    return parse_flags(shlex.split(command) if isinstance(command, str) else command, folder, database)


def compiled_files(flags: Flags) -> list[str]:
    """The files of the compilation database that `flags` came from."""
    version = (
        stamp(flags.origin) if flags.origin and flags.origin.endswith(".json") and not flags.problem else None
    )
    return list(_commands(flags.origin, version)) if flags.origin and version else []


@lru_cache(maxsize=4)
def _commands(database: str, version: Stamp) -> dict[str, tuple[str, str | list[str]]]:
    commands = {}
    for entry in json.loads(read_text(Path(database))):
        folder = os.path.join(os.path.dirname(database), entry.get("directory", ""))
        file = os.path.realpath(os.path.join(folder, entry["file"]))
        commands[file] = folder, entry.get("arguments") or entry["command"]
    return commands


def parse_flags(arguments: Iterable[str], folder: str, origin: str) -> Flags:
    includes, defines, forced, code_options = [], [], [], []
    optimisation, fast_math, openmp = None, False, False
    for option, value in _options(arguments, folder):
        code_options += [option] * bool(_CODE_OPTION.fullmatch(option))
        if option == "-I":
            includes.append(os.path.normpath(os.path.join(folder, value)))
        elif option in ("-D", "-U"):
            defines.append(value if option == "-D" else "-" + value)
        elif option == "-include":
            forced.append(os.path.join(folder, value))
        elif re.fullmatch(r"-O(\d|s|z|g|fast)?", option):
            optimisation = "-O1" if option == "-O" else option
        elif option in ("-ffast-math", "-fassociative-math", "-funsafe-math-optimizations"):
            fast_math = True
        elif re.fullmatch(r"-fopenmp(=.*)?", option):
            openmp = True
    # compile_flags.txt is written for editors and seldom says how the code is optimised.
    is_build = origin.endswith(".json")
    return Flags(
        tuple(includes),
        tuple(defines),
        tuple(forced),
        optimisation or ("-O0" if is_build else None),
        fast_math or optimisation == "-Ofast",
        openmp or (False if is_build else None),
        origin,
        code_options=tuple(code_options),
    )


def _options(arguments: Iterable[str], folder: str, depth: int = 0) -> Iterator[tuple[str, str]]:
    pending = iter(arguments)
    for argument in pending:
        name, equals, attached = argument.partition("=")
        if name in _VALUE_OPTIONS:
            option, value = _VALUE_OPTIONS[name], attached if equals else next(pending, "")
        elif argument[:2] in ("-I", "-D", "-U"):
            option, value = argument[:2], argument[2:].strip()
        elif argument.startswith("-isystem"):
            option, value = "-I", argument.removeprefix("-isystem").strip()
        else:
            option, value = ("@", argument[1:]) if argument.startswith("@") else (argument, "")
        if option == "-Xcompiler":
            yield from _options(re.split("[, ]", value.strip('"')), folder, depth)
        elif option == "@" and depth < 4 and Path(folder, value).is_file():
            yield from _options(shlex.split(read_text(Path(folder, value))), folder, depth + 1)
        else:
            yield option, value
