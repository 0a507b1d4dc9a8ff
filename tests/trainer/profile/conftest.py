import os
from pathlib import Path

import pytest


class UserProject:
    """A user's folder, with a space and an accent in its path."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.folder = root / "app"
        self.folder.mkdir(parents=True)

    def write(self, files):
        for name, text in files.items():
            path = Path(os.path.normpath(self.folder / name))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")

    def state(self):
        """Every file's bytes and time, but for the store."""
        paths = (path for path in self.root.rglob("*") if ".wattlens" not in path.parts)
        return {path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns) for path in paths}


@pytest.fixture
def user_project(tmp_path, monkeypatch, require_tool):
    require_tool("gcc")
    project = UserProject(tmp_path.resolve() / "my café")
    monkeypatch.chdir(project.folder)
    for name in ("CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "LDLIBS", "MAKEFLAGS"):
        monkeypatch.delenv(name, raising=False)
    return project
