"""Writes the CNN's card with each model, so that its figures and its verdict cannot go stale."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from wattlens.analysis.tokens import SEQUENCE_LENGTH
from wattlens.settings import DEFAULT_DEVICE
from wattlens_trainer.training import network
from wattlens_trainer.training.agreement import Agreement

CARD_FILE = "cnn.md"
_TEMPLATE = Path(__file__).with_name("cnn_card.md")


@dataclass(frozen=True)
class CnnRun:
    seed: int
    generated_nests: int
    distinct_nests: int
    families: int
    folds: int
    held_out_families: dict[str, Agreement]
    """By device id."""


def write_card(run: CnnRun, path: Path) -> None:
    scores = run.held_out_families
    default_first = sorted(scores, key=lambda device_id: device_id != DEFAULT_DEVICE)
    text = _TEMPLATE.read_text(encoding="utf-8").format(
        run=run,
        network=network,
        length=SEQUENCE_LENGTH,
        verdict=f"{_verdict(scores)} {_balanced_verdict(scores)}",
        rows="\n".join(_row(device_id, scores[device_id]) for device_id in default_first),
    )
    path.write_text(text, encoding="utf-8")


def _verdict(scores: dict[str, Agreement]) -> str:
    behind = [device_id for device_id, agreement in scores.items() if not agreement.beats_majority]
    if not behind:
        return "In plain agreement, the CNN beats the majority baseline on every device."
    if len(behind) == len(scores):
        return "In plain agreement, the CNN does not beat the majority baseline on any device."
    return (
        f"In plain agreement, the CNN beats the majority baseline on {len(scores) - len(behind)} of "
        f"{len(scores)} devices. It does not beat it on {', '.join(f'`{name}`' for name in behind)}."
    )


def _balanced_verdict(scores: dict[str, Agreement]) -> str:
    ahead = sum(agreement.beats_majority_balanced for agreement in scores.values())
    return f"In balanced agreement, it beats the baseline on {ahead} of {len(scores)} devices."


def _row(device_id: str, scores: Agreement) -> str:
    shares = (
        scores.high_share,
        scores.agreement,
        scores.majority_agreement,
        scores.balanced_agreement,
        scores.majority_balanced_agreement,
        scores.high_found,
    )
    name = f"`{device_id}`" + (" (default)" if device_id == DEFAULT_DEVICE else "")
    return f"| {name} | " + " | ".join("–" if share is None else f"{share:.1%}" for share in shares) + " |"
