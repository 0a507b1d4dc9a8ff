"""Opens the SQLite file. It may come from someone else's workspace, so nothing in it is trusted."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from wattlens.errors import InputError
from wattlens.store.location import PROFILES_FILE

FORMAT = 1
"""Raised only when an older wattlens would misread the file. A new table needs no new format."""

_APPLICATION_ID = int.from_bytes(b"watt", "big")
_WAIT_S = 10
_TABLES = {
    "runs": "id INTEGER PRIMARY KEY AUTOINCREMENT, program TEXT NOT NULL, is_partial INTEGER NOT NULL, "
    "summary TEXT NOT NULL",
    "texts": "digest TEXT PRIMARY KEY, deflated BLOB NOT NULL",
    # A header that only declares has no results.
    "run_files": "run INTEGER NOT NULL, path BLOB NOT NULL, digest TEXT NOT NULL, results BLOB, "
    "PRIMARY KEY (run, path)",
}


class UnusableStoreError(InputError):
    """The message says what is wrong with the store, and what to do."""


def damaged(path: Path, cause: object) -> UnusableStoreError:
    return UnusableStoreError(f"{path} is damaged ({cause}); delete it, and profile again")


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection | None]:
    """One consistent view. None if nothing was ever stored. Raises UnusableStoreError."""
    with _connected(path, "ro") as database:
        database.execute("BEGIN")
        yield database if _has_tables(database, path) else None


@contextmanager
def writing(folder: Path) -> Iterator[sqlite3.Connection]:
    """One transaction. Raises UnusableStoreError, and then the file is as it was."""
    path = folder / PROFILES_FILE
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError), (folder / ".gitignore").open("x", encoding="utf-8") as file:
            file.write("*\n")
    except OSError as error:
        raise UnusableStoreError(f"{folder} cannot be written: {error.strerror}") from error
    if path.is_symlink() or (path.exists() and not path.is_file()):
        raise UnusableStoreError(f"{path} is not an ordinary file; remove it")
    with _connected(path, "rwc") as database:
        if not path.stat().st_size:
            # So that the file shrinks when old runs go. Only a new file can take this.
            database.execute("PRAGMA auto_vacuum = FULL")
        database.execute("BEGIN IMMEDIATE")
        if not _has_tables(database, path):
            database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            database.execute(f"PRAGMA user_version = {FORMAT}")
            for name, columns in _TABLES.items():
                database.execute(f"CREATE TABLE {name} ({columns})")
        elif (state := database.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise damaged(path, " ".join(state.split()))
        yield database
        database.execute("COMMIT")


def undo_interrupted_save(path: Path) -> None:
    """A save that was killed leaves a journal, which only a connection that may write can roll back."""
    if _has_journal(path) and path.is_file() and not path.is_symlink():
        with _connected(path, "rw") as database:
            database.execute("PRAGMA user_version")


def _has_journal(path: Path) -> bool:
    return os.path.isfile(f"{path}-journal")


@contextmanager
def _connected(path: Path, mode: str) -> Iterator[sqlite3.Connection]:
    try:
        uri = f"{path.absolute().as_uri()}?mode={mode}"
        with closing(sqlite3.connect(uri, _WAIT_S, isolation_level=None, uri=True)) as database:
            database.execute("PRAGMA trusted_schema = OFF")
            yield database
    except sqlite3.OperationalError as error:
        if mode == "ro" and "readonly" in str(error) and _has_journal(path):
            raise UnusableStoreError(
                f"a save to {path} was interrupted; the next `wattlens profile` repairs it"
            ) from error
        verb = "read" if mode == "ro" else "written"
        raise UnusableStoreError(f"{path} cannot be {verb}: {error}") from error
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise damaged(path, error) from error


def _has_tables(database: sqlite3.Connection, path: Path) -> bool:
    """False for a new file."""
    application = database.execute("PRAGMA application_id").fetchone()[0]
    version = database.execute("PRAGMA user_version").fetchone()[0]
    schema = database.execute("SELECT type, name, sql FROM sqlite_master").fetchall()
    if not (schema or application or version):
        return False
    if application != _APPLICATION_ID:
        raise damaged(path, "it is not a store of wattlens")
    if version > FORMAT:
        raise UnusableStoreError(
            f"{path}: format {version} is newer than this wattlens reads ({FORMAT}); upgrade it"
        )
    # A view or a trigger in a table's place could run without end.
    expected = {("table", name, f"CREATE TABLE {name} ({columns})") for name, columns in _TABLES.items()}
    if not expected <= set(schema) or any(kind == "trigger" for kind, _, _ in schema):
        raise damaged(path, "its tables are not as expected")
    return True
