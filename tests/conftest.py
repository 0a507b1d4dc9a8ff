import os
import shutil

import pytest


@pytest.fixture(scope="session")
def require_tool():
    """`require_tool("gcc")` gives the program's path. Without it the test skips; in CI it fails."""

    def find(name: str) -> str:
        path = shutil.which(name)
        if path is None:
            give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
            give_up(f"{name} is not on PATH")
        return path

    return find
