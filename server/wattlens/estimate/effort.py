"""How much work it is to port a hotspot to CUDA. models/effort.md describes the model."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from wattlens.analysis.metrics import count_code_lines, measure_code
from wattlens.estimate.onnx_model import load_session
from wattlens.findings import Effort
from wattlens.shipped import MODELS_DIR

MODEL_FILE = "effort.onnx"
MODEL_INPUT = "features"
SHORTEST_PORT_KEY = "shortest_port_lines"
"""In the model's metadata: the fewest lines of CUDA in any training pair."""

# Every nest of a function asks for that function's size.
_count_function_lines = lru_cache(maxsize=8)(count_code_lines)


class EffortFeatures(NamedTuple):
    """The model's inputs, in order. All but `function_lines` describe the hotspot."""

    nests: int
    function_lines: int
    hotspot_lines: int
    statements: int
    distinct_operators: int
    total_operators: int
    complexity: int
    volume: float
    length: int
    difficulty: float


def effort_features(nests: Sequence[str], function_text: str) -> EffortFeatures:
    hotspot = measure_code("\n".join(nests))
    return EffortFeatures(
        nests=len(nests),
        function_lines=_count_function_lines(function_text),
        hotspot_lines=hotspot.lines,
        statements=hotspot.statements,
        distinct_operators=hotspot.distinct_operators,
        total_operators=hotspot.total_operators,
        complexity=hotspot.complexity,
        volume=hotspot.volume,
        length=hotspot.length,
        difficulty=hotspot.difficulty,
    )


def predict_effort(nests: Sequence[str], function_text: str) -> Effort:
    """The effort of porting `nests` as one region. All text is as written, macros unexpanded."""
    features = effort_features(nests, function_text)
    session = load_session(MODELS_DIR / MODEL_FILE)
    log_halstead_ratio, log_loc_ratio = session.run(None, {MODEL_INPUT: [list(features)]})[0][0]
    loop_lines = max(features.hotspot_lines, 1)
    # A forest cannot extrapolate, and a one-line loop needs as much host code as a longer one.
    shortest_port = int(session.get_modelmeta().custom_metadata_map[SHORTEST_PORT_KEY])
    port_lines = max(math.exp(log_loc_ratio) * loop_lines, shortest_port)
    return Effort(
        halstead_ratio=math.exp(log_halstead_ratio),
        loc_ratio=port_lines / loop_lines,
        lines=round(port_lines),
    )
