"""From a case to its masks, with no database."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from engine.errors import InputError
from engine.imaging.case import Case
from engine.imaging.preprocessing.preparation import PreparedCase, prepare
from engine.imaging.volume import LabelMap, Volume
from engine.segmenters.registry import architecture
from engine.workflows.models.runnable import Model, find_model
from engine.workflows.segmentation.memory import with_memory_gb

if TYPE_CHECKING:
    from engine.segmenters.protocol import Prediction, TrainableSegmenter


@dataclass(frozen=True, eq=False)
class Segmentation:
    mask: LabelMap
    """On the case's own grid."""
    sequences: tuple[str, ...]
    seconds: float
    """From scans in memory to the mask, as if this model had run alone."""
    memory_gb: float | None
    maps: Mapping[str, Volume]
    """Each region's probability under the region's name, then the overlays."""


def segment(case: Case, models: Sequence[Model], *, with_memory: bool = False) -> Iterator[Segmentation]:
    """Each model's mask in turn."""
    segmenting = CaseSegmenter(case, with_memory=with_memory)
    for model in models:
        segmenting.require_can_run(model)
    for model in models:
        yield segmenting.segment(model)


class CaseSegmenter:
    """Runs models on one case. What they have in common is computed once, and no model runs twice."""

    def __init__(self, case: Case, *, with_memory: bool = False) -> None:
        self.case = case
        self._with_memory = with_memory
        self._preparation_seconds = 0.0

    def require_can_run(self, model: Model) -> None:
        if obstacle := model.obstacle(self.case.name, self.case.sequences):
            raise InputError(obstacle)

    def mask_of(self, model_name: str) -> LabelMap:
        return self.segment(find_model(model_name)).mask

    def segment(self, model: Model) -> Segmentation:
        self.require_can_run(model)
        prediction, memory_gb = self._prediction(model)
        started = time.perf_counter()
        mask = prediction.mask.on(self.case.grid)
        regridding_seconds = time.perf_counter() - started
        seconds = self._preparation_seconds + self._prepared.seconds_to_build(model.key) + regridding_seconds
        return Segmentation(
            mask=mask,
            sequences=prediction.sequences,
            seconds=seconds,
            memory_gb=memory_gb if self._with_memory else None,
            maps={**prediction.probabilities, **prediction.overlays},
        )

    @cached_property
    def _prepared(self) -> PreparedCase:
        started = time.perf_counter()
        prepared = prepare(self.case)
        self._preparation_seconds = time.perf_counter() - started
        return prepared

    def _prediction(self, model: Model) -> tuple["Prediction", float]:
        """With the GB that it took, if they are asked for."""
        prepared = self._prepared
        if model.trained:
            segmenter = _loaded(model.trained.folder, model.version)
            return prepared.shared(model.key, partial(self._predict, segmenter))
        members = [
            member for member in model.members if not member.obstacle(self.case.name, self.case.sequences)
        ]
        # The members run first, so that loading them is not counted as the fusion's time.
        for member in members:
            self._prediction(member)
        return prepared.shared(model.key, partial(self._fuse, members))

    def _predict(self, segmenter: "TrainableSegmenter") -> tuple["Prediction", float]:
        from engine.learning.devices import on_cpu_if_need_be

        predict = partial(on_cpu_if_need_be, segmenter.network, partial(segmenter.predict, self._prepared))
        if self._with_memory:
            return with_memory_gb(predict)
        return predict(), 0.0

    def _fuse(self, members: Sequence[Model]) -> tuple["Prediction", float]:
        from engine.segmenters.consensus import Vote, fuse

        votes = []
        most_memory_gb = 0.0
        for member in members:
            prediction, memory_gb = self._prediction(member)
            [card] = member.cards
            votes.append(Vote(prediction, architecture(card.architecture).module, card.validation_dice))
            most_memory_gb = max(most_memory_gb, memory_gb)
        return fuse(self._prepared, votes), most_memory_gb


@lru_cache(maxsize=32)
def _loaded(folder: Path, version: str) -> "TrainableSegmenter":
    # Imported late, so that bad input is refused without the wait for PyTorch.
    from engine.segmenters.loading import load_segmenter

    return load_segmenter(folder)
