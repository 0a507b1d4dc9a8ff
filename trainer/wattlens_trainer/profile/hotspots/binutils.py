"""Runs readelf, addr2line, objdump and c++filt."""

from __future__ import annotations

import shutil
from pathlib import Path

from wattlens.errors import InputError
from wattlens_trainer.profile.processes import run_tool


def require_binutils() -> None:
    for tool in ("readelf", "addr2line", "objdump", "c++filt"):
        if not shutil.which(tool):
            raise InputError(f"Finding hotspots needs {tool}; install binutils")


def binutil(*command: str) -> str:
    """What it prints, in English. A file that it cannot read gives text that matches nothing."""
    return run_tool(command, Path("/"), {"LC_ALL": "C", "DEBUGINFOD_URLS": ""})[1]
