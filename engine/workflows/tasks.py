"""What each kind of job does. A task can be run again after a crash without doing anything twice."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from db import cases
from db.files import room
from engine.errors import InputError
from engine.imaging.labels import parse_scheme
from engine.imaging.masks import encode_mask
from engine.imaging.naming import REFERENCE
from engine.imaging.nifti import encode_nifti
from engine.imaging.phantom import make_phantom
from engine.imaging.preparation import foreground, require_brain_only
from engine.imaging.reading import NamedFile, read_case
from engine.workflows.library import StoredCase, get_case, load_case, store_case
from engine.workflows.models import find_model, require_runnable, shipped_models
from engine.workflows.progress import Progress, part_of
from engine.workflows.results import ensure_results

EXAMPLE_COHORT, EXAMPLE_NAME = "examples", "Synthetic example"

Result = dict[str, Any]
"""`case_ids`, the cases that are ready to show, and `problems`, a message for each that is not."""


def upload(
    progress: Progress,
    staging: str,
    uploads: Sequence[dict[str, Any]],
    cohort: str,
    models: Sequence[str],
    labels: str | None,
) -> Result:
    chosen, scheme = [find_model(name) for name in models], parse_scheme(labels)
    case_ids, problems = [], []
    for index, staged in enumerate(uploads):
        within = part_of(progress, index, len(uploads))
        within(0.05, f"Reading {staged['name']}")
        files = {
            role: NamedFile(room("uploads") / staging / path, name)
            for role, (path, name) in staged["files"].items()
        }
        try:
            case = read_case(staged["name"], files, scheme)
            # What would stop a model must stop the case being stored.
            require_runnable(case, chosen)
            require_brain_only(case.name, *foreground(case))
            row = store_case(case, files, cohort)
            whole = case if case.reference or not row.reference_digest else load_case(row)
            ensure_results(row, whole, chosen, part_of(within, 0.25, 1.25))
            case_ids.append(row.id)
        except InputError as error:
            problems.append(str(error))
    return {"case_ids": case_ids, "problems": problems}


def segment(progress: Progress, case_id: int, models: Sequence[str]) -> Result:
    row = get_case(case_id)
    progress(0.05, f"Reading {row.name}")
    ensure_results(row, load_case(row), [find_model(name) for name in models], part_of(progress, 0.25, 1.25))
    return {"case_ids": [case_id], "problems": []}


def example(progress: Progress) -> Result:
    progress(0.05, "Generating the synthetic example")
    row = cases.find(EXAMPLE_COHORT, EXAMPLE_NAME)
    row = row if row and row.synthetic else _store_example()
    return segment(part_of(progress, 1, 2), row.id, list(shipped_models()))


def _store_example() -> StoredCase:
    case = make_phantom(EXAMPLE_NAME)
    contents = {
        role: encode_nifti(scan.data, scan.grid, "synthetic") for role, scan in case.sequences.items()
    }
    if case.reference:
        contents[REFERENCE] = encode_mask(case.reference)
    with tempfile.TemporaryDirectory() as scratch:
        files = {}
        for role, content in contents.items():
            path = Path(scratch, f"synthetic_{role}.nii.gz")
            path.write_bytes(content)
            files[role] = NamedFile(path, path.name)
        return store_case(case, files, EXAMPLE_COHORT, synthetic=True)


TASKS: dict[str, Callable[..., Result]] = {"upload": upload, "segment": segment, "example": example}
