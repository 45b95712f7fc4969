"""From a case's files to a checked `Case`. Scans that are not ready for the models are made so."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np

from engine.errors import InputError
from engine.imaging.case import Case
from engine.imaging.cautions import Caution
from engine.imaging.details import CaseDetails
from engine.imaging.discovery.found import EXTRACTORS, Choices, FoundCase
from engine.imaging.formats.image_file import NamedFile
from engine.imaging.formats.images import open_image
from engine.imaging.formats.labels import Scheme
from engine.imaging.formats.masks import read_mask
from engine.imaging.grid import regrid
from engine.imaging.loading.placing import with_reference
from engine.imaging.loading.quality import SPARSE, quality_warnings
from engine.imaging.naming import REFERENCE, ROLE_TITLES, SEQUENCES, leading_of
from engine.imaging.origin import Origin, Upload
from engine.imaging.skull import has_skull, is_whole_head
from engine.imaging.volume import Volume

_LEAST_SHARED_BRAIN = 0.96  # BraTS's sequences share over 0.99


def read_found(found: FoundCase, scheme: Scheme | None = None, *, with_mask: bool = True) -> Case:
    with tempfile.TemporaryDirectory() as scratch:
        files = found.on_disk(Path(scratch), with_reference=with_mask)
        return with_source(
            read_case(
                found.name, files, found.scheme_or(scheme) if REFERENCE in files else None, found.choices
            ),
            found,
        )


def with_source(case: Case, found: FoundCase) -> Case:
    """With its details, and the headers of the DICOM series that masks are returned for, if it is one."""
    case = replace(case, details=CaseDetails.of_columns(found.details))
    if case.origin and (series := found.by_role(with_reference=False)[case.origin.output].series):
        from engine.imaging.dicom.series import source_headers

        return replace(case, origin=replace(case.origin, dicom=source_headers(series)))
    return case


def read_case(
    name: str,
    files: Mapping[str, NamedFile],
    scheme: Scheme | None = None,
    choices: Choices | None = None,
    tell: Callable[[str], None] = lambda _: None,
) -> Case:
    """Files are keyed by role. Ready scans stay as they are, on the grid of T1ce or else the first."""
    choices = choices or Choices()
    with about(name):
        scans, warnings = read_scans(files)
        leading = leading_of(scans)
        if (output := choices.grid or leading) not in scans:
            raise InputError(f"There is no {ROLE_TITLES[output]} scan on whose grid to return masks.")
        _require_distinct(scans, files)
        heads = [scan for scan in scans.values() if has_skull(scan)]
        keeps_skull = bool(heads) and (choices.extractor == "none" or not any(map(is_whole_head, heads)))
        aligned = _on_one_grid(scans, leading)
        if aligned and (keeps_skull or (not heads and _share_one_brain(aligned))):
            case = Case(
                name,
                aligned,
                origin=Origin({role: Upload(scan.grid) for role, scan in scans.items()}, leading),
            )
        else:
            from engine.imaging.preprocessing.intake import take_in

            case = take_in(
                name, scans, leading, None if keeps_skull else choices.extractor or EXTRACTORS[0], tell
            )
        assert case.origin is not None
        warnings += tuple(quality_warnings(case, {role: scan.grid for role, scan in scans.items()}))
        case = replace(case, origin=replace(case.origin, output=output), warnings=warnings)
        return (
            with_reference(case, files[REFERENCE], scheme, choices.drawn_on) if REFERENCE in files else case
        )


def read_stored(name: str, files: Mapping[str, NamedFile]) -> Case:
    """Of files that `read_case` has checked, or that were written from what it gave."""
    with about(name):
        scans, _ = read_scans(files)
        grid = scans[leading_of(scans)].grid
        reference = read_mask(files[REFERENCE].path)[0].on(grid) if REFERENCE in files else None
    return Case(name, _on_one_grid(scans, leading_of(scans)) or scans, reference)


@contextmanager
def about(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from error  # every case may have a t1.nii.gz


def read_scans(files: Mapping[str, NamedFile]) -> tuple[dict[str, Volume], tuple[Caution, ...]]:
    """Each on its own grid, with the warnings about their files."""
    roles = [role for role in SEQUENCES if role in files]
    with ThreadPoolExecutor() as pool:
        read = dict(zip(roles, pool.map(_read_scan, (files[role] for role in roles)), strict=True))
    warnings = tuple(warning for _, noted in read.values() for warning in noted)
    return {role: scan for role, (scan, _) in read.items()}, warnings


def _read_scan(file: NamedFile) -> tuple[Volume, tuple[Caution, ...]]:
    opened = open_image(file.path, file.name)
    data, warnings = opened.voxels(file.channel)
    if len(np.unique(data[:, :, data.shape[2] // 2])) <= 8:  # one slice settles it for real scans
        levels = len(np.unique(data))
        if levels == 1:
            raise InputError(f"{file.name} is blank: every voxel is {data.flat[0]:g}. Export it again.")
        if levels <= 8:
            raise InputError(
                f"{file.name} has only {levels} different values, so it is a mask, not a scan. "
                "Give it as the reference mask, or leave it out."
            )
    return Volume(data, opened.grid), warnings


def _on_one_grid(scans: Mapping[str, Volume], leading: str) -> dict[str, Volume] | None:
    grid = scans[leading].grid
    if any(scan.grid.lattice_step(grid) is None for scan in scans.values()):
        return None
    return {role: Volume(regrid(scan.data, scan.grid, grid), grid) for role, scan in scans.items()}


def _share_one_brain(scans: Mapping[str, Volume]) -> bool:
    signals = [scan.data[SPARSE] != scan.background for scan in scans.values()]
    # Of the smaller, since a sequence may cover only part of the brain.
    return all(
        (one & other).sum() >= _LEAST_SHARED_BRAIN * max(min(one.sum(), other.sum()), 1)
        for one, other in combinations(signals, 2)
    )


def _require_distinct(scans: Mapping[str, Volume], files: Mapping[str, NamedFile]) -> None:
    samples = {role: regrid(scan.data, scan.grid, scan.grid.axial())[SPARSE] for role, scan in scans.items()}
    for one, other in combinations(scans, 2):
        if np.array_equal(samples[one], samples[other]):
            names = f"{files[one].name} ({ROLE_TITLES[one]}) and {files[other].name} ({ROLE_TITLES[other]})"
            raise InputError(f"{names} are the same scan. Give each sequence its own scan.")
