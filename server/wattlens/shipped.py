"""Where the shipped models, device files and manual are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent

# The wheel carries the folders inside the package; a checkout keeps them at the root.
_ROOT = _PACKAGE if (_PACKAGE / "models").is_dir() else _PACKAGE.parents[1]
MODELS_DIR = _ROOT / "models"
DOCS_DIR = _ROOT / "docs"
