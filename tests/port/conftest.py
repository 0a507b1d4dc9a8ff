import pytest

from wattlens.port.check import running
from wattlens.port.check.harness import RUNTIME_SOURCES

_OBJECTS = {}


@pytest.fixture(autouse=True)
def spare_repeated_compiles(monkeypatch):
    """Each check would compile the same driver again, and PoCL each kernel again for each size of group."""
    run_step = running._run_step

    def reusing(command, folder, is_port):
        key, made = tuple(command), folder / command[-1].replace(".c", ".o")
        if key in _OBJECTS:
            made.write_bytes(_OBJECTS[key])
            return
        run_step(command, folder, is_port)
        if command[-1] in RUNTIME_SOURCES:
            _OBJECTS[key] = made.read_bytes()

    monkeypatch.setattr(running, "_run_step", reusing)
    monkeypatch.setenv("POCL_WORK_GROUP_SPECIALIZATION", "0")
