"""Trains the static CNN: generates nests, labels them, scores on held-out families, and fits on all."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path

import numpy as np
import onnx

from wattlens.estimate.cnn import MODEL_FILE
from wattlens.estimate.device import shipped_devices
from wattlens_trainer.datasets.labels import label_nests
from wattlens_trainer.datasets.nests import Nest, generate_nests
from wattlens_trainer.training.agreement import family_folds, held_out_majority, score
from wattlens_trainer.training.cnn_card import CARD_FILE, CnnRun, write_card
from wattlens_trainer.training.network import fit, predict, to_onnx

FOLDS = 3
_NESTS_PER_REPORT = 250


def train_cnn(out_dir: Path, seed: int, nests: int, progress: Callable[[str], None]) -> dict[str, object]:
    """Writes cnn.onnx and its card into `out_dir`, and returns the figures of the card."""
    device_ids = [device.id for device in shipped_devices()]
    examples = list(label_nests(_generate(nests, seed, progress), device_ids))
    families = [example.family for example in examples]
    tokens = np.array([example.tokens for example in examples], dtype=np.int64)
    labels = np.array([example.high for example in examples])

    folds = family_folds(families, FOLDS, seed)
    predicted = np.empty_like(labels)
    for number, held_out in enumerate(folds, start=1):
        progress(f"scoring on held-out families, fold {number} of {FOLDS}")
        network = fit(tokens[~held_out], labels[~held_out], seed)
        predicted[held_out] = predict(network, tokens[held_out]) > 0.5
    majority = held_out_majority(labels, folds)

    progress("fitting on all families")
    model = to_onnx(fit(tokens, labels, seed), device_ids)
    run = CnnRun(
        seed=seed,
        generated_nests=nests,
        distinct_nests=len(examples),
        families=len(set(families)),
        folds=FOLDS,
        held_out_families={
            device_id: score(labels[:, column], predicted[:, column], majority[:, column])
            for column, device_id in enumerate(device_ids)
        },
    )
    out_dir.mkdir(parents=True, exist_ok=True)
    onnx.save(model, out_dir / MODEL_FILE)
    write_card(run, out_dir / CARD_FILE)
    return asdict(run)


def _generate(count: int, seed: int, progress: Callable[[str], None]) -> Iterator[Nest]:
    for index, nest in enumerate(generate_nests(count, seed)):
        if index % _NESTS_PER_REPORT == 0:
            progress(f"labelling nests with the cost model, {index} of {count}")
        yield nest
