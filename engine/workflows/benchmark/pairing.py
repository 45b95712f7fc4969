"""Finds the masks in two files or folders, and pairs them by case."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from engine.errors import InputError
from engine.imaging.discovery.search import image_files, is_dicom_mask
from engine.imaging.formats.image_file import NamedFile
from engine.imaging.formats.masks import is_our_mask
from engine.imaging.masks.opening import joined_files
from engine.imaging.naming import FORMATS, REFERENCE, SEQUENCES, case_of_mask, read_file_name, role_of, stem
from engine.wording import listed


@dataclass(frozen=True)
class MaskPair:
    case: str
    reference: NamedFile
    prediction: NamedFile


@dataclass(frozen=True)
class _Found:
    path: Path
    case: str
    """Without a closing word such as '_seg'."""
    whole_name: str
    """With it, since a case may itself be called 'p_seg'."""


def pair_masks(reference: Path, prediction: Path) -> tuple[list[MaskPair], list[str]]:
    """Returns the pairs, and a message for each side that has masks left over."""
    namings = product(_namings(_masks_in(reference)), _namings(_masks_in(prediction)))
    references, predictions = max(namings, key=lambda sides: len(sides[0].keys() & sides[1].keys()))
    if len(references) == 1 and len(predictions) == 1 and prediction.is_file():
        predictions = dict(zip(references, predictions.values(), strict=True))
    pairs = [
        MaskPair(case, file, predictions[case]) for case, file in references.items() if case in predictions
    ]
    unmatched = [
        (prediction, [case for case in references if case not in predictions]),
        (reference, [case for case in predictions if case not in references]),
    ]
    problems = [
        f"Not scored, as {lacking} has no mask for them: {listed(cases, most=5)}. Name masks <case>.nii.gz."
        for lacking, cases in unmatched
        if cases
    ]
    return pairs, problems


def _namings(masks: Sequence[_Found]) -> list[dict[str, NamedFile]]:
    """The ways to name these masks so that no two are of one case, the usual one first."""
    by_case = defaultdict(list)
    by_whole_name = defaultdict(list)
    for mask in masks:
        by_case[mask.case].append(mask.path)
        by_whole_name[mask.whole_name].append(mask.path)
    namings = [
        {case: _one_mask(paths) for case, paths in groups.items()}
        for groups in (by_case, by_whole_name)
        if all(map(_is_one_mask, groups.values()))
    ]
    if not namings:
        case = next(case for case, paths in by_case.items() if not _is_one_mask(paths))
        first, second, *_ = by_case[case]
        raise InputError(f"{first} and {second} are both masks of {case}. Keep one, or name the file.")
    return namings


def _is_one_mask(paths: Sequence[Path]) -> bool:
    labels = {read_file_name(path.name).label for path in paths}
    return len(paths) == 1 or (None not in labels and len(labels) == len(paths))


def _one_mask(paths: Sequence[Path]) -> NamedFile:
    return joined_files([NamedFile(path, str(path), label=read_file_name(path.name).label) for path in paths])


def _masks_in(path: Path) -> list[_Found]:
    """Takes a mask file, a folder of them, a case's folder, or a folder of cases' folders."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if path.is_file():
        return [_named_by_file(path)]
    files = _files_in(path)
    scans = [file for file in files if role_of(file.name) in SEQUENCES]
    if len(scans) > 1 and not is_our_mask(scans[0]):
        masks = _masks_of_case_folder(path, files)
    else:
        masks = [_named_by_file(file) for file in files]
    for folder in sorted(filter(Path.is_dir, path.iterdir())):
        masks += _masks_of_case_folder(folder, _files_in(folder))
    if not masks:
        raise InputError(f"{path} holds no masks ({FORMATS}, DICOM SEG or RTSTRUCT). Check the path.")
    return masks


def _files_in(folder: Path) -> list[Path]:
    """`segment` can write a SEG beside each NIfTI file, and the two are one mask."""
    images = image_files(folder)
    stems = {stem(path.name) for path in images}
    dicom = [path for path in sorted(folder.glob("*.dcm")) if path.stem not in stems]
    return images + [path for path in dicom if is_dicom_mask(path)]


def _masks_of_case_folder(folder: Path, files: Sequence[Path]) -> list[_Found]:
    no_scans = [file for file in files if role_of(file.name) not in SEQUENCES]
    named_as_masks = [file for file in no_scans if role_of(file.name) == REFERENCE]
    case = folder.resolve().name
    return [_Found(file, case, case) for file in named_as_masks or no_scans]


def _named_by_file(file: Path) -> _Found:
    name = file.name.removesuffix(".dcm")
    return _Found(file, case_of_mask(name) or file.resolve().parent.name, stem(name))
