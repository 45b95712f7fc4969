"""A segmenter with its trainer, and the cases that it learns from."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch
from safetensors.torch import load

from engine.errors import InputError
from engine.evaluation.overlap import Overlap
from engine.imaging.preprocessing.preparation import PREPARATION_VERSION, prepare
from engine.imaging.tumour_types import TumourType
from engine.learning.cards import Card, version_of
from engine.learning.devices import describe_device
from engine.learning.loop import CurvePoint, Trainer, mean_scores
from engine.learning.references import is_tumour_free, marked_regions
from engine.segmenters.loading import (
    build_segmenter,
    changed_settings,
    differences_from_paper,
    encode_weights,
    family_of,
    load_segmenter,
    preset_settings,
)
from engine.workflows.cases.store import StoredCase, cohort_cases, details_of, ensure_fingerprints, load_case
from engine.workflows.models.runnable import ModelFolder
from engine.workflows.models.seen import SeenPatients
from engine.workflows.progress import Progress, part_of
from engine.workflows.training.examples import ExampleFiles, cached_examples, digest
from engine.workflows.training.store import TrainingRequest

_FINE_TUNING_SHARE = 0.25  # of the parent's learning rate and epochs
_TUMOUR_FREE_SHARE = 0.08  # of the steps
_MOST_REPEATS = 4
_PREPARING_SHARE = 0.05  # of the progress bar


class Fitting:
    def __init__(self, request: TrainingRequest, more_changes: Mapping[str, Any] | None = None) -> None:
        self.request = request
        self.parent = request.parent()
        self.architecture = request.architecture()
        changes = {**request.changes, **(more_changes or {})}
        self.settings = changed_settings(self.architecture, self._starting_settings(), changes)

        for cohort in request.cohorts:
            ensure_fingerprints(cohort_cases(cohort))
        self.training, self.validation = request.split()

        torch.manual_seed(request.seed)
        self.segmenter = build_segmenter(self.architecture, self.settings)
        if self.parent:
            self._start_from(self.parent)
        self.trainer = Trainer(self.segmenter.network, self.segmenter, self.segmenter.recipe, request.seed)

    def _starting_settings(self) -> dict[str, Any]:
        if self.parent is None:
            return preset_settings(self.architecture, self.request.preset)
        settings = self.parent.card.settings
        # A user's fine-tuned model has the gentler recipe already.
        if self.parent.card.fine_tuned_from and not self.parent.is_shipped:
            return settings
        gentler = {
            "recipe.learning_rate": settings["recipe"]["learning_rate"] * _FINE_TUNING_SHARE,
            "recipe.epochs": max(round(settings["recipe"]["epochs"] * _FINE_TUNING_SHARE), 1),
        }
        return changed_settings(self.architecture, settings, gentler)

    def _start_from(self, parent: ModelFolder) -> None:
        weights = load_segmenter(parent.folder).network.state_dict()
        try:
            self.segmenter.network.load_state_dict(weights)
        except RuntimeError as error:
            raise InputError(
                f"The changed settings ({', '.join(self.request.changes)}) give a network of another shape "
                f"than {self.request.model}'s. Leave them as they are, or train from scratch."
            ) from error

    def identity(self) -> str:
        """A digest that differs between runs that could not share a checkpoint."""
        data = [
            [(row.scan_digest, row.reference_digest) for row in rows]
            for rows in (self.training, self.validation)
        ]
        start = self.parent.card.version if self.parent else None
        return digest([self.architecture, self.settings, self.request.seed, start, data, PREPARATION_VERSION])

    def epochs(self, progress: Progress) -> Iterator[CurvePoint]:
        """Runs the epochs that are left, and yields each one's point of the curve."""
        examples = self._examples(progress)
        training = [examples[row] for row in self._one_round()]
        total = self.segmenter.recipe.epochs
        learning = part_of(progress, _PREPARING_SHARE, 1 + _PREPARING_SHARE)
        for epoch in range(len(self.trainer.curve), total):
            on_step = _reporting(part_of(learning, epoch, total), f"Epoch {epoch + 1} of {total}")
            validation = (examples[row][0] for row in self.validation)
            yield self.trainer.run_epoch(training, validation, on_step)

    def _examples(self, progress: Progress) -> dict[StoredCase, ExampleFiles]:
        view_counts = dict.fromkeys(self.training, self.segmenter.views) | dict.fromkeys(self.validation, 1)
        examples = {}
        for index, (row, views) in enumerate(view_counts.items()):
            progress(_PREPARING_SHARE * index / len(view_counts), f"Preparing {row.name}")
            examples[row] = cached_examples(row, self.segmenter, views, self.request.seed)
        return examples

    def _one_round(self) -> list[StoredCase]:
        """The training cases. A few tumour-free brains are repeated, or they would teach little."""
        tumour_free = [row for row in self.training if is_tumour_free(row.reference_volumes_ml)]
        if not tumour_free:
            return self.training
        repeats = min(round(_TUMOUR_FREE_SHARE * len(self.training) / len(tumour_free)), _MOST_REPEATS)
        return self.training + tumour_free * max(repeats - 1, 0)

    def patients(self) -> SeenPatients:
        return SeenPatients.of((row.name, row.fingerprint) for row in (*self.training, *self.validation))

    def finished_model(self) -> tuple[Card, bytes]:
        """The card and the weights."""
        trainer = self.trainer
        weights = encode_weights(trainer.best)
        # Validation is of the weights as they are saved, in half precision.
        self.segmenter.network.load_state_dict(load(weights))
        self.segmenter.network.eval()
        dice = mean_scores([self._dice_on(row) for row in self.validation])

        preset = self.request.preset
        data_terms = self.request.data_terms
        fine_tuned_from = None
        ancestors = []
        if self.parent:
            preset = self.parent.card.preset
            data_terms += f" Before fine-tuning: {self.parent.card.data_terms}"
            fine_tuned_from = f"{self.parent.folder.name} {self.parent.card.version}"
            ancestors = self.parent.card.lineage

        card = Card(
            architecture=self.architecture,
            version=version_of(weights, self.settings),
            preset=preset,
            settings=self.settings,
            differs_from_paper=differences_from_paper(self.architecture, self.settings),
            readings=list(family_of(self.architecture).READINGS),
            seed=self.request.seed,
            steps=len(trainer.curve) * trainer.recipe.rounds * len(self._one_round()),
            best_epoch=int(trainer.best_point["epoch"]),
            training_seconds=round(sum(point["seconds"] for point in trainer.curve), 1),
            hardware=describe_device(trainer.device),
            validation_dice={region: round(mean, 4) for region, mean in dice.items()},
            data_terms=data_terms,
            training_count=len(self.training),
            validation_count=len(self.validation),
            fine_tuned_from=fine_tuned_from,
            ancestors=ancestors,
            tumour_types=self._tumour_types(),
        )
        return card, weights

    def _tumour_types(self) -> list[str]:
        with_tumour = [row for row in self.training if not is_tumour_free(row.reference_volumes_ml)]
        return sorted({details_of(row).tumour_type for row in with_tumour} - {TumourType.NOT_STATED})

    def _dice_on(self, row: StoredCase) -> dict[str, float]:
        case = load_case(row)
        if case.reference is None:
            return {}
        mask = self.segmenter.predict(prepare(case)).mask.on(case.grid)
        marked = marked_regions(row.reference_volumes_ml)
        return {
            region: Overlap.of(case.reference.region(region), mask.region(region)).dice
            for region in mask.regions
            if region in marked
        }


def _reporting(progress: Progress, message: str) -> Callable[[float], None]:
    return lambda share: progress(share, message)
