"""Deletes cases, with every trace of them in the home."""

import gzip
import json
import re
from collections.abc import Collection, Sequence

from db import cases, jobs
from db.upkeep import empty_write_log, forget_in_schema_backups
from engine.workflows.cases.store import StoredCase
from engine.workflows.studies.forgetting import forget_cases


def delete_cases(case_ids: Collection[int]) -> None:
    """Removes their scans, masks and scores, and all that studies, jobs and copies of the database hold."""
    wanted = set(case_ids)
    rows = [row for row in cases.list_all() if row.id in wanted]
    if not rows:
        return
    # The cases themselves go last, so that a deletion which was cut off can be asked for again.
    for job in jobs.active():
        if job.arguments.get("case_id") in wanted:
            jobs.cancel(job.id)
    for row in rows:
        jobs.forget_naming(row.name)
    forget_cases(rows)
    forget_in_schema_backups(wanted, lambda record: _names_any(record, rows))
    cases.remove(wanted)
    empty_write_log()


def _names_any(study_record: bytes, rows: Sequence[StoredCase]) -> bool:
    text = gzip.decompress(study_record).decode()
    names = {name for row in rows for name in (row.name, row.patient)}
    spellings = {json.dumps(name, ensure_ascii=False)[1:-1] for name in names}
    spellings |= {json.dumps(name)[1:-1] for name in names}
    return any(re.search(rf'["\s]{re.escape(spelling)}["\s:]', text) for spelling in spellings)
