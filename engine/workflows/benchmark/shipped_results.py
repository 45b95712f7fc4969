"""Our models' per-case results on the test patients: a cohort that has scores, but no scans.

The file is JSON. Each table has a header and then one row a line, and each score has a column.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

from filelock import FileLock

from db import benchmarks, cases
from db.files import data_dir
from engine.evaluation.registry import SCORES_VERSION
from engine.imaging.preprocessing.fingerprint import first_matches
from engine.imaging.preprocessing.preparation import PREPARATION_VERSION
from engine.imaging.tumour_types import TumourType
from engine.workflows.cases.store import SHIPPED_COHORT, StoredCase
from engine.workflows.models.runnable import RESULTS_FILE

Tables = dict[str, list[dict[str, Any]]]

_CASE_COLUMNS = ("name", "patient", "split", "fingerprint", "reference_volumes_ml")
_SCORE_KEYS = ("prediction_id", "region", "rules")
_LOCAL_COLUMNS = (
    *("id", "scan_digest", "reference_digest", "preparation_version", "version"),
    *("file", "maps_file", "created"),
)


def decode_results(content: bytes) -> Tables:
    return {
        name: [dict(zip(header, row, strict=True)) for row in rows]
        for name, (header, *rows) in json.loads(content).items()
    }


def ensure_shipped_results() -> None:
    """Load them into a database that lacks them, or has those of another release."""
    content = RESULTS_FILE.read_bytes()
    digest = hashlib.sha256(content + SCORES_VERSION.encode()).hexdigest()
    with FileLock(data_dir() / "shipped-results.lock"):
        if benchmarks.scan_digests(SHIPPED_COHORT) == {digest}:
            return
        tables = decode_results(content)
        tables["scores"] = [_packed(row) for row in tables["scores"]]
        local: dict[str, dict[str, Any]] = {
            "cases": {
                "cohort": SHIPPED_COHORT,
                "synthetic": False,
                "folder": "",
                "files": {},
                "warnings": [],
                "scan_digest": digest,
                "reference_digest": digest,
            },
            "predictions": {"scan_digest": digest, "preparation_version": PREPARATION_VERSION, "file": ""},
            # With no scans they cannot be computed again, so a score that they lack stays empty.
            "scores": {"reference_digest": digest, "version": SCORES_VERSION},
            "lesions": {"reference_digest": digest},
        }
        filled = {name: [row | local[name] for row in rows] for name, rows in tables.items()}
        benchmarks.replace_cohort(SHIPPED_COHORT, filled)


def _packed(score: Mapping[str, Any]) -> dict[str, Any]:
    values = {name: value for name, value in score.items() if name not in _SCORE_KEYS and value is not None}
    return {key: score[key] for key in _SCORE_KEYS} | {"values": values}


def encode_results(
    compared: Sequence[Any], prediction_ids: Sequence[Sequence[int]], tumour_type: TumourType
) -> bytes:
    """Takes a benchmark's cases, and the ids of each one's predictions."""
    tables: Tables = {name: [] for name in ("cases", *benchmarks.RESULT_TABLES)}
    for position, (case, ids) in enumerate(zip(compared, prediction_ids, strict=True)):
        described = {name: getattr(case, name) for name in _CASE_COLUMNS}
        tables["cases"].append(described | {"tumour_type": tumour_type})
        for prediction_id in ids:
            positions = {"case_id": position, "prediction_id": len(tables["predictions"])}
            for name, rows in benchmarks.results_of(prediction_id).items():
                for row in rows:
                    if row.get("reference_digest", case.reference_digest) == case.reference_digest:
                        tables[name].append(_portable(row, positions))
    text = ",\n".join(f'"{name}": [\n{_lines(rows)}\n]' for name, rows in tables.items())
    return ("{" + text + "}\n").encode()


def _portable(row: Mapping[str, Any], positions: Mapping[str, int]) -> dict[str, Any]:
    kept: dict[str, Any] = {
        key: positions.get(key, value) for key, value in row.items() if key not in _LOCAL_COLUMNS
    }
    scores: dict[str, Any] = kept.pop("values", {})
    return kept | scores


def _lines(rows: Sequence[Mapping[str, Any]]) -> str:
    header = list(dict.fromkeys(name for row in rows for name in row))
    cells = json.dumps([[row.get(name) for name in header] for row in rows])
    rounded = json.loads(cells, parse_float=lambda text: round(float(text), 6))
    return ",\n".join(json.dumps(line, separators=(",", ":")) for line in (header, *rounded))


def case_with_scans(case_id: int) -> StoredCase | None:
    """The case itself or, for a shipped result, a stored case of the same scans."""
    row = cases.get(case_id)
    if row:
        return row
    wanted = [case.fingerprint for case in benchmarks.cases_of(SHIPPED_COHORT) if case.id == case_id]
    if not wanted:
        return None
    stored = cases.fingerprints()
    [match] = first_matches(wanted, [case.fingerprint for case in stored])
    return cases.get(stored[match].id) if match >= 0 else None
