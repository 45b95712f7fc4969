"""From files to masks, with no database."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from db.files import write_whole
from engine.errors import InputError
from engine.imaging.case import Case
from engine.imaging.cautions import Caution
from engine.imaging.discovery.found import FoundCase
from engine.imaging.formats.maps import map_files
from engine.imaging.formats.masks import encode_mask
from engine.imaging.loading.reading import read_found
from engine.imaging.naming import titles
from engine.imaging.preprocessing.preparation import PreparedCase, prepare
from engine.imaging.volume import LabelMap, Volume
from engine.reporting.case.comparison import unassessed_note
from engine.segmenters.registry import architecture
from engine.workflows.models.runnable import Model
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
    """Each model's mask in turn. What models have in common is computed once."""
    for model in models:
        if obstacle := model.obstacle(case.name, case.sequences):
            raise InputError(obstacle)
    started = time.perf_counter()
    prepared = prepare(case)
    preparing = time.perf_counter() - started
    for model in models:
        prediction, memory_gb = _prediction(model, prepared, with_memory)
        started = time.perf_counter()
        mask = prediction.mask.on(case.grid)
        seconds = preparing + prepared.seconds_to_build(model.key) + time.perf_counter() - started
        maps = {**prediction.probabilities, **prediction.overlays}
        yield Segmentation(mask, prediction.sequences, seconds, memory_gb if with_memory else None, maps)


def segment_to_file(
    found: FoundCase, model: Model, folder: Path, *, with_maps: bool = False, with_seg: bool = False
) -> tuple[str, tuple[Caution, ...]]:
    """Write `folder/<case>.nii.gz`. Gives a line on the mask, and the warnings about the case's files."""
    case = read_found(found, with_mask=False)
    [result] = segment(case, [model])
    folder.mkdir(parents=True, exist_ok=True)
    write_whole(folder / f"{found.name}.nii.gz", encode_mask(case.output.returned(result.mask)))
    for name, content in map_files(found.name, result.maps, case.output) if with_maps else ():
        write_whole(folder / name, content)
    if with_seg:
        from engine.reporting.case.dicom_seg import encode_seg

        patient = found.details.get("patient", found.name)
        write_whole(folder / f"{found.name}.dcm", encode_seg(case, result.mask, patient, *model.key))
    volumes = ", ".join(f"{region} {ml:.1f} ml" for region, ml in result.mask.volumes_ml().items())
    return f"{volumes}{unassessed_note(result.mask.regions)} (from {titles(result.sequences)})", case.warnings


def _prediction(model: Model, case: PreparedCase, with_memory: bool) -> tuple["Prediction", float]:
    """With the GB that it took, if they are asked for."""
    if model.trained:
        predict = partial(_predict, _segmenter(model.trained.folder, model.version), case)
        return case.shared(model.key, lambda: with_memory_gb(predict) if with_memory else (predict(), 0.0))
    from engine.segmenters.consensus import Vote, fuse

    members = [one for one in model.members if not one.obstacle(case.name, case.sequences)]

    def fused() -> tuple["Prediction", float]:
        results = [(member.cards[0], *_prediction(member, case, with_memory)) for member in members]
        votes = [
            Vote(one, architecture(card.architecture).module, card.validation_dice)
            for card, one, _ in results
        ]
        return fuse(case, votes), max(memory_gb for *_, memory_gb in results)

    for member in members:  # first, so that loading them is not counted as the fusion's time
        _prediction(member, case, with_memory)
    return case.shared(model.key, fused)


def _predict(segmenter: "TrainableSegmenter", case: PreparedCase) -> "Prediction":
    from engine.learning.devices import on_cpu_if_need_be

    return on_cpu_if_need_be(segmenter.network, partial(segmenter.predict, case))


@lru_cache(maxsize=32)
def _segmenter(folder: Path, version: str) -> "TrainableSegmenter":
    # Imported late, so that bad input is refused without the wait for PyTorch.
    from engine.segmenters.loading import load_segmenter

    return load_segmenter(folder)
