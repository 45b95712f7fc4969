"""The dashboard's job that imports another tool's masks."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from db import cases
from db.files import data_dir, new_name, whole_folder
from engine.imaging.formats.image_file import NamedFile
from engine.imaging.formats.labels import parse_scheme
from engine.imaging.masks.opening import joined_files
from engine.workflows.jobs.task import Lane, Outcome, Task
from engine.workflows.models.catalogue import require_free_name
from engine.workflows.progress import Progress
from engine.workflows.segmentation.imported_masks import Matching

_FEW_MASKS = 3


class StagedMask(NamedTuple):
    case_id: int
    path: str
    """Within the staged folder."""
    name: str
    label: str | None = None
    """A case with a file for each label has several of these."""


@dataclass(frozen=True)
class MaskImportTask(Task):
    kind = "masks"
    names_files = True

    staging: str
    files: list[StagedMask]
    model: str
    labels: str | None
    saw_cases: bool | None

    @classmethod
    def of(
        cls, matching: Matching, model: str, labels: str | None, saw_cases: bool | None
    ) -> "MaskImportTask":
        """Copy the uploads to disk, where a worker will find them."""
        require_free_name(model, may_be_imported=True)
        staging = new_name()
        files = []
        with whole_folder(data_dir("uploads") / staging) as folder:
            for row, entries in matching.pairs:
                for entry in entries:
                    path = entry.on_disk(folder).path
                    files.append(
                        StagedMask(row.id, path.relative_to(folder).as_posix(), entry.name, entry.label)
                    )
        return cls(staging, files, model, labels, saw_cases)

    @property
    def title(self) -> str:
        return f"Import masks as {self.model}"

    @property
    def lane(self) -> Lane:
        return Lane.INTERACTIVE if len(self.files) <= _FEW_MASKS else Lane.BATCH

    @property
    def staged_folder(self) -> str:
        return self.staging

    def run(self, progress: Progress) -> Outcome:
        from engine.workflows.segmentation.mask_import import CaseMask, import_masks

        by_case = defaultdict(list)
        for staged in self.files:
            by_case[staged.case_id].append(staged)
        masks = []
        deleted = []
        for case_id, files in by_case.items():
            row = cases.get(case_id)
            if row:
                masks.append(CaseMask(row, partial(self._mask_file, files)))
            else:
                deleted.append(f"The case of {files[0].name} has been deleted.")
        result = import_masks(masks, self.model, parse_scheme(self.labels), self.saw_cases, progress)
        replaced = result.replacement_note(self.model)
        return Outcome(
            summary=f"Imported {len(result.imported)} of {len(by_case)} masks as {self.model}.",
            notes=[replaced, *result.notes] if replaced else result.notes,
            problems=deleted + result.problems,
        )

    def _mask_file(self, staged: Sequence[StagedMask], scratch: Path) -> NamedFile:
        folder = data_dir("uploads") / self.staging
        return joined_files([NamedFile(folder / mask.path, mask.name, label=mask.label) for mask in staged])
