"""Thins a log for plotting. Each point is a mean over its stretch of time, so the area stays the same."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from wattlens.measurements import Phase, PowerTrace
from wattlens_trainer.jobs.windows import Window
from wattlens_trainer.sensors.series import Meter, Numbers

_MOST_POINTS = 1000
_SHORTEST_STEP_S = 1e-5


def thinned(
    total: Mapping[str, Meter], others: Mapping[str, Meter], windows: Sequence[Window]
) -> PowerTrace | None:
    joules = {name: meter.joules() for name, meter in {**total, **others}.items()}
    start_s = max(float(joules[name].times_s[0]) for name in total)
    end_s = min(float(joules[name].times_s[-1]) for name in total)
    points = min(_MOST_POINTS, *(len(joules[name].times_s) - 1 for name in total))
    if points < 1 or end_s - start_s < points * _SHORTEST_STEP_S:
        return None
    edges_s = np.linspace(start_s, end_s, points + 1)
    watts = {name: np.diff(series.at(edges_s)) / np.diff(edges_s) for name, series in joules.items()}
    return PowerTrace(
        times_s=_rounded((edges_s[1:] + edges_s[:-1]) / 2 - start_s),
        total_w=_rounded(np.sum([watts[name] for name in total], axis=0)),
        rails_w={name: _rounded(values) for name, values in watts.items()},
        phases=tuple(
            Phase(one.name, round(one.start_s - start_s, 3), round(one.end_s - start_s, 3)) for one in windows
        ),
    )


def _rounded(values: Numbers) -> tuple[float, ...]:
    return tuple(round(value, 3) for value in values.tolist())
