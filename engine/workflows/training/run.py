"""Trains or fine-tunes a model on a cohort, in a way that can be stopped and resumed."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import load, save

from db.files import data_dir, remove_folder, whole_folder, write_whole
from engine.errors import InputError
from engine.evaluation.overlap import Overlap
from engine.imaging.preprocessing.preparation import PREPARATION_VERSION, prepare
from engine.imaging.tumour_types import TumourType, tumour_type_of
from engine.learning.cards import Card, version_of, write_model
from engine.learning.devices import describe_device
from engine.learning.loop import CurvePoint, DivergedError, Trainer, mean_scores
from engine.learning.references import is_tumour_free, marked_regions
from engine.segmenters.loading import (
    build_segmenter,
    changed_settings,
    differences_from_paper,
    encode_weights,
    load_segmenter,
    preset_settings,
)
from engine.segmenters.registry import architecture
from engine.workflows.cases.store import cohort_cases, ensure_fingerprints, load_case
from engine.workflows.models.runnable import Model, find_model
from engine.workflows.progress import Log, Progress, part_of, silent, unlogged
from engine.workflows.training.examples import cached_examples, digest
from engine.workflows.training.splits import split_cohorts
from engine.workflows.training.store import (
    Run,
    TrainingRequest,
    check_request,
    discard_run,
    list_runs,
    sole_worker,
)

_FINE_TUNING_SHARE = 0.25  # of the parent's learning rate and epochs
_TUMOUR_FREE_SHARE = 0.08
_MOST_REPEATS = 4


class Fitting:
    """A segmenter with its trainer, and the cases that it learns from."""

    def __init__(self, request: TrainingRequest, more_changes: Mapping[str, Any] | None = None) -> None:
        self.request, self.parent, self.architecture = request, request.parent(), request.architecture()
        self.settings = changed_settings(
            self.architecture, self._starting_settings(), {**request.changes, **(more_changes or {})}
        )
        for cohort in request.cohorts:
            ensure_fingerprints(cohort_cases(cohort))
        self.training, self.validation = split_cohorts(request.cohorts, request.seed, self.architecture)
        torch.manual_seed(request.seed)
        self.segmenter = build_segmenter(self.architecture, self.settings)
        if self.parent:
            try:
                self.segmenter.network.load_state_dict(
                    load_segmenter(self.parent.folder).network.state_dict()
                )
            except RuntimeError as error:
                raise InputError(
                    f"The changed settings ({', '.join(request.changes)}) give a network of another shape "
                    f"than {request.model}'s. Leave them as they are, or train from scratch."
                ) from error
        self.trainer = Trainer(self.segmenter.network, self.segmenter, self.segmenter.recipe, request.seed)

    def _starting_settings(self) -> dict[str, Any]:
        if self.parent is None:
            return preset_settings(self.architecture, self.request.preset)
        settings = self.parent.card.settings
        if self.parent.card.fine_tuned_from:
            return settings
        gentler = {
            "recipe.learning_rate": settings["recipe"]["learning_rate"] * _FINE_TUNING_SHARE,
            "recipe.epochs": max(round(settings["recipe"]["epochs"] * _FINE_TUNING_SHARE), 1),
        }
        return changed_settings(self.architecture, settings, gentler)

    def identity(self) -> str:
        """Differs between runs that could not share a checkpoint."""
        data = [
            [(row.scan_digest, row.reference_digest) for row in rows]
            for rows in (self.training, self.validation)
        ]
        start = self.parent and self.parent.card.version
        return digest([self.architecture, self.settings, self.request.seed, start, data, PREPARATION_VERSION])

    def epochs(self, progress: Progress) -> Iterator[CurvePoint]:
        """Runs those that are left."""
        rows, examples = [*self.training, *self.validation], []
        for index, row in enumerate(rows):
            progress(0.05 * index / len(rows), f"Preparing {row.name}")
            views = self.segmenter.views if index < len(self.training) else 1
            examples.append(cached_examples(row, self.segmenter, views, self.request.seed))
        training, validation = examples[: len(self.training)], examples[len(self.training) :]
        training = [training[index] for index in self._one_round()]
        total = self.segmenter.recipe.epochs
        for epoch in range(len(self.trainer.curve), total):
            within = part_of(part_of(progress, 0.05, 1.05), epoch, total)
            on_step = _reporting(within, f"Epoch {epoch + 1} of {total}")
            yield self.trainer.run_epoch(training, (views[0] for views in validation), on_step)

    def _one_round(self) -> list[int]:
        """Indices of training cases. A few tumour-free brains are repeated, or they would teach little."""
        every = list(range(len(self.training)))
        free = [index for index in every if is_tumour_free(self.training[index].reference_volumes_ml)]
        if not free:
            return every
        repeats = min(round(_TUMOUR_FREE_SHARE * len(every) / len(free)), _MOST_REPEATS)
        return every + free * max(repeats - 1, 0)

    def finished_model(self) -> tuple[Card, bytes]:
        trainer, request, weights = self.trainer, self.request, encode_weights(self.trainer.best)
        self.segmenter.network.load_state_dict(load(weights))
        self.segmenter.network.eval()
        parent = self.parent.card if self.parent else None
        prints = (row.fingerprint for row in (*self.training, *self.validation))
        card = Card(
            architecture=self.architecture,
            version=version_of(weights, self.settings),
            preset=parent.preset if parent else request.preset,
            settings=self.settings,
            differs_from_paper=differences_from_paper(self.architecture, self.settings),
            readings=list(architecture(self.architecture).family().READINGS),
            seed=request.seed,
            steps=len(trainer.curve) * trainer.recipe.rounds * len(self._one_round()),
            best_epoch=int(trainer.best_point["epoch"]),
            training_seconds=round(sum(point["seconds"] for point in trainer.curve), 1),
            hardware=describe_device(trainer.device),
            validation_dice=self._validation_dice(),
            data_terms=request.data_terms + (f" Before fine-tuning: {parent.data_terms}" if parent else ""),
            training_cases=[row.name for row in self.training],
            validation_cases=[row.name for row in self.validation],
            fine_tuned_from=f"{self.parent.folder.name} {self.parent.card.version}" if self.parent else None,
            inherited_cases=sorted(parent.seen_cases) if parent else [],
            fingerprints=[*(parent.fingerprints if parent else ()), *filter(None, prints)],
            tumour_types=sorted(
                {tumour_type_of(row.tumour_type) for row in self.training} - {TumourType.NOT_STATED}
            ),
        )
        return card, weights

    def _validation_dice(self) -> dict[str, float]:
        scores = []
        for row in self.validation:
            case = load_case(row)
            assert case.reference is not None
            mask = self.segmenter.predict(prepare(case)).mask.on(case.grid)
            regions = [name for name in mask.regions if name in marked_regions(row.reference_volumes_ml)]
            scores.append(
                {name: Overlap.of(case.reference.region(name), mask.region(name)).dice for name in regions}
            )
        return {name: round(mean, 4) for name, mean in mean_scores(scores).items()}


def _reporting(progress: Progress, message: str) -> Callable[[float], None]:
    return lambda share: progress(share, message)


def train_model(request: TrainingRequest, progress: Progress = silent, log: Log = unlogged) -> Model:
    stopped = list_runs("training").get(request.model_name)
    if stopped and len(stopped.done) == stopped.total and (data_dir("models") / stopped.name).exists():
        discard_run(stopped)  # it was killed between saving its model and clearing up
        return find_model(stopped.name)
    check_request("training", request)
    with sole_worker("training", request.model_name):
        fitting = Fitting(request)
        trainer, name = fitting.trainer, request.model_name
        log(f"Training {name} on {len(fitting.training)} cases, validating on {len(fitting.validation)}.")
        run = Run("training", request, trainer.recipe.epochs, [])
        checkpoint = run.folder / f"{fitting.identity()}.safetensors"
        if checkpoint.exists():
            with safe_open(checkpoint, "pt") as file:
                trainer.restore(load(checkpoint.read_bytes()), json.loads(file.metadata()["curve"]))
            log(f"Resuming after epoch {len(trainer.curve)}.")
        elif any(run.folder.glob("*.safetensors")):
            raise InputError(
                f"'{name}' was stopped part-way, with other settings or cases than these. "
                "Choose another name, or discard that run on the Models page."
            )
        run = replace(run, done=trainer.curve)
        run.save()
        try:
            for point in fitting.epochs(progress):
                write_whole(checkpoint, save(trainer.state(), {"curve": json.dumps(trainer.curve)}))
                run.save()
                log(
                    f"Epoch {point['epoch']} of {run.total}: "
                    f"loss {point['loss']:.3f}, validation {point['validation']:.3f}"
                )
        except DivergedError as error:
            remove_folder(run.folder)
            raise InputError(f"The training of {name} diverged. Lower recipe.learning_rate.") from error
        except torch.OutOfMemoryError as error:
            raise InputError(
                f"The GPU has no room to train {name} on even one patient. Free it, or use a smaller patch."
            ) from error
        with whole_folder(data_dir("models") / name) as folder:
            write_model(folder, *fitting.finished_model(), trainer.curve)
        remove_folder(run.folder)
    return find_model(name)
