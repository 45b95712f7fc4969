"""The public cohorts, as folders of cases under one root."""

import csv
import zlib
from dataclasses import dataclass
from pathlib import Path

from engine.imaging.formats.image_file import NamedFile
from engine.imaging.loading.scans import read_scans
from engine.imaging.volume import Volume
from engine.workflows.cases.finding import find_cases

COHORTS = ("gliomas", "gliomas-extra", "low-grade", "no-tumour", "tumour-types", "unlabelled")


@dataclass(frozen=True)
class ListedCase:
    cohort: str
    folder: Path
    patient: str
    split: str

    def files(self) -> dict[str, NamedFile]:
        [found] = find_cases(self.folder)
        return found.on_disk(self.folder)  # NIfTI files are read where they are

    def scans(self) -> dict[str, Volume]:
        return read_scans(self.files())[0]


def listed_cases(root: Path) -> list[ListedCase]:
    cases = []
    for cohort in COHORTS:
        if cohort == "unlabelled":
            folders = sorted((root / cohort).iterdir())
            cases += [ListedCase(cohort, folder, folder.name, "val") for folder in folders]
            continue
        with (root / cohort / "cases.csv").open() as table:
            for row in csv.DictReader(table):
                patient = row.get("patient", row["case"])
                split = row.get("split") or _split_by_name(patient)
                cases.append(ListedCase(cohort, root / cohort / row["case"], patient, split))
    return cases


def _split_by_name(patient: str) -> str:
    """For the cohort that comes with no split."""
    return ("train", "train", "val", "test")[zlib.crc32(patient.encode()) % 4]
