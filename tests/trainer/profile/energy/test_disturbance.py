from collections import namedtuple
from types import SimpleNamespace as Holder

import pytest

from wattlens_trainer.profile.energy.disturbance import costly_loops


@pytest.mark.parametrize(("threads", "dropped"), [(1, {"here": 8_000_000}), (16, {})])
def test_entries_are_shared_among_the_busy_threads(threads, dropped):
    region = namedtuple("Region", "place kind")("here", "loop")
    watched = Holder(
        presences=[Holder(is_sampled=True, entries=8_000_000, open_s=Holder(rise=1.0))],
        ending=Holder(wall_s=1.0),
        window=Holder(cpu_s=threads, length_s=1.0),
    )
    assert costly_loops({0: region}, watched, Holder(wall_s=None)) == dropped
