"""Queries on the cases that have scans."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from db.connection import changing, transaction
from db.files import data_dir, remove_folder
from db.tables import CaseRow, LesionRow, PredictionRow, ScoreRow
from engine.errors import InputError

_UNFINISHED = ".unfinished"
_HAS_SCANS = CaseRow.folder != ""
_FINGERPRINTS = (
    select(CaseRow.id, CaseRow.scan_group, CaseRow.fingerprint)
    .where(_HAS_SCANS, CaseRow.scan_group.is_not(None))
    .order_by(CaseRow.id)
)


def folder_of(case: CaseRow) -> Path:
    return data_dir("cases") / case.folder


def get(case_id: int) -> CaseRow | None:
    with transaction() as session:
        return session.scalar(select(CaseRow).filter_by(id=case_id).where(_HAS_SCANS))


def find(cohort: str, name: str) -> CaseRow | None:
    with transaction() as session:
        return session.scalar(select(CaseRow).filter_by(cohort=cohort, name=name))


def list_all(cohort: str | None = None) -> list[CaseRow]:
    """Gives the newest first."""
    query = select(CaseRow).where(_HAS_SCANS).order_by(CaseRow.id.desc())
    with transaction() as session:
        return list(session.scalars(query if cohort is None else query.filter_by(cohort=cohort)))


def cohorts() -> list[str]:
    with transaction() as session:
        return sorted(session.scalars(select(CaseRow.cohort).where(_HAS_SCANS).distinct()))


def fingerprints() -> Sequence[Any]:
    """The id, scan group and fingerprint of each case, oldest first."""
    with transaction() as session:
        return session.execute(_FINGERPRINTS).all()


def sharing_scans(case: CaseRow) -> Sequence[Any]:
    """The name and cohort of each other case of its scan group."""
    query = select(CaseRow.name, CaseRow.cohort).where(CaseRow.id != case.id, CaseRow.scan_group.is_not(None))
    with transaction() as session:
        return session.execute(query.filter_by(scan_group=case.scan_group)).all()


def earlier_scan(case: CaseRow) -> CaseRow | None:
    """The same patient's last case in the cohort before this one."""
    if case.scan_date is None:
        return None
    query = (
        select(CaseRow)
        .filter_by(cohort=case.cohort, patient=case.patient)
        .where(CaseRow.scan_date < case.scan_date)
    )
    with transaction() as session:
        return session.scalar(query.order_by(CaseRow.scan_date.desc(), CaseRow.id).limit(1))


def set_columns(case_id: int, **values: Any) -> None:
    with changing() as session:
        session.execute(update(CaseRow).filter_by(id=case_id).values(**values))


def add(case: CaseRow, files: Path, scan_group: Callable[[Any, Sequence[Any]], str]) -> CaseRow:
    """The folder `files` becomes the case's.

    `scan_group` is given its fingerprint and all stored ones, while no other case can be added.
    """
    with _changing_folders() as (session, marked):
        if session.scalar(select(CaseRow.id).filter_by(cohort=case.cohort, name=case.name)):
            raise InputError(f"Another import has just stored a case named {case.name} in '{case.cohort}'.")
        case.scan_group = scan_group(case.fingerprint, session.execute(_FINGERPRINTS).all())
        session.add(case)
        _mark(case, marked)
        files.rename(folder_of(case))
    return case


@dataclass(frozen=True)
class CaseEdit:
    """A case that nobody else can change or delete meanwhile. Changes to its rows are saved together."""

    row: CaseRow
    masks: list[PredictionRow]
    _session: Session
    _marked: list[str]

    def add_mask(self, mask: PredictionRow) -> None:
        self.masks.append(mask)
        self._session.add(mask)

    def remove_mask(self, mask: PredictionRow) -> None:
        self.masks.remove(mask)
        self._session.execute(delete(PredictionRow).filter_by(id=mask.id))

    def forget_scores(self, mask: PredictionRow) -> None:
        for table in (ScoreRow, LesionRow):
            self._session.execute(delete(table).filter_by(prediction_id=mask.id))

    def replace_folder(self, files: Path, name: str) -> None:
        """The old folder goes once the changes are saved."""
        _mark(self.row, self._marked)
        self.row.folder = name
        _mark(self.row, self._marked)
        files.rename(folder_of(self.row))


@contextmanager
def editing(case: CaseRow) -> Iterator[CaseEdit]:
    """Stops if the case was deleted, or got other scans, since `case` was read."""
    with _changing_folders() as (session, marked):
        row = session.get(CaseRow, case.id)
        if row is None or row.folder != case.folder:
            raise changed_meanwhile(case)
        masks = session.scalars(select(PredictionRow).filter_by(case_id=row.id).order_by(PredictionRow.id))
        yield CaseEdit(row, list(masks), session, marked)


def changed_meanwhile(case: CaseRow) -> InputError:
    return InputError(f"{case.name} was deleted, or got other scans, meanwhile. Nothing of this was stored.")


@contextmanager
def editing_all() -> Iterator[list[CaseRow]]:
    """All cases, which nobody else can change meanwhile. Changes to them are saved together."""
    with changing() as session:
        yield list(session.scalars(select(CaseRow).where(_HAS_SCANS)))


def remove(case_ids: Collection[int]) -> None:
    """The rows go first, so that none is left pointing at a missing file."""
    with _changing_folders() as (session, marked):
        for case in session.scalars(select(CaseRow).where(CaseRow.id.in_(case_ids), _HAS_SCANS)).all():
            _mark(case, marked)
            session.execute(delete(CaseRow).filter_by(id=case.id))


def settle_marked_folders() -> None:
    """Finishes what killed processes began. Only marked folders go: any other may be another database's."""
    if markers := list(data_dir("cases").glob(f"*{_UNFINISHED}")):
        with changing():  # a live process marks a folder only in such a block, so its outcome is known now
            pass
        _settle([marker.stem for marker in markers])


@contextmanager
def _changing_folders() -> Iterator[tuple[Session, list[str]]]:
    """Afterwards, each folder that was marked is removed unless a row points at it."""
    marked: list[str] = []
    try:
        with changing() as session:
            yield session, marked
    finally:
        _settle(marked)


def _mark(case: CaseRow, marked: list[str]) -> None:
    marked.append(case.folder)
    folder_of(case).with_suffix(_UNFINISHED).touch()


def _settle(folders: Sequence[str]) -> None:
    for name in folders:
        with transaction() as session:
            is_used = session.scalar(select(CaseRow.id).filter_by(folder=name)) is not None
        if not is_used:
            remove_folder(data_dir("cases") / name)
        (data_dir("cases") / f"{name}{_UNFINISHED}").unlink(missing_ok=True)
