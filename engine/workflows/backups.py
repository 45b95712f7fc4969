"""All that a user has stored, as one zip file and back."""

import shutil
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

from db import cases, predictions, studies
from db.connection import DATABASE_FILE, RESTORE_MARKER, changing, current_engine, explained
from db.files import data_dir, home, remove_folder, whole_file
from db.schema import copy_rows, migrate, revision_of, snapshot, sqlite_at
from db.upkeep import forget_passing_rows, referenced_files
from engine.errors import InputError
from engine.imaging.formats.archives import explained_archive
from engine.workflows.cases.damage import damage_message, damaged_files, damaged_masks, mask_damage_message
from engine.workflows.cases.pseudonyms import PSEUDONYMS_FOLDER
from engine.workflows.home.secret import CHECK_FILE, SECRET_FILE, secret_problem
from engine.workflows.models.seen import SEEN_FOLDER
from engine.workflows.progress import Progress, part_of, silent

_OTHER_FOLDERS = ("models", "classifiers", "training", "searches", SEEN_FOLDER, PSEUDONYMS_FOLDER)
_FOLDERS = ("cases", *_OTHER_FOLDERS)
_LEFT_OUT = ("*.lock", "*.partial", "*.unfinished")
_TRIES = 3


@dataclass(frozen=True)
class Backup:
    file_count: int
    damage: list[str]
    """What was damaged, and is left out. A damaged case keeps its details and its other files."""


def back_up(path: Path, progress: Progress = silent) -> Backup:
    """Checks every case's files, and saves all that is sound. The dashboard may be running."""
    if path.exists():
        raise InputError(f"{path} exists already. Choose a new name.")
    path.parent.mkdir(parents=True, exist_ok=True)
    cases.settle_marked_folders()
    damaged, messages = _find_damage(part_of(progress, 0, 2))
    if problem := secret_problem():
        damaged |= {SECRET_FILE}
        messages.append(problem)
    for _ in range(_TRIES):
        try:
            return Backup(_write_backup(path, damaged, part_of(progress, 1, 2)), messages)
        except FileNotFoundError:  # something was deleted or replaced meanwhile
            continue
    raise InputError("Files kept being deleted or replaced meanwhile, so nothing was saved. Run this again.")


def _find_damage(progress: Progress) -> tuple[set[str], list[str]]:
    """The damaged files, by their paths in the home, and a message for each case or mask."""
    rows = cases.list_all()
    paths = set()
    messages = []
    for index, row in enumerate(rows):
        progress(index / len(rows), "Checking the cases")
        files = damaged_files(row)
        masks = damaged_masks(row, predictions.all_of_case(row.id))
        if not files and not masks:
            continue
        still_used = {name for name in referenced_files(current_engine()) if f"/{row.folder}/" in name}
        names = [*files, *(name for mask in masks for name in (mask.file, mask.maps_file))]
        lost = still_used & {f"cases/{row.folder}/{name}" for name in names}
        if not lost:  # they were deleted meanwhile
            continue
        paths |= lost
        if files:
            messages.append(damage_message(row, list(files.values())))
            cases.set_columns(row.id, damage=messages[-1])
        messages += [mask_damage_message(row, mask) for mask in masks]
    return paths, messages


def _write_backup(path: Path, left_out: set[str], progress: Progress) -> int:
    with tempfile.TemporaryDirectory() as scratch, whole_file(path) as partial:
        # The database comes first: a file never changes, and is there before any row points at it.
        database = Path(scratch, DATABASE_FILE)
        with explained():
            snapshot(current_engine(), database)
        with sqlite_at(database) as copy:
            forget_passing_rows(copy)
            names = sorted((referenced_files(copy) | _other_files()) - left_out)
        partial.touch(0o600)
        with zipfile.ZipFile(partial, "w", strict_timestamps=False) as archive:
            archive.write(database, DATABASE_FILE, zipfile.ZIP_DEFLATED)
            for index, name in enumerate(names):
                progress(index / len(names), "Backing up")
                archive.write(home() / name, name)
    return len(names) + 1


def _other_files() -> set[str]:
    files = [file for name in _OTHER_FOLDERS for file in data_dir(name).rglob("*")]
    files += [home() / SECRET_FILE, home() / CHECK_FILE]
    paths = [file.relative_to(home()) for file in files if file.is_file()]
    return {path.as_posix() for path in paths if not any(map(_is_left_out, path.parts))}


def _is_left_out(name: str) -> bool:
    return any(Path(name).match(pattern) for pattern in _LEFT_OUT)


def restore(path: Path, progress: Progress = silent) -> None:
    """Into a home, and a database, that hold nothing of a user's. It can be run again if it is cut off."""
    marker = data_dir() / RESTORE_MARKER
    has_files = any(any(data_dir(name).glob("*/")) for name in _FOLDERS)
    if (has_files and not marker.exists()) or cases.list_all() or studies.list_all():
        raise InputError(
            f"{home()} holds cases, models or studies already. Set TUMORBOARD_HOME to a new folder."
        )
    with tempfile.TemporaryDirectory() as scratch:
        unpacked = Path(scratch)
        _unpack(path, unpacked, progress)
        with sqlite_at(unpacked / DATABASE_FILE) as copy:
            with explained(f"The database in {path} is damaged. Use another backup."):
                revision_of(copy, str(path))
                migrate(copy)
            marker.touch()
            _move_in(unpacked)
            with copy.connect() as source, changing() as session:
                copy_rows(source, session.connection())
    marker.unlink()


def _unpack(path: Path, folder: Path, progress: Progress) -> None:
    with explained_archive(str(path)), zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        if DATABASE_FILE not in names:
            raise InputError(f"{path} is not a Tumorboard backup: it has no {DATABASE_FILE}.")
        for index, name in enumerate(names):
            progress(index / len(names), "Restoring")
            archive.extract(name, folder)


def _move_in(unpacked: Path) -> None:
    for name in _FOLDERS:
        if (unpacked / name).exists():
            remove_folder(data_dir(name))
            shutil.move(unpacked / name, home() / name)
    if (unpacked / SECRET_FILE).exists() or (unpacked / CHECK_FILE).exists():
        for name in (CHECK_FILE, SECRET_FILE):  # the pair is the backup's, never half this home's
            (home() / name).unlink(missing_ok=True)
            if (unpacked / name).exists():
                shutil.move(unpacked / name, home() / name)
