"""Scores of mask files against reference files, with no database."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from engine.errors import InputError, unknown_name
from engine.evaluation.scores import score_mask
from engine.imaging.formats.labels import Scheme, SchemeError
from engine.imaging.formats.masks import GivenMask, align_mask
from engine.imaging.grid import Grid
from engine.imaging.masks.opening import open_mask
from engine.imaging.masks.settling import Finding, Verdict, cohort_finding, judge
from engine.imaging.naming import is_image
from engine.imaging.tumour_types import GLIOMA_RULES, RULES, TumourRules
from engine.imaging.volume import LabelMap
from engine.workflows.benchmark.pairing import MaskPair, pair_masks
from engine.workflows.progress import Progress, silent

# Programs may read these by position, so any new score comes after them.
_FIRST_COLUMNS = (
    *("dice", "iou", "hd95_mm", "hausdorff_mm", "average_hausdorff_mm", "surface_dice"),
    *("accuracy", "precision", "sensitivity", "specificity", "f_measure"),
    *("reference_ml", "predicted_ml", "volume_error_ml", "absolute_volume_error_ml"),
    *("lesion_dice", "lesion_hd95_mm", "lesions_found", "lesions_false", "lesions_missed"),
)


@dataclass(frozen=True, kw_only=True)
class ScoreOptions:
    rules: TumourRules = GLIOMA_RULES
    scheme: Scheme | None = None
    prediction_scheme: Scheme | None = None
    with_tissues: bool = False


@dataclass
class ScoreTable:
    rows: list[dict[str, Any]] = field(default_factory=list)
    """One for each case and region."""
    notes: list[str] = field(default_factory=list)
    """On how the files were read."""
    problems: list[str] = field(default_factory=list)
    """Why masks were not scored."""


def lesion_rules(name: str) -> TumourRules:
    if name not in RULES:
        raise unknown_name("set of lesion rules", name, RULES)
    return RULES[name]


def score_files(
    reference: Path, prediction: Path, options: ScoreOptions, progress: Progress = silent
) -> ScoreTable:
    """Takes two masks, or two folders. A pair that cannot be scored does not stop the others."""
    pairs, unmatched = pair_masks(reference, prediction)
    table = score_pairs(pairs, options, progress)
    table.problems += unmatched
    return table


def score_pairs(pairs: Sequence[MaskPair], options: ScoreOptions, progress: Progress = silent) -> ScoreTable:
    """Each side's masks are a cohort, which helps to settle the labels of any one of them."""
    attempts = []
    for index, pair in enumerate(pairs):
        progress(index / len(pairs), f"Scoring {index + 1} of {len(pairs)}")
        attempts.append(_attempt(pair, options, (None, None)))
    # Only now are the cohorts known. The few pairs that they bear on are read again.
    cohorts = [cohort_finding(attempt.verdicts[side] for attempt in attempts) for side in range(2)]
    table = ScoreTable()
    for pair, attempt in zip(pairs, attempts, strict=True):
        if any(map(_is_read_otherwise, attempt.verdicts, cohorts)):
            attempt = _attempt(pair, options, cohorts)
        table.rows += attempt.table.rows
        table.notes += attempt.table.notes
        table.problems += attempt.table.problems
    table.notes = list(dict.fromkeys(table.notes))
    return table


@dataclass(frozen=True)
class _Attempt:
    verdicts: Sequence[Verdict | None]
    """On the reference and on the prediction."""
    table: ScoreTable


def _attempt(pair: MaskPair, options: ScoreOptions, cohorts: Sequence[Finding | None]) -> _Attempt:
    verdicts: list[Verdict | None] = [None, None]
    try:
        masks = _open_both(pair, options)
        verdicts = [judge(mask) for mask in masks]
        reference, prediction = (
            mask.read_as(verdict.scheme(cohort)) if verdict else mask
            for mask, verdict, cohort in zip(masks, verdicts, cohorts, strict=True)
        )
        return _Attempt(verdicts, _score(pair.case, reference, prediction, options))
    except InputError as error:
        return _Attempt(verdicts, ScoreTable(problems=[str(error)]))


def _is_read_otherwise(verdict: Verdict | None, cohort: Finding | None) -> bool:
    def scheme_in(cohort: Finding | None) -> Scheme | None:
        try:
            return verdict.scheme(cohort) if verdict else None
        except SchemeError:
            return None

    return scheme_in(cohort) != scheme_in(None)


def _open_both(pair: MaskPair, options: ScoreOptions) -> list[GivenMask]:
    """A DICOM mask is opened second, and the other mask's grid stands in for its scan."""
    if not is_image(pair.prediction.path.name):
        reference = open_mask(pair.reference, options.scheme)
        return [reference, open_mask(pair.prediction, options.prediction_scheme, [reference.mask.grid])]
    if not is_image(pair.reference.path.name):
        prediction = open_mask(pair.prediction, options.prediction_scheme)
        return [open_mask(pair.reference, options.scheme, [prediction.mask.grid]), prediction]
    with ThreadPoolExecutor() as pool:
        schemes = (options.scheme, options.prediction_scheme)
        return list(pool.map(open_mask, (pair.reference, pair.prediction), schemes))


def _score(case: str, reference: GivenMask, prediction: GivenMask, options: ScoreOptions) -> ScoreTable:
    scores = score_mask(
        *_on_one_grid(reference, prediction), options.rules, with_tissues=options.with_tissues
    )
    if not scores:
        raise InputError(
            f"{reference.name} marks only {' and '.join(reference.mask.regions)}, and {prediction.name} "
            f"only {' and '.join(prediction.mask.regions)}. Say what their labels mean (--labels)."
        )
    rows = [
        {"case": case, "rules": options.rules.name, "region": region}
        | dict.fromkeys(_FIRST_COLUMNS)
        | scored.values
        for region, scored in scores.items()
    ]
    notes = [str(warning) for warning in reference.warnings + prediction.warnings]
    if reference.assumed:
        notes.append(f"References are read as {reference.assumed}.")
    if prediction.assumed:
        notes.append(f"Predictions are read as {prediction.assumed}.")
    return ScoreTable(rows, notes)


def _on_one_grid(reference: GivenMask, prediction: GivenMask) -> tuple[LabelMap, LabelMap]:
    """Either may be a crop of the other, so the larger grid holds both."""
    if reference.is_cropped and prediction.is_cropped:
        reference = replace(
            reference, mask=reference.mask.on(_holding(reference.mask.grid, prediction.mask.grid))
        )
    if prediction.mask.data.size > reference.mask.data.size:
        return align_mask(
            reference.mask, reference.name, prediction.mask.grid, prediction.name
        ), prediction.mask
    return reference.mask, align_mask(prediction.mask, prediction.name, reference.mask.grid, reference.name)


def _holding(grid: Grid, other: Grid) -> Grid:
    """The grid, extended so that it holds the other, if their voxels coincide."""
    step = other.lattice_step(grid)
    if step is None:
        return grid
    corners = (step @ np.array([[0, 0, 0, 1], [*np.subtract(other.shape, 1), 1]]).T)[:3]
    starts = np.minimum(corners.min(axis=1), 0).tolist()
    stops = np.maximum(corners.max(axis=1) + 1, grid.shape).tolist()
    return grid.cropped(tuple(map(slice, starts, stops)))
