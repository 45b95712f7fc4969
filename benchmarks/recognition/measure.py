"""Measures the checks on real patients: python -m benchmarks.recognition.measure ROOT --split test

Each case is read as it is, with its names removed, and with each fault. Reading a case with a foreign or
mirrored sequence takes seconds, so one sequence of each case is tried, in turn, unless --every is given.
"""

import shutil
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import typer

from benchmarks.recognition.cohorts import ListedCase, listed_cases
from benchmarks.support.timing import warm_seconds
from engine.errors import InputError
from engine.imaging.case import Case
from engine.imaging.checks.anatomy import mirrored
from engine.imaging.checks.mask_fit import check_mask_fits
from engine.imaging.checks.network import appearance_of
from engine.imaging.checks.same_patient import check_same_patient
from engine.imaging.checks.sequences import check_sequences, judge_sequences
from engine.imaging.checks.together import check_together
from engine.imaging.formats.image_file import NamedFile
from engine.imaging.formats.nifti import encode_nifti
from engine.imaging.grid import Grid
from engine.imaging.loading.background import with_plain_background
from engine.imaging.loading.reading import read_case, read_found
from engine.imaging.loading.recognition import with_recognised_roles
from engine.imaging.naming import REFERENCE
from engine.imaging.volume import LabelMap, Volume
from engine.workflows.cases.finding import find_cases


@dataclass
class Tally:
    outcomes: dict[str, list[bool]] = field(default_factory=lambda: defaultdict(list))

    def add(self, what: str, is_right: bool, detail: str) -> None:
        self.outcomes[what].append(is_right)
        if not is_right:
            print(f"Not so: {what}. {detail}", flush=True)

    def add_fault(self, what: str, work: Callable[[], object], detail: str) -> str:
        """Returns the message that stopped the work, or an empty one."""
        try:
            work()
        except InputError as error:
            self.add(what, True, detail)
            return str(error)
        self.add(what, False, detail)
        return ""

    def show(self) -> None:
        for what, outcomes in self.outcomes.items():
            print(f"{what}: {sum(outcomes)} of {len(outcomes)} ({statistics.mean(outcomes):.1%})", flush=True)


def _without_names(files: Mapping[str, NamedFile], case: str, tally: Tally) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        truth = {f"IM_{number:04}.nii.gz": role for number, role in enumerate(files)}
        for name, role in truth.items():
            shutil.copy(files[role].path, Path(scratch, name))
        [found] = find_cases(Path(scratch))
        for entry in with_recognised_roles(found).entries:
            role = truth[Path(entry.name).name]
            tally.add(
                "Sequence recognised", entry.role == role, f"{case} {role}: {entry.role}, {entry.reason}"
            )


def _swaps(scans: Mapping[str, Volume], case: str, tally: Tally) -> None:
    appearances = {role: seen for role, scan in scans.items() if (seen := appearance_of(scan))}
    names = {role: role for role in scans}
    for first, second in combinations(appearances, 2):
        swapped = appearances | {first: appearances[second], second: appearances[first]}
        tally.add_fault(
            f"{first} and {second} swapped, stopped", partial(judge_sequences, swapped, names), case
        )


def _wrong_sequence(
    kind: str, files: Mapping[str, NamedFile], role: str, path: Path, case: str, tally: Tally
) -> None:
    wrong = {**files, role: NamedFile(path, "odd.nii.gz")}
    message = tally.add_fault(f"{kind} sequence stopped", partial(read_case, case, wrong), f"{case} {role}")
    if message:
        tally.add(f"{kind} sequence named", "odd.nii.gz" in message, f"{role}: {message}")


def _with_mirrored_header(scan: Volume, path: Path) -> Path:
    flipped = mirrored(scan)
    path.write_bytes(encode_nifti(flipped.data.T, flipped.grid.transposed()))
    return path


def _wrong_masks(case: Case, other: Case, tally: Tally) -> None:
    assert case.reference is not None
    assert other.reference is not None
    axial = case.grid.axial()
    flipped = LabelMap(case.reference.on(axial).data[:, :, ::-1], axial)
    tally.add_fault("Mirrored mask stopped", partial(check_mask_fits, case, flipped, "mask"), case.name)
    theirs = other.reference.on(other.grid.axial())
    affine = axial.affine.copy()  # with the middles of the two grids in one place
    affine[:3, 3] += axial.affine[:3, :3] @ (np.subtract(axial.shape, theirs.grid.shape) // 2)
    foreign = replace(theirs, grid=Grid(theirs.grid.shape, affine))
    tally.add_fault("Foreign mask stopped", partial(check_mask_fits, case, foreign, "mask"), case.name)


def _visits(case: Case, earlier: Case, tally: Tally, *, is_same_patient: bool) -> None:
    if not is_same_patient:
        tally.add_fault(
            "Foreign earlier visit stopped", partial(check_same_patient, case, earlier), case.name
        )
        return
    overruled = check_same_patient(case, earlier, trust=["earlier"])
    tally.add("True earlier visit accepted", not overruled, case.name)


def _all_checks(case: Case) -> None:
    names = {role: role for role in case.sequences}
    for scan in case.sequences.values():
        with_plain_background(scan)
    check_sequences(case.sequences, names)
    check_together(case, names)
    if case.reference:
        check_mask_fits(case, case.reference, "mask")


def _donor(listed: ListedCase, role: str, cases: list[ListedCase]) -> Path | None:
    """That sequence of the cohort's next patient who has it."""
    at = cases.index(listed)
    for other in cases[at + 1 :] + cases[:at]:
        if other.cohort == listed.cohort and other.patient != listed.patient and role in other.files():
            return other.files()[role].path
    return None


def main(root: Path, split: str = "test", every: bool = False, faults: bool = True) -> None:
    """`--split all --no-faults` counts how many real cases are stopped."""
    cases = [listed for listed in listed_cases(root) if split in (listed.split, "all")]
    tally = Tally()
    seconds = []
    previous: tuple[ListedCase, Case] | None = None
    for listed in cases:
        name = listed.folder.name
        if faults:
            files = {role: file for role, file in listed.files().items() if role != REFERENCE}
            _without_names(files, name, tally)
            _swaps(listed.scans(), name, tally)
        try:
            case = read_found(find_cases(listed.folder)[0])
        except InputError as error:
            tally.add("Accepted as it is", False, str(error))
            continue
        tally.add("Accepted as it is", True, name)
        if listed.cohort == "gliomas":
            seconds.append(warm_seconds(partial(_all_checks, case), repeats=1))
        if faults and previous and previous[0].cohort == listed.cohort and listed.cohort != "tumour-types":
            _visits(case, previous[1], tally, is_same_patient=listed.patient == previous[0].patient)
            if listed.cohort in ("gliomas", "low-grade"):
                _wrong_masks(case, previous[1], tally)
        previous = (listed, case)
    tally.show()
    if seconds:
        print(f"Checks of a ready case: median {statistics.median(seconds):.3f} s, most {max(seconds):.3f} s")
    if faults:
        _wrong_sequences(cases, every).show()


def _wrong_sequences(cases: list[ListedCase], every: bool) -> Tally:
    tally = Tally()
    for number, listed in enumerate(cases):
        files = {role: file for role, file in listed.files().items() if role != REFERENCE}
        if len(files) < 2:
            continue
        scans = listed.scans()
        roles = list(scans)
        for role in roles if every else [roles[number % len(roles)]]:
            donor = _donor(listed, role, cases)
            if donor:
                _wrong_sequence("Foreign", files, role, donor, listed.folder.name, tally)
            with tempfile.TemporaryDirectory() as scratch:
                path = _with_mirrored_header(scans[role], Path(scratch, "mirrored.nii.gz"))
                _wrong_sequence("Mirrored", files, role, path, listed.folder.name, tally)
        print(f"{listed.folder.name} done", flush=True)
    return tally


if __name__ == "__main__":
    typer.run(main)
