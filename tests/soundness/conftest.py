import pytest
from soundness.oracle import Oracle


@pytest.fixture(scope="session")
def oracle(require_tool, tmp_path_factory):
    return Oracle(require_tool("g++"), tmp_path_factory.mktemp("oracle"))
