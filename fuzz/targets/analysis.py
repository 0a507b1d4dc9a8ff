"""All that follows the lowering, but for the learned models: verdicts, plans, estimates and their JSON."""

from __future__ import annotations

from pathlib import Path

from targets.lowering import MOST_BYTES, WORDS, seeds, without_includes
from targets.snippets import language_and_text
from wattlens.advice.kernels import finding  # noqa: F401  (imported late, it would not be instrumented)
from wattlens.advisor import Advisor
from wattlens.findings import Findings
from wattlens.report.json_report import render_json
from wattlens.settings import DEFAULT_DEVICE, Settings

__all__ = ["MOST_BYTES", "WORDS", "check", "seeds"]


def check(data: bytes, scratch: Path) -> None:
    language, text = language_and_text(data)
    found = Advisor(use_models=False).analyze(
        scratch / "main.c", Settings(), without_includes(text), language
    )
    render_json(Findings(DEFAULT_DEVICE, (found,)))
