"""Where the shipped models and device files are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent

# The wheel carries the folder inside the package; a checkout keeps it at the root.
MODELS_DIR = _PACKAGE / "models" if (_PACKAGE / "models").is_dir() else _PACKAGE.parents[1] / "models"
