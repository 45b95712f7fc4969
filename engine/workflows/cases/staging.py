"""Files on their way from the browser to a worker. They wait on disk, under numbers and not their names."""

import json
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import IO, Any, cast

from db.files import data_dir, new_name, remove_folder, write_whole
from engine.errors import InputError
from engine.imaging.discovery.found import Choices, FoundCase
from engine.imaging.discovery.search import members_at
from engine.imaging.formats.archives import members_of
from engine.workflows.cases.plan import ImportPlan, plan_import
from engine.workflows.cases.store import require_name
from engine.workflows.home.access import Access

_MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Staging:
    name: str

    @property
    def folder(self) -> Path:
        return data_dir("uploads") / self.name

    @classmethod
    def new(cls) -> "Staging":
        (staging := cls(new_name())).folder.mkdir()
        staging._write({"files": [], "folder": None, "corrections": []})
        return staging

    @property
    def exists(self) -> bool:
        return (self.folder / _MANIFEST).exists()

    @property
    def contents(self) -> tuple[int, str | None]:
        """The number of files, and the folder of this machine that stands in their place."""
        manifest = self._read()
        return len(manifest["files"]), manifest["folder"]

    def add(self, files: Iterable[tuple[str, IO[bytes]]]) -> None:
        """A file takes the place of one of its name from an earlier drop."""
        manifest, added = self._read(), []
        for name, file in files:
            file.seek(0)
            with (self.folder / (stored := new_name())).open("wb") as copy:
                shutil.copyfileobj(file, copy)
            added.append((name, stored))
        again = {name for name, _ in added if Path(name).suffix.lower() not in ("", ".dcm", ".ima")}
        kept = [(name, stored) for name, stored in manifest["files"] if name not in again]
        self._write(manifest | {"files": kept + added, "folder": None})

    def use_folder(self, path: Path) -> None:
        Access.current().require_inside_roots(path)
        self._write(self._read() | {"files": [], "folder": str(path.absolute())})

    def plan(self) -> ImportPlan:
        manifest = self._read()
        if manifest["folder"]:
            members, access = members_at(Path(manifest["folder"])), Access.current()
            for source in {member.source for member in members}:
                access.require_inside_roots(cast(Path, source))
            return plan_import(members, manifest["folder"])
        members = []
        for name, stored in manifest["files"]:
            members += members_of(name, self.folder / stored)
        return plan_import(members, "The upload")

    def keep_corrections(self, found: Sequence[FoundCase], corrected: Sequence[FoundCase]) -> None:
        """`corrected` are the cases of `plan`, with the names, roles and choices that the user has given."""
        for case in corrected:
            require_name("case", case.name)
            if (
                case.identity
                and case.identity.is_in(case.name)
                and case.name not in (one.name for one in found)
            ):
                raise InputError(
                    "A case's name holds the patient's name, number or birth date. Use a pseudonym."
                )
        if len({case.name for case in corrected}) < len(corrected):
            raise InputError("Two of these cases have the same name. Rename one.")
        corrections = [
            {
                "found": _outline(before),
                "name": case.name,
                "roles": [one.role for one in case.entries],
                "choices": asdict(case.choices),
            }
            for before, case in zip(found, corrected, strict=True)
        ]
        self._write(self._read() | {"corrections": corrections})

    def corrected_plan(self) -> ImportPlan:
        plan, corrections = self.plan(), self._read()["corrections"]
        if [_outline(case) for case in plan.cases] != [one["found"] for one in corrections]:
            raise InputError("The files have changed since they were looked at. Add them again.")
        return replace(plan, cases=[_corrected(*pair) for pair in zip(plan.cases, corrections, strict=True)])

    def remove(self) -> None:
        remove_folder(self.folder)

    def _read(self) -> dict[str, Any]:
        if not self.exists:
            raise InputError("These files waited for over an hour, and were cleared away. Add them again.")
        return dict(json.loads((self.folder / _MANIFEST).read_bytes()))

    def _write(self, manifest: Mapping[str, Any]) -> None:
        write_whole(self.folder / _MANIFEST, json.dumps(manifest).encode())


def _outline(case: FoundCase) -> list[str]:
    return [case.name, *(entry.name for entry in case.entries)]


def _corrected(case: FoundCase, correction: Mapping[str, Any]) -> FoundCase:
    entries = tuple(
        replace(one, role=role) for one, role in zip(case.entries, correction["roles"], strict=True)
    )
    return replace(case, name=correction["name"], entries=entries, choices=Choices(**correction["choices"]))
