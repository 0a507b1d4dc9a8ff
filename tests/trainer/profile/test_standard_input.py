import os
from pathlib import Path

import pytest

from wattlens_trainer.profile import standard_input
from wattlens_trainer.profile.standard_input import StandardInput


@pytest.fixture
def writer(monkeypatch):
    """The other end of a pipe that is this process's standard input."""
    monkeypatch.setattr(standard_input, "_FIRST_BYTE_S", 0.01)
    monkeypatch.setattr(standard_input, "_PAUSE_S", 0.01)
    own, (read, write) = os.dup(0), os.pipe()
    os.dup2(read, 0)
    with open(write, "wb", buffering=0) as pipe:
        yield pipe
    os.dup2(own, 0)
    os.close(own)
    os.close(read)


@pytest.mark.parametrize("given", [None, Path("-")])
def test_a_pipe_is_saved(given, writer, tmp_path):
    writer.write(b"1 2 3")
    writer.close()
    source = StandardInput(given, tmp_path / "copy")
    assert source.saved().read_bytes() == b"1 2 3" and source.shortfall() is None


def test_a_silent_pipe_is_not_waited_for_but_what_comes_late_is_reported(writer, tmp_path):
    source = StandardInput(None, tmp_path / "copy")
    assert source.saved().read_bytes() == b"" and source.shortfall() is None
    writer.write(b"late")
    assert "too late" in source.shortfall()
