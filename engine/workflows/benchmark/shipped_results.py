"""Our models' per-case results on the test patients: a cohort that has scores, but no scans."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from db import benchmarks, cases
from db.files import data_dir
from engine.imaging.preprocessing.fingerprint import first_matches
from engine.imaging.preprocessing.preparation import PREPARATION_VERSION
from engine.workflows.cases.store import SHIPPED_COHORT, StoredCase
from engine.workflows.models.runnable import RESULTS_FILE

if TYPE_CHECKING:
    from engine.workflows.benchmark.store import Benchmark

_CASE_COLUMNS = ("name", "patient", "split", "fingerprint", "reference_volumes_ml")
_LOCAL_COLUMNS = (
    "id",
    "scan_digest",
    "reference_digest",
    "preparation_version",
    "file",
    "maps_file",
    "created",
)


def ensure_shipped_results() -> None:
    """Load them into a database that lacks them, or has those of another release."""
    content = RESULTS_FILE.read_bytes()
    digest = hashlib.sha256(content).hexdigest()
    with FileLock(data_dir() / "shipped-results.lock"):
        if benchmarks.scan_digests(SHIPPED_COHORT) == {digest}:
            return
        filled: dict[str, dict[str, Any]] = {
            "cases": {"cohort": SHIPPED_COHORT, "synthetic": False, "folder": "", "files": {}, "warnings": []}
            | {"scan_digest": digest, "reference_digest": digest},
            "predictions": {"scan_digest": digest, "preparation_version": PREPARATION_VERSION, "file": ""},
            "scores": {"reference_digest": digest},
            "lesions": {"reference_digest": digest},
        }
        tables = {
            name: [dict(zip(header, row, strict=True)) | filled[name] for row in rows]
            for name, (header, *rows) in json.loads(content).items()
        }
        benchmarks.replace_cohort(SHIPPED_COHORT, tables)


def encode_results(benchmark: "Benchmark", tumour_type: str) -> bytes:
    """JSON, with a header and then one row a line for each table."""
    tables: dict[str, list[dict[str, Any]]] = {"cases": [], **{name: [] for name in benchmarks.RESULT_TABLES}}
    for position, (case, ids) in enumerate(zip(benchmark.cases, benchmark.prediction_ids, strict=True)):
        tables["cases"].append(
            {name: getattr(case, name) for name in _CASE_COLUMNS} | {"tumour_type": tumour_type}
        )
        for prediction_id in ids.tolist():
            positions = {"case_id": position, "prediction_id": len(tables["predictions"])}
            for name, rows in benchmarks.results_of(prediction_id).items():
                tables[name] += [
                    {
                        key: positions.get(key, value)
                        for key, value in row.items()
                        if key not in _LOCAL_COLUMNS
                    }
                    for row in rows
                    if row.get("reference_digest", case.reference_digest) == case.reference_digest
                ]
    return (
        "{" + ",\n".join(f'"{name}": [\n{_lines(rows)}\n]' for name, rows in tables.items()) + "}\n"
    ).encode()


def _lines(rows: Sequence[Mapping[str, Any]]) -> str:
    rounded = json.loads(
        json.dumps([list(row.values()) for row in rows]), parse_float=lambda text: round(float(text), 6)
    )
    return ",\n".join(json.dumps(line, separators=(",", ":")) for line in (list(rows[0]), *rounded))


def case_with_scans(case_id: int) -> StoredCase | None:
    """The case itself or, for a shipped result, a stored case of the same scans."""
    if row := cases.get(case_id):
        return row
    stored = cases.fingerprints()
    wanted = [case.fingerprint for case in benchmarks.cases_of(SHIPPED_COHORT) if case.id == case_id]
    matches = first_matches(wanted, [one.fingerprint for one in stored])
    return cases.get(stored[matches[0]].id) if wanted and matches[0] >= 0 else None
