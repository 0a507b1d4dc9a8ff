"""The static CNN: from a loop's text alone, the chance that offloading it gains much energy."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from wattlens.analysis.tokens import VOCABULARY_DIGEST, encode
from wattlens.errors import InputError
from wattlens.estimate.onnx_model import load_session
from wattlens.shipped import MODELS_DIR

MODEL_FILE = "cnn.onnx"
INPUT_NAME = "tokens"
DEVICES_KEY = "devices"
"""Metadata: the device of each output column, with commas between."""
VOCABULARY_KEY = "vocabulary"


def predict_high(source: str, device_id: str, model: Path | None = None) -> float | None:
    """The probability of the class High on that device, or None if the model has no output for it."""
    path = model or MODELS_DIR / MODEL_FILE
    session = load_session(path)
    metadata = session.get_modelmeta().custom_metadata_map
    if metadata.get(VOCABULARY_KEY) != VOCABULARY_DIGEST:
        raise InputError(f"{path}: the model was trained for another tokenizer; run `wattlens train` again")
    devices = metadata.get(DEVICES_KEY, "").split(",")
    if device_id not in devices:
        return None
    (p_high,) = session.run(None, {INPUT_NAME: np.array([encode(source)], dtype=np.int64)})
    return float(p_high[0, devices.index(device_id)])
