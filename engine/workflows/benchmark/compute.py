"""Scores of mask files against reference files, with no database."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from engine.errors import InputError, unknown_name
from engine.evaluation.scores import score_mask
from engine.imaging.discovery.search import image_files
from engine.imaging.formats.labels import Scheme
from engine.imaging.formats.masks import align_mask, read_mask, require_oedema_outside
from engine.imaging.naming import REFERENCE, SEQUENCES, case_of_mask, role_of
from engine.imaging.tumour_types import RULES, TumourRules


@dataclass(frozen=True)
class MaskPair:
    case: str
    reference: Path
    prediction: Path


def pair_masks(reference: Path, prediction: Path) -> tuple[list[MaskPair], list[str]]:
    """Pairs by case name, and a message for each side that has masks left over."""
    references, predictions = _masks_in(reference), _masks_in(prediction)
    if prediction.is_file() and len(references) == 1:
        predictions = dict.fromkeys(references, prediction)
    pairs = [
        MaskPair(case, path, predictions[case]) for case, path in references.items() if case in predictions
    ]
    problems = []
    for ours, theirs, lacking in (
        (references, predictions, prediction),
        (predictions, references, reference),
    ):
        if left := [case for case in ours if case not in theirs]:
            listed = ", ".join(left[:5]) + (f" and {len(left) - 5} more" if len(left) > 5 else "")
            problems.append(
                f"Not scored, as {lacking} has no mask for them: {listed}. Name masks <case>.nii.gz."
            )
    return pairs, problems


def score_pair(
    pair: MaskPair,
    rules: str,
    scheme: Scheme | None,
    prediction_scheme: Scheme | None,
    *,
    with_tissues: bool = False,
) -> tuple[list[dict[str, Any]], tuple[str, ...]]:
    """A row for each region, and notes on how both files were read."""
    names = str(pair.reference), str(pair.prediction)
    with ThreadPoolExecutor() as pool:
        both = list(
            pool.map(read_mask, (pair.reference, pair.prediction), (scheme, prediction_scheme), names)
        )
    (reference, warnings, assumed), (prediction, more_warnings, also_assumed) = both
    if assumed:
        require_oedema_outside(reference, names[0])
    # Either may be a crop of the other, so the larger grid holds both.
    if prediction.data.size > reference.data.size:
        reference = align_mask(reference, names[0], prediction.grid, names[1])
    else:
        prediction = align_mask(prediction, names[1], reference.grid, names[0])
    scores = score_mask(reference, prediction, lesion_rules(rules), with_tissues=with_tissues)
    if not scores:
        raise InputError(
            f"{names[0]} marks only {reference.regions[0]}, and {names[1]} only {prediction.regions[0]}. "
            "Check --labels."
        )
    rows = [
        {"case": pair.case, "rules": rules, "region": region, **one.values} for region, one in scores.items()
    ]
    readings = zip(("References", "Predictions"), (assumed, also_assumed), strict=True)
    return rows, (
        *map(str, warnings + more_warnings),
        *(f"{side} are read as {how}." for side, how in readings if how),
    )


def lesion_rules(name: str) -> TumourRules:
    if name not in RULES:
        raise unknown_name("set of lesion rules", name, RULES)
    return RULES[name]


def _masks_in(path: Path) -> dict[str, Path]:
    """A mask file, a folder of them, a case's folder, or a folder of cases' folders."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    folders = [] if path.is_file() else [path, *sorted(filter(Path.is_dir, path.iterdir()))]
    named = [(_case_of(path), path)] if path.is_file() else []
    for folder in folders:
        files = image_files(folder)
        if sum(role_of(file.name) in SEQUENCES for file in files) > 1 or folder != path:
            masks = [file for file in files if role_of(file.name) not in SEQUENCES]
            masks = [file for file in masks if role_of(file.name) == REFERENCE] or masks
            named += [(folder.resolve().name, file) for file in masks]
        else:
            named += [(_case_of(file), file) for file in files]
    found: dict[str, Path] = {}
    for case, file in named:
        if found.setdefault(case, file) != file:
            raise InputError(
                f"{found[case]} and {file} are both masks of {case}. Keep one, or name the file."
            )
    if not found:
        raise InputError(f"{path} holds no masks (.nii or .nii.gz). Check the path.")
    return found


def _case_of(file: Path) -> str:
    return case_of_mask(file.name) or file.resolve().parent.name
