"""Finds the project's other files that may define a function."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from functools import lru_cache
from os.path import commonpath
from pathlib import Path

from wattlens.settings import Settings
from wattlens.source.flags import Flags, compiled_files, flags_for
from wattlens.source.limits import RefusedSourceError, read_source
from wattlens.source.stamps import Stamp, stamp

UNIT_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".c++", ".cu")
_MAX_FILES = 500
_DEFINED_NAME = re.compile(r"\b(\w+)\s*\([^;{}()]*(?:\([^;{}()]*\)[^;{}()]*)*\)[\s\w]{0,80}(?::[^;{}]*)?\{")
_LONGEST_HEAD = 4000
_LAUNCHED_NAME = re.compile(r"\b(\w+)\s*(?:<[^;(){}]{0,200}>\s*)?<<<")
_QUOTED_NAME = re.compile(r'"(\w+)"')


def flags_with(path: Path, settings: Settings) -> Flags:
    flags = flags_for(path)
    include_dirs = (*map(os.path.abspath, settings.include_dirs), *flags.include_dirs)
    if flags.origin is None:
        # Without a build's flags, the customary places are the best guess.
        customary = (
            folder / name
            for folder in list(path.parents)[:2]
            for name in ("include", "inc")
            if folder != folder.parent
        )
        include_dirs += tuple(
            str(folder) for folder in customary if os.path.isdir(folder) and str(folder) != "/usr/include"
        )
    return replace(flags, include_dirs=include_dirs, defines=(*flags.defines, *settings.defines))


def other_files(path: str, flags: Flags) -> list[str]:
    """Those of the compilation database, nearest first; without one, the sources in the same folder."""
    files = compiled_files(flags)
    if not files:
        try:
            names = sorted(os.listdir(os.path.dirname(path)))
        except OSError:
            names = []
        files = [
            os.path.join(os.path.dirname(path), name)
            for name in names
            if name.lower().endswith(UNIT_SUFFIXES)
        ]
    if len(files) > _MAX_FILES:
        files = sorted(files, key=lambda file: -len(commonpath([file, path])))[:_MAX_FILES]
    own = (path, os.path.realpath(path))
    return [file for file in files if file not in own]


def stamps_of(files: list[str]) -> dict[str, Stamp | None]:
    return {file: stamp(file) for file in files}


@lru_cache(maxsize=4 * _MAX_FILES)
def names_defined_in(path: str, version: Stamp | None) -> frozenset[str]:
    """A quick look at the raw text, to spare parsing files that cannot hold a definition."""
    before_braces = _raw_text(path, version).split("{")[:-1]
    heads = (text[-_LONGEST_HEAD:].rpartition(";")[2] + "{" for text in before_braces)
    return frozenset(name for head in heads for name in _DEFINED_NAME.findall(head))


@lru_cache(maxsize=4 * _MAX_FILES)
def names_launched_in(path: str, version: Stamp | None) -> frozenset[str]:
    """As quick a look for the kernels that a file may launch."""
    text = _raw_text(path, version)
    launched = _LAUNCHED_NAME.findall(text) if "<<<" in text else []
    return frozenset(launched + (_QUOTED_NAME.findall(text) if "clCreateKernel" in text else []))


def _raw_text(path: str, version: Stamp | None) -> str:
    try:
        return read_source(Path(path)) if version else ""
    except RefusedSourceError:
        return ""
