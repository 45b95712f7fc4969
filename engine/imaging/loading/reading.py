"""From a case's files to a checked `Case`. Scans that are not ready for the models are made so."""

import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np

from engine.errors import InputError
from engine.imaging.case import Case
from engine.imaging.checks.sequences import check_sequences
from engine.imaging.checks.together import check_together
from engine.imaging.details import CaseDetails
from engine.imaging.discovery.found import EXTRACTORS, Basis, Choices, FoundCase
from engine.imaging.formats.image_file import NamedFile
from engine.imaging.formats.labels import Scheme
from engine.imaging.formats.masks import read_mask
from engine.imaging.grid import regrid
from engine.imaging.loading.placing import with_reference
from engine.imaging.loading.quality import SPARSE, quality_warnings
from engine.imaging.loading.recognition import recognition_cautions, with_recognised_roles
from engine.imaging.loading.scans import read_scans
from engine.imaging.naming import REFERENCE, ROLE_TITLES, leading_of
from engine.imaging.origin import Origin, Upload
from engine.imaging.skull import has_skull, is_whole_head
from engine.imaging.volume import Volume

_LEAST_SHARED_BRAIN = 0.96  # BraTS's sequences share over 0.99

Tell = Callable[[str], None]
"""Is given each slow step's name as it starts."""


def _tell_nobody(step: str) -> None:
    pass


def read_found(found: FoundCase, scheme: Scheme | None = None, *, with_mask: bool = True) -> Case:
    found = with_recognised_roles(found)
    with tempfile.TemporaryDirectory() as scratch:
        files = found.on_disk(Path(scratch), with_reference=with_mask)
        return read_files(found, files, found.scheme_or(scheme) if REFERENCE in files else None)


def read_files(
    found: FoundCase, files: Mapping[str, NamedFile], scheme: Scheme | None = None, tell: Tell = _tell_nobody
) -> Case:
    """As `read_found`, for a caller that has the case's files on disk already."""
    chosen = [entry.role for entry in found.entries if entry.role and entry.basis is Basis.CHOICE]
    case = read_case(found.name, files, scheme, found.choices, tell, chosen_roles=chosen)
    warnings = (*case.warnings, *recognition_cautions(found), *found.cautions())
    return with_source(replace(case, warnings=warnings), found)


def with_source(case: Case, found: FoundCase) -> Case:
    """With its details, and the headers of the DICOM series that masks are returned for, if it is one."""
    case = replace(case, details=CaseDetails.of_columns(found.details))
    assert case.origin is not None
    series = found.by_role(with_reference=False)[case.origin.output].series
    if series is None:
        return case
    from engine.imaging.dicom.series import source_headers

    return replace(case, origin=replace(case.origin, dicom=source_headers(series)))


def read_case(
    name: str,
    files: Mapping[str, NamedFile],
    scheme: Scheme | None = None,
    choices: Choices | None = None,
    tell: Tell = _tell_nobody,
    *,
    chosen_roles: Collection[str] = (),
) -> Case:
    """Files are keyed by role. Ready scans stay as they are, on the grid of T1ce or else the first.

    A scan that does not look like its role stops the case, unless the role is among `chosen_roles`.
    """
    choices = choices or Choices()
    names = {role: file.name for role, file in files.items()}
    with about(name):
        scans, warnings = read_scans(files)
        output = choices.grid or leading_of(scans)
        if output not in scans:
            raise InputError(f"There is no {ROLE_TITLES[output]} scan on whose grid to return masks.")
        _require_distinct(scans, names)
        warnings += check_sequences(scans, names, chosen_roles)
        case = _aligned_case(name, scans, choices.extractor, tell)
        warnings += check_together(case, names, choices.trust)
        warnings += tuple(quality_warnings(case, {role: scan.grid for role, scan in scans.items()}))
        assert case.origin is not None
        case = replace(case, origin=replace(case.origin, output=output), warnings=warnings)
        if REFERENCE in files:
            case = with_reference(case, files[REFERENCE], scheme, choices.drawn_on, trust=choices.trust)
        return case


def read_stored(name: str, files: Mapping[str, NamedFile]) -> Case:
    """Of files that `read_case` has checked, or that were written from what it gave."""
    with about(name):
        scans, _ = read_scans(files)
        grid = scans[leading_of(scans)].grid
        reference = read_mask(files[REFERENCE].path)[0].on(grid) if REFERENCE in files else None
    return Case(name, _on_one_grid(scans) or scans, reference)


@contextmanager
def about(name: str) -> Iterator[None]:
    """Starts each error with the case's name, since every case may have a t1.nii.gz."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from error


def _aligned_case(name: str, scans: Mapping[str, Volume], extractor: str | None, tell: Tell) -> Case:
    leading = leading_of(scans)
    heads = [scan for scan in scans.values() if has_skull(scan)]
    keeps_skull = bool(heads) and (extractor == "none" or not any(map(is_whole_head, heads)))
    aligned = _on_one_grid(scans)
    if aligned and (keeps_skull or (not heads and _share_one_brain(aligned))):
        uploads = {role: Upload(scan.grid) for role, scan in scans.items()}
        return Case(name, aligned, origin=Origin(uploads, leading))
    from engine.imaging.preprocessing.intake import take_in

    return take_in(name, scans, leading, None if keeps_skull else extractor or EXTRACTORS[0], tell)


def _on_one_grid(scans: Mapping[str, Volume]) -> dict[str, Volume] | None:
    """None unless their voxels coincide."""
    grid = scans[leading_of(scans)].grid
    if any(scan.grid.lattice_step(grid) is None for scan in scans.values()):
        return None
    return {role: Volume(regrid(scan.data, scan.grid, grid), grid) for role, scan in scans.items()}


def _share_one_brain(scans: Mapping[str, Volume]) -> bool:
    signals = [scan.data[SPARSE] != scan.background for scan in scans.values()]
    # Of the smaller, since a sequence may cover only part of the brain.
    return all(
        (first & second).sum() >= _LEAST_SHARED_BRAIN * max(min(first.sum(), second.sum()), 1)
        for first, second in combinations(signals, 2)
    )


def _require_distinct(scans: Mapping[str, Volume], names: Mapping[str, str]) -> None:
    samples = {role: regrid(scan.data, scan.grid, scan.grid.axial())[SPARSE] for role, scan in scans.items()}
    for first, second in combinations(scans, 2):
        if np.array_equal(samples[first], samples[second]):
            both = f"{names[first]} ({ROLE_TITLES[first]}) and {names[second]} ({ROLE_TITLES[second]})"
            raise InputError(f"{both} are the same scan. Give each sequence its own scan.")
