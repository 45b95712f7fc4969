"""From files to masks, with no database."""

import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from db.files import write_whole
from engine.errors import InputError
from engine.imaging.case import Case
from engine.imaging.discovery import FoundCase
from engine.imaging.maps import map_files
from engine.imaging.masks import encode_mask
from engine.imaging.preparation import PreparedCase, prepare
from engine.imaging.reading import read_case
from engine.imaging.volume import LabelMap, Volume
from engine.segmenters.registry import architecture
from engine.workflows.models import Model

if TYPE_CHECKING:
    from engine.segmenters.protocol import Prediction, Segmenter


@dataclass(frozen=True, eq=False)
class Segmentation:
    mask: LabelMap
    """On the case's own grid."""
    sequences: tuple[str, ...]
    seconds: float
    """From scans in memory to the mask, as if this model had run alone."""
    maps: Mapping[str, Volume]
    """Each region's probability under the region's name, then the overlays."""


def segment(case: Case, models: Sequence[Model]) -> Iterator[Segmentation]:
    """Each model's mask in turn. What models have in common is computed once."""
    for model in models:
        if obstacle := model.obstacle(case.name, case.sequences):
            raise InputError(obstacle)
    started = time.perf_counter()
    prepared = prepare(case)
    preparing = time.perf_counter() - started
    for model in models:
        prediction = _prediction(model, prepared)
        started = time.perf_counter()
        mask = prediction.mask.on(case.grid)
        seconds = preparing + prepared.seconds_to_build(model.key) + time.perf_counter() - started
        yield Segmentation(
            mask, prediction.sequences, seconds, {**prediction.probabilities, **prediction.overlays}
        )


def segment_to_file(
    found: FoundCase, model: Model, folder: Path, *, with_maps: bool = False
) -> tuple[Segmentation, tuple[str, ...]]:
    """Write `folder/<case>.nii.gz`. Also returns the warnings about the case's files."""
    with tempfile.TemporaryDirectory() as scratch:
        case = read_case(found.name, found.on_disk(Path(scratch), with_reference=False))
    [result] = segment(case, [model])
    folder.mkdir(parents=True, exist_ok=True)
    write_whole(folder / f"{found.name}.nii.gz", encode_mask(result.mask))
    for name, content in map_files(found.name, result.maps, case.grid) if with_maps else ():
        write_whole(folder / name, content)
    return result, case.warnings


def _prediction(model: Model, case: PreparedCase) -> "Prediction":
    if model.trained:
        segmenter = _segmenter(model.trained.folder, model.version)
        return case.shared(model.key, lambda: segmenter.predict(case))
    from engine.segmenters.consensus import Vote, fuse

    members = [(one, one.cards[0]) for one in model.members if not one.obstacle(case.name, case.sequences)]

    def votes() -> list[Vote]:
        return [
            Vote(_prediction(member, case), architecture(card.architecture).module, card.validation_dice)
            for member, card in members
        ]

    votes()  # so that loading the members is not counted as the fusion's time
    return case.shared(model.key, lambda: fuse(case, votes()))


@lru_cache(maxsize=32)
def _segmenter(folder: Path, version: str) -> "Segmenter":
    # Imported late, so that bad input is refused without the wait for PyTorch.
    from engine.segmenters.loading import load_segmenter

    return load_segmenter(folder)
