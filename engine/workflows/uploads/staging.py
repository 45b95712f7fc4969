"""Files on their way from the browser to a worker. They wait on disk, under numbers and not their names."""

import filecmp
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, cast

from pydantic import TypeAdapter, ValidationError

from db.files import data_dir, new_name, remove_folder, write_whole
from engine.errors import InputError
from engine.imaging.discovery.found import Basis, FoundCase
from engine.imaging.discovery.search import members_at
from engine.imaging.formats.archives import members_of
from engine.imaging.loading.recognition import with_recognised_roles
from engine.workflows.cases.store import require_name
from engine.workflows.home.access import Access
from engine.workflows.imports.plan import ImportPlan, plan_import
from engine.workflows.uploads.edits import CaseEdits, entry_key, entry_keys

_MANIFEST = "manifest.json"
# Every export has an IM0001. Its header says whose it is, so these need no question.
_DICOM_SUFFIXES = ("", ".dcm", ".ima")


@dataclass(frozen=True)
class _File:
    name: str
    stored: str


@dataclass
class _Manifest:
    groups: list[list[_File]]
    """Files of different groups are never taken for one case. A drop joins the last group."""
    folder: str | None = None
    """A folder of this machine, in place of files."""
    undecided: list[_File] = field(default_factory=list)
    """A drop that has other files under names that the last group has."""
    submitted: dict[str, CaseEdits] = field(default_factory=dict)
    """The cases that a job is to store, by `_case_key`."""
    stored: list[str] = field(default_factory=list)
    """The `_case_key` of each case that a job has stored."""


_MANIFEST_FORMAT = TypeAdapter(_Manifest)


@dataclass(frozen=True)
class Staging:
    name: str

    @classmethod
    def new(cls) -> "Staging":
        staging = cls(new_name())
        staging.folder.mkdir()
        staging._write(_Manifest(groups=[[]]))
        return staging

    @property
    def folder(self) -> Path:
        return data_dir("uploads") / self.name

    @property
    def exists(self) -> bool:
        return (self.folder / _MANIFEST).exists()

    @property
    def file_count(self) -> int:
        return sum(map(len, self._read().groups))

    @property
    def source_folder(self) -> str | None:
        return self._read().folder

    def add(self, files: Iterable[tuple[str, IO[bytes]]]) -> None:
        """If it repeats a name with other content, the whole drop waits for `settle`."""
        dropped = [self._copy_in(name, file) for name, file in files]
        with self._editing() as manifest:
            manifest.folder = None
            manifest.undecided += dropped
        if not self.repeated_names():
            self.settle(same_patient=True)

    def repeated_names(self) -> list[str]:
        """Return the names under which the waiting drop has other files than those that are here."""
        manifest = self._read()
        earlier = {file.name: file for file in manifest.groups[-1]}
        return [
            file.name
            for file in manifest.undecided
            if file.name in earlier and not _may_be_dicom(file) and not self._same(file, earlier[file.name])
        ]

    def settle(self, *, same_patient: bool) -> None:
        """Let the waiting drop replace the files of its names, or else keep it apart from all of them."""
        with self._editing() as manifest:
            if same_patient:
                self._merge(manifest.undecided, manifest.groups[-1])
            else:
                manifest.groups.append(manifest.undecided)
            manifest.undecided = []

    def use_folder(self, path: Path) -> None:
        Access.current().require_inside_roots(path)
        self._write(_Manifest(groups=[[]], folder=str(path.absolute())))

    def plan(self) -> ImportPlan:
        plan = self._plan_by_names()
        return replace(plan, cases=[with_recognised_roles(case) for case in plan.cases])

    def _plan_by_names(self) -> ImportPlan:
        manifest = self._read()
        if manifest.folder:
            return _plan_of_folder(Path(manifest.folder))
        plans = []
        for group in manifest.groups:
            members = [
                member for file in group for member in members_of(file.name, self.folder / file.stored)
            ]
            plans.append(plan_import(members, "The upload"))
        return _joined(plans)

    def keep_corrections(self, found: Sequence[FoundCase], corrected: Sequence[FoundCase]) -> None:
        """`corrected` are cases of `plan`, with the names, roles and choices that the user has given."""
        submitted = {}
        for before, case in zip(found, corrected, strict=True):
            require_name("case", case.name)
            if case.identity and case.name != before.name and case.identity.is_in(case.name):
                raise InputError(
                    "A case's name holds the patient's name, number or birth date. Use a pseudonym."
                )
            roles = {
                entry_key(before, entry): entry.role for entry in case.entries if entry.basis is Basis.CHOICE
            }
            submitted[_case_key(before)] = CaseEdits(case.name, roles, case.choices)
        if len({case.name for case in corrected}) < len(corrected):
            raise InputError("Two of these cases have the same name. Rename one.")
        with self._editing() as manifest:
            manifest.submitted = submitted

    def submitted_cases(self) -> dict[str, FoundCase]:
        """Return the cases as the user corrected them, by keys for `mark_stored`."""
        found = {_case_key(case): case for case in self.plan().cases}
        submitted = self._read().submitted
        if submitted.keys() - found.keys():
            raise InputError("The files have changed since they were looked at. Add them again.")
        return {key: edits.applied_to(found[key]) for key, edits in submitted.items()}

    def mark_stored(self, keys: Iterable[str]) -> None:
        with self._editing() as manifest:
            manifest.stored += keys

    def positions_left(self, found: Sequence[FoundCase]) -> list[int]:
        """Return the positions of the cases that no job has stored yet."""
        stored = set(self._read().stored)
        return [position for position, case in enumerate(found) if _case_key(case) not in stored]

    def remove(self) -> None:
        remove_folder(self.folder)

    def _copy_in(self, name: str, content: IO[bytes]) -> _File:
        file = _File(name, new_name())
        content.seek(0)
        with (self.folder / file.stored).open("wb") as copy:
            shutil.copyfileobj(content, copy)
        return file

    def _merge(self, dropped: Sequence[_File], group: list[_File]) -> None:
        earlier = {file.name: file for file in group}
        for file in dropped:
            namesake = earlier.get(file.name)
            if namesake and self._same(file, namesake):
                (self.folder / file.stored).unlink()
                continue
            if namesake and not _may_be_dicom(file):
                group.remove(earlier.pop(file.name))
            group.append(file)

    def _same(self, first: _File, second: _File) -> bool:
        return filecmp.cmp(self.folder / first.stored, self.folder / second.stored, shallow=False)

    @contextmanager
    def _editing(self) -> Iterator[_Manifest]:
        manifest = self._read()
        yield manifest
        self._write(manifest)

    def _read(self) -> _Manifest:
        if not self.exists:
            raise InputError("These files waited for over an hour, and were cleared away. Add them again.")
        try:
            return _MANIFEST_FORMAT.validate_json((self.folder / _MANIFEST).read_bytes())
        except ValidationError as error:
            raise InputError("Another version of Tumorboard took these files. Add them again.") from error

    def _write(self, manifest: _Manifest) -> None:
        write_whole(self.folder / _MANIFEST, _MANIFEST_FORMAT.dump_json(manifest))


def _may_be_dicom(file: _File) -> bool:
    return Path(file.name).suffix.lower() in _DICOM_SUFFIXES


def _case_key(case: FoundCase) -> str:
    return " ".join(sorted(entry_keys(case))) or case.name


def _plan_of_folder(folder: Path) -> ImportPlan:
    access = Access.current()
    members = members_at(folder)
    for source in {member.source for member in members}:
        access.require_inside_roots(cast(Path, source))
    return plan_import(members, str(folder), path=folder, may_read=access.may_read)


def _joined(plans: Sequence[ImportPlan]) -> ImportPlan:
    """Two patients whose files have the same names get different case names."""
    cases: list[FoundCase] = []
    for number, plan in enumerate(plans, 1):
        taken = {case.name for case in cases}
        for case in plan.cases:
            if case.name in taken and not case.identity:
                case = replace(case, name=f"{case.name or 'case'}-{number}")
            cases.append(case)
    tables = ", ".join(plan.table for plan in plans if plan.table)
    return ImportPlan(cases, tables or None, [note for plan in plans for note in plan.notes])
