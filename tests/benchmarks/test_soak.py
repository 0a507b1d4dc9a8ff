"""A short soak, and that its checks can fail. Memory is left to the full one."""

from pathlib import Path

import pytest


@pytest.fixture
def soak_in(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    from soak import Soak

    return lambda pulls: Soak(tmp_path, seed=1, pulls=pulls)


async def test_a_short_soak_finds_no_fault(soak_in):
    soak = soak_in(pulls=True)
    await soak.run(actions=80, between_comparisons=80)
    assert (soak.errors, soak.stale, soak.differences) == ([], [], [])
    done = ("edit", "close", "requests cancelled in time", "results with a stamp", "documents compared")
    assert all(soak.counts[kind] for kind in done)


async def test_a_server_that_misses_changes_is_caught(soak_in, monkeypatch):
    soak = soak_in(pulls=False)
    tell = soak.editor.tell
    monkeypatch.setattr(
        soak.editor, "tell", lambda method, params: "didChange" in method or tell(method, params)
    )
    await soak.run(actions=12, between_comparisons=12)
    assert soak.stale and soak.differences
