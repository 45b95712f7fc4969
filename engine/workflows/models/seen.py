"""Which patients a trained model or classifier has seen.

Whoever holds a patient's scan can match it to its fingerprint, so this is kept in the home, apart from
the folders that people pass on. Only the records of shipped models, whose data is public, are published.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from urllib.parse import quote

import engine
from db.files import data_dir, home, write_whole
from engine.errors import InputError

SEEN_FOLDER = "seen"
SHIPPED_RECORDS = Path(engine.__file__).with_name("pretrained") / SEEN_FOLDER


@dataclass(frozen=True)
class SeenPatients:
    """What `seen_by` takes."""

    fingerprints: list[dict[str, str]]
    seen_cases: set[str]
    """Names, by which a case that has no fingerprint is recognised."""

    @classmethod
    def of(cls, cases: Iterable[tuple[str, Mapping[str, str] | None]]) -> "SeenPatients":
        """From each case's name and fingerprint. A name is kept only where there is no fingerprint."""
        fingerprints = []
        names = set()
        for name, fingerprint in cases:
            if fingerprint:
                fingerprints.append(dict(fingerprint))
            else:
                names.add(name)
        return cls(fingerprints, names)


def remember_patients(version: str, patients: SeenPatients) -> None:
    """`version` is the digest on the card, so the record outlives a change of the model's name."""
    fields = {"fingerprints": patients.fingerprints, "names": sorted(patients.seen_cases)}
    write_whole(data_dir(SEEN_FOLDER) / _file_name(version), json.dumps(fields).encode())


def recall_patients(version: str) -> SeenPatients | None:
    """None for a model that was trained elsewhere."""
    for folder in (SHIPPED_RECORDS, home() / SEEN_FOLDER):
        path = folder / _file_name(version)
        if path.exists():
            return _read_record(path, path.stat().st_mtime_ns)
    return None


def forget_patients(version: str) -> None:
    (home() / SEEN_FOLDER / _file_name(version)).unlink(missing_ok=True)


def _file_name(version: str) -> str:
    return f"{quote(version, safe='')}.json"  # a card may come from anyone


@lru_cache(maxsize=256)
def _read_record(path: Path, _modified: int) -> SeenPatients:
    try:
        fields = json.loads(path.read_bytes())
        return SeenPatients(fields["fingerprints"], set(fields["names"]))
    except (ValueError, TypeError, KeyError) as error:
        raise InputError(
            f"{path}, the record of a model's training patients, is damaged. Restore it from a backup, "
            "or delete it, and the model's training overlap will be unknown."
        ) from error
