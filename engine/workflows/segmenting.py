"""From files to masks, with no database."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from db.files import write_whole
from engine.imaging.case import Case
from engine.imaging.discovery import FoundCase
from engine.imaging.masks import encode_mask
from engine.imaging.preparation import prepare
from engine.imaging.reading import read_case
from engine.imaging.volume import LabelMap
from engine.workflows.models import Model, require_runnable

if TYPE_CHECKING:
    from engine.segmenters.protocol import Segmenter


@dataclass(frozen=True, eq=False)
class Segmentation:
    mask: LabelMap
    """On the case's own grid."""
    sequences: tuple[str, ...]
    seconds: float
    """From scans in memory to the mask, as if this model had run alone."""


def segment(case: Case, models: Sequence[Model]) -> Iterator[Segmentation]:
    """Each model's mask in turn. What models have in common is computed once."""
    require_runnable(case, models)
    started = time.perf_counter()
    prepared = prepare(case)
    preparing = time.perf_counter() - started
    for model in models:
        segmenter = _segmenter(model.folder, model.card.version)
        started = time.perf_counter() + prepared.seconds_saved()
        prediction = segmenter.predict(prepared)
        mask = prediction.mask.on(case.grid)
        seconds = time.perf_counter() + prepared.seconds_saved() - started + preparing
        yield Segmentation(mask, prediction.sequences, seconds)


def segment_to_file(found: FoundCase, model: Model, folder: Path) -> tuple[Segmentation, tuple[str, ...]]:
    """Write `folder/<case>.nii.gz`. Also returns the warnings about the case's files."""
    with tempfile.TemporaryDirectory() as scratch:
        case = read_case(found.name, found.on_disk(Path(scratch), with_reference=False))
    [result] = segment(case, [model])
    folder.mkdir(parents=True, exist_ok=True)
    write_whole(folder / f"{found.name}.nii.gz", encode_mask(result.mask))
    return result, case.warnings


@lru_cache(maxsize=16)
def _segmenter(folder: Path, version: str) -> "Segmenter":
    # Imported late, so that bad input is refused without the wait for PyTorch.
    from engine.segmenters.loading import load_segmenter

    return load_segmenter(folder)
