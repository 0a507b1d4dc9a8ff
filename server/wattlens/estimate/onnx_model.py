"""Opens the shipped ONNX models."""

from __future__ import annotations

import os
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from wattlens.errors import InputError

if TYPE_CHECKING:
    import onnxruntime

MODEL_FORMAT = 1
"""The newest `format` in a model's metadata that this version can read. Trainers write it."""


def load_session(path: Path) -> onnxruntime.InferenceSession:
    """A session for the model at `path`, shared between calls until the file changes."""
    try:
        status = path.stat()
    except OSError as error:
        raise InputError(f"{path}: cannot read the model: {error.strerror}") from error
    return _open_session(path.absolute(), status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=16)
def _open_session(path: Path, _mtime_ns: int, _size: int) -> onnxruntime.InferenceSession:
    # Newer versions report their use to their maker unless this is set.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    # The import takes 0.2 s, which commands that need no model should not pay.
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # Left to choose, onnxruntime pins threads to cores, which fails on Jetsons and in containers.
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    try:
        session = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no narrower base class
        raise InputError(f"{path}: not a usable ONNX model: {error}") from error
    _check_format(path, session.get_modelmeta().custom_metadata_map.get("format", ""))
    return session


def _check_format(path: Path, stated: str) -> None:
    if not stated.isdecimal():
        raise InputError(f"{path}: not a wattlens model: its metadata gives no format number")
    if int(stated) > MODEL_FORMAT:
        raise InputError(
            f"{path}: the model has format {stated}, but this wattlens reads up to {MODEL_FORMAT}; "
            "upgrade wattlens or train the model again"
        )
