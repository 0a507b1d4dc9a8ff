"""The fuzzers run only on demand. This keeps their targets and seeds in step with the code."""

import random
from itertools import islice

import pytest


@pytest.mark.parametrize("name", ["preprocessor", "lowering", "analysis", "ptx", "sensors", "tables"])
def test_a_target_takes_its_seeds_and_their_mutations(
    name, tmp_path, monkeypatch, pytestconfig, require_tool
):
    require_tool("gcc")
    monkeypatch.syspath_prepend(pytestconfig.rootpath / "fuzz")
    from mutation import mutated
    from targets import load

    target, chance = load(name), random.Random(name)
    (seed,) = islice(target.seeds(), 1)
    inputs = {seed, *(mutated(seed, target.WORDS.split(), chance)[: target.MOST_BYTES] for _ in range(10))}
    assert len(inputs) > 5
    for data in inputs:
        target.check(data, tmp_path)
