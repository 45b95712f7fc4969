"""Trains a model on a cohort, in a way that can be stopped and resumed."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock, Timeout
from safetensors import safe_open
from safetensors.torch import load, load_file, save

from db import cases
from db.files import room, whole_folder, write_whole
from engine.errors import InputError, unknown_name
from engine.evaluation.overlap import Overlap
from engine.evaluation.splits import split_patients
from engine.imaging.naming import require_sequences
from engine.imaging.preparation import PREPARATION_VERSION, prepare
from engine.imaging.volume import REGIONS
from engine.learning.cards import Card, version_of, write_model
from engine.learning.devices import describe_device
from engine.learning.loop import Example, Trainer
from engine.segmenters.loading import build_segmenter, encode_weights, flattened, preset_settings
from engine.segmenters.protocol import Segmenter, TrainableSegmenter
from engine.segmenters.registry import ARCHITECTURES, architecture
from engine.workflows.library import StoredCase, load_case
from engine.workflows.models import Model, find_model
from engine.workflows.progress import Progress, silent

_UNSAFE_IN_NAME = r"[^\w.-]+|^\.|\.$"


@dataclass(frozen=True)
class TrainingRequest:
    architecture: str
    cohort: str
    name: str | None = None
    preset: str = "compact"
    changes: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0
    data_terms: str = "Not stated."

    @property
    def model_name(self) -> str:
        return self.name or re.sub(_UNSAFE_IN_NAME, "-", f"{self.architecture}-{self.cohort}")


def train_model(
    request: TrainingRequest, progress: Progress = silent, log: Callable[[str], None] = lambda line: None
) -> Model:
    name = request.model_name
    settings = preset_settings(request.architecture, request.preset, request.changes)
    if re.search(_UNSAFE_IN_NAME, name):
        raise InputError(f"A model cannot be named '{name}'. Use letters, digits, '-', '_' and '.'.")
    training, validation = split_cohort(request.cohort, request.seed)
    for row in (*training, *validation):
        require_sequences(
            row.name, row.files, architecture(request.architecture).sequences, request.architecture
        )
    try:
        with FileLock(room("training") / f"{name}.lock", timeout=0):
            if name in ARCHITECTURES or (room("models") / name).exists():
                raise InputError(f"There is already a model named '{name}'. Choose another with --name.")
            log(f"Training {name} on {len(training)} cases, validating on {len(validation)}.")
            _train(request, settings, training, validation, progress, log)
    except Timeout as error:
        raise InputError(f"'{name}' is being trained already. Wait, or choose another --name.") from error
    return find_model(name)


def split_cohort(cohort: str, seed: int) -> tuple[list[StoredCase], list[StoredCase]]:
    """The cases to train and to validate on. Test patients are in neither."""
    rows = sorted(cases.list_all(cohort), key=lambda row: row.name)
    if not rows:
        raise unknown_name("cohort", cohort, sorted({row.cohort for row in cases.list_all()}))
    labelled = [row for row in rows if set(row.reference_volumes_ml) == set(REGIONS) and not row.synthetic]
    splits: dict[str, str] = {}
    for row in rows:
        if row.split and splits.setdefault(row.patient, row.split) != row.split:
            raise InputError(
                f"The patient {row.patient} is in both {row.split} and {splits[row.patient]}. "
                "Give each patient one split in cases.csv, and import it again."
            )
    if not splits:
        splits = split_patients((row.patient for row in labelled), seed)
    elif "val" not in splits.values():
        drawn = split_patients((patient for patient, split in splits.items() if split == "train"), seed)
        splits |= {patient: "val" for patient, split in drawn.items() if split == "val"}
    training, validation = (
        [row for row in labelled if splits.get(row.patient) == split] for split in ("train", "val")
    )
    if not training or not validation:
        raise InputError(
            f"The cohort '{cohort}' has {len(training)} cases to train on and {len(validation)} to validate "
            "on, counting those whose reference mask has all three tissues. It needs at least one of each."
        )
    return training, validation


def _train(
    request: TrainingRequest,
    settings: dict[str, Any],
    training: list[StoredCase],
    validation: list[StoredCase],
    progress: Progress,
    log: Callable[[str], None],
) -> None:
    torch.manual_seed(request.seed)
    segmenter = build_segmenter(request.architecture, settings)
    trainer = Trainer(segmenter.network, segmenter, segmenter.recipe, request.seed)
    data = [[(row.scan_digest, row.reference_digest) for row in rows] for rows in (training, validation)]
    run = _digest([settings, request.seed, data, PREPARATION_VERSION])
    checkpoint = room("training") / f"{request.model_name}-{run}.safetensors"
    if checkpoint.exists():
        with safe_open(checkpoint, "pt") as file:
            curve = json.loads(file.metadata()["curve"])
        trainer.restore(load(checkpoint.read_bytes()), curve)
        log(f"Resuming after epoch {len(curve)}.")

    examples = []
    for index, row in enumerate([*training, *validation]):
        progress(0.1 * index / (len(training) + len(validation)), f"Preparing {row.name}")
        views = segmenter.views if index < len(training) else 1
        examples.append(_cached_examples(row, segmenter, views, request.seed))
    epochs = segmenter.recipe.epochs
    while not trainer.finished:
        progress(0.1 + 0.9 * len(trainer.curve) / epochs, f"Epoch {len(trainer.curve) + 1} of {epochs}")
        point = trainer.run_epoch(
            examples[: len(training)], (views[0] for views in examples[len(training) :])
        )
        write_whole(checkpoint, save(trainer.state(), {"curve": json.dumps(trainer.curve)}))
        log(
            f"Epoch {point['epoch']} of {epochs}: "
            f"loss {point['loss']:.3f}, validation {point['validation']:.3f}"
        )

    weights = encode_weights(trainer.best)
    segmenter.network.load_state_dict(load(weights))
    segmenter.network.eval()
    paper = flattened(preset_settings(request.architecture, "paper"))
    card = Card(
        architecture=request.architecture,
        version=version_of(weights, settings),
        preset=request.preset,
        settings=settings,
        differs_from_paper={
            key: f"{value} (paper: {paper[key]})"
            for key, value in flattened(settings).items()
            if value != paper[key]
        },
        readings=list(architecture(request.architecture).family().READINGS),
        seed=request.seed,
        steps=epochs * len(training),
        best_epoch=int(trainer.best_point["epoch"]),
        training_seconds=round(sum(point["seconds"] for point in trainer.curve), 1),
        hardware=describe_device(trainer.device),
        validation_dice=_mean_dice(segmenter, validation),
        data_terms=request.data_terms,
        training_cases=[row.name for row in training],
        validation_cases=[row.name for row in validation],
    )
    with whole_folder(room("models") / request.model_name) as folder:
        write_model(folder, card, weights, trainer.curve)
    checkpoint.unlink()


class _ExampleFiles(Sequence[Example]):
    """Read when used, so that memory does not grow with the cohort."""

    def __init__(self, paths: list[Path]) -> None:
        self.paths = paths

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: Any) -> Any:
        return load_file(self.paths[index])


def _cached_examples(row: StoredCase, segmenter: TrainableSegmenter, views: int, seed: int) -> _ExampleFiles:
    """The case as it is, then augmented views. They lie in its folder, and are deleted with it."""
    key = _digest([segmenter.example_settings, seed, row.reference_digest, PREPARATION_VERSION])
    paths = [cases.folder_of(row) / f"example-{key}-{view}.safetensors" for view in range(views)]
    prepared = None
    for view, path in enumerate(paths):
        if not path.exists():
            prepared = prepared or prepare(load_case(row))
            rng = np.random.default_rng([seed, view, int(row.scan_digest, 16)]) if view else None
            write_whole(path, save(dict(segmenter.example(prepared, rng))))
    return _ExampleFiles(paths)


def _mean_dice(segmenter: Segmenter, rows: list[StoredCase]) -> dict[str, float]:
    dice = []
    for case in map(load_case, rows):
        mask = segmenter.predict(prepare(case)).mask.on(case.grid)
        if case.reference:
            dice.append([Overlap.of(case.reference.region(name), mask.region(name)).dice for name in REGIONS])
    return dict(zip(REGIONS, np.mean(dice, axis=0).round(4).tolist(), strict=True))


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]
