"""The dashboard's job that imports another tool's masks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from db.files import data_dir, new_name, whole_folder
from engine.errors import InputError
from engine.imaging.discovery.found import Entry
from engine.imaging.formats.image_file import NamedFile
from engine.imaging.formats.labels import parse_scheme
from engine.workflows.cases.store import StoredCase, get_case
from engine.workflows.jobs.task import Lane, Outcome, Task
from engine.workflows.models.catalogue import require_free_name
from engine.workflows.progress import Progress

_FEW_MASKS = 3


class StagedMask(NamedTuple):
    case_id: int
    path: str
    """Within the staged folder."""
    name: str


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
        cls, pairs: Sequence[tuple[StoredCase, Entry]], model: str, labels: str | None, saw_cases: bool | None
    ) -> "MaskImportTask":
        """Copy the uploads to disk, where a worker will find them."""
        require_free_name(model, may_be_imported=True)
        staging = new_name()
        files = []
        with whole_folder(data_dir("uploads") / staging) as folder:
            for row, entry in pairs:
                case_folder = folder / str(row.id)
                case_folder.mkdir()
                path = entry.on_disk(case_folder).path
                files.append(StagedMask(row.id, path.relative_to(folder).as_posix(), entry.name))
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
        from engine.workflows.segmentation.mask_import import import_mask

        scheme = parse_scheme(self.labels)
        notes = []
        problems = []
        for index, mask in enumerate(self.files):
            progress(index / len(self.files), f"Importing {mask.name}")
            file = NamedFile(data_dir("uploads") / self.staging / mask.path, mask.name)
            try:
                notes += import_mask(get_case(mask.case_id), file, self.model, scheme, self.saw_cases)
            except InputError as error:
                problems.append(str(error))
        summary = f"Imported {len(self.files) - len(problems)} of {len(self.files)} masks as {self.model}."
        return Outcome(summary=summary, notes=list(dict.fromkeys(notes)), problems=problems)
