"""Whatever one file does, the others get their findings."""

import multiprocessing
import os
import signal
from pathlib import Path

import pytest

from wattlens import batch, workers
from wattlens.advisor import Advisor
from wattlens.errors import InputError
from wattlens.settings import Settings

SAFE = "void f(float *a, int n) { for (int i = 0; i < n; i++) a[i] = 0; }\n"


def outcomes(folder, **options):
    files = batch.analyze_all([folder], Settings(), **options).files
    return {
        Path(file.path).name: [note.code for note in file.problems] + [loop.verdict for loop in file.loops]
        for file in files
    }


def obey(order):
    if order == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    if order == "object":
        raise InputError("no such device")
    return os.getpid()


@pytest.fixture
def forking(monkeypatch):
    """Only a forked worker has this module, and the patches of a test."""
    monkeypatch.setattr(multiprocessing, "Process", multiprocessing.get_context("fork").Process)


def test_what_is_no_ordinary_file_gets_a_note(tmp_path):
    (tmp_path / "a.c").write_text(SAFE)
    os.mkfifo(tmp_path / "pipe.c")
    links = {"device.c": os.devnull, "dangling.c": "gone", "loop.c": "loop.c", "around": ".", "b.c": "a.c"}
    for name, target in links.items():
        (tmp_path / name).symlink_to(target)
    assert outcomes(tmp_path) == {
        **{name: ["parallel"] for name in ("a.c", "b.c")},
        **{name: ["unreadable"] for name in ("pipe.c", "device.c", "dangling.c", "loop.c")},
    }


def test_a_folder_that_cannot_be_listed_gets_a_note(tmp_path, monkeypatch):
    """The refusal is made here, since root may list any folder."""
    (tmp_path / "shut").mkdir()
    scandir = os.scandir

    def refusing(path):
        if Path(path).name == "shut":
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    assert outcomes(tmp_path) == {"shut": ["unreadable"]}


def test_a_worker_that_dies_costs_only_its_file(tmp_path, monkeypatch, forking):
    for name in "abcdef":
        (tmp_path / f"{name}.c").write_text(SAFE + "// padding\n" * 2000)
    analyze = Advisor.analyze

    def dying(advisor, path, settings):
        (tmp_path / f"{obey('die' if path.name == 'e.c' else '')}.pid").touch()
        return analyze(advisor, path, settings)

    monkeypatch.setattr(Advisor, "analyze", dying)
    monkeypatch.setattr(workers, "_RETIRES_AT_BYTES", 1 << 40)
    found = outcomes(tmp_path, workers=64)
    assert found == {**{f"{name}.c": ["parallel"] for name in "abcdf"}, "e.c": ["internal-error"]}
    # The first four, and perhaps one in place of the dead one.
    assert len(list(tmp_path.glob("*.pid"))) in (4, 5)
    assert not multiprocessing.active_children()
    assert outcomes(tmp_path, workers=1) == found


def test_a_worker_goes_on_until_it_has_grown(monkeypatch, forking):
    assert len({pid for _, pid in workers.results(obey, range(5), 1)}) == 1
    sizes = iter(range(1, 99))
    monkeypatch.setattr(workers, "_peak_bytes", lambda: 10 ** (8 + next(sizes)))
    assert len({pid for _, pid in workers.results(obey, range(5), 1)}) == 5


def test_a_mistake_of_the_users_ends_all_workers(forking):
    assert dict(workers.results(obey, ["die"], 2))["die"].how.startswith("killed")
    with pytest.raises(InputError, match="no such device"):
        list(workers.results(obey, ["object", 1, 2, 3], 3))
    assert not multiprocessing.active_children()


def test_a_file_that_takes_too_long_is_given_up(tmp_path, monkeypatch):
    (tmp_path / "a.c").write_text(SAFE)
    with monkeypatch.context() as patch:
        patch.setattr(batch, "_LEAST_S", 0.01)
        patch.setattr(Advisor, "analyze", lambda *_: [None for _ in iter(int, 1) if False])
        assert outcomes(tmp_path) == {"a.c": ["analysis-timeout"]}
    assert outcomes(tmp_path) == {"a.c": ["parallel"]}
