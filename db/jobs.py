"""The job queue. Each change is one conditional UPDATE, so workers cannot both win."""

import datetime
import json
import re
from typing import Any

from sqlalchemy import ColumnElement, delete, func, select, update

from db.connection import transaction
from db.tables import JobRow, now

ACTIVE = ("queued", "running")
MAX_ATTEMPTS = 2
STALE_AFTER = datetime.timedelta(seconds=20)
_LAST_ACTIVE = func.coalesce(JobRow.heartbeat, JobRow.created)
_HAS_ENDED = JobRow.status.not_in(ACTIVE)
_IS_LISTED = func.coalesce(JobRow.result["is_listed"].as_boolean(), True)


def submit(kind: str, lane: str, arguments: dict[str, Any], result: dict[str, Any] | None = None) -> int:
    job = JobRow(kind=kind, lane=lane, arguments=arguments, result=result or {})
    with transaction() as session:
        session.add(job)
    return job.id


def get(job_id: int) -> JobRow | None:
    with transaction() as session:
        return session.get(JobRow, job_id)


def active() -> list[JobRow]:
    with transaction() as session:
        return list(session.scalars(select(JobRow).where(JobRow.status.in_(ACTIVE)).order_by(JobRow.id)))


def ended(most: int) -> list[JobRow]:
    """Return the listed jobs that have ended, the last to end first."""
    query = select(JobRow).where(_HAS_ENDED, _IS_LISTED).order_by(_LAST_ACTIVE.desc()).limit(most)
    with transaction() as session:
        return list(session.scalars(query))


def claim(lane: str) -> JobRow | None:
    """Take the lane's oldest waiting job, or one whose worker has died."""
    for job in active():
        abandoned = job.heartbeat is not None and job.heartbeat < now() - STALE_AFTER
        if job.lane != lane or (job.status == "running" and not abandoned):
            continue
        unchanged = (JobRow.id == job.id, JobRow.status == job.status, JobRow.attempts == job.attempts)
        if job.attempts >= MAX_ATTEMPTS:
            reason = "The worker stopped twice while on this job. It may have run out of memory."
            _update(*unchanged, status="failed", message=reason, arguments={})
        elif _update(*unchanged, status="running", attempts=job.attempts + 1, heartbeat=now()):
            job.status = "running"
            job.attempts += 1
            return job
    return None


def abandon(lane: str) -> None:
    """For a lane whose worker is known to have ended: its job need not wait to be found stale."""
    _update(JobRow.lane == lane, JobRow.status == "running", heartbeat=now() - 2 * STALE_AFTER)


def report(job: JobRow, **values: Any) -> bool:
    """Beat the heart and set `values`. False once the job is cancelled, or is another worker's."""
    ours = (JobRow.id == job.id, JobRow.status == "running", JobRow.attempts == job.attempts)
    return _update(*ours, heartbeat=now(), **values)


def cancel(job_id: int) -> None:
    _update(JobRow.id == job_id, JobRow.status.in_(ACTIVE), status="cancelled", arguments={})


def forget(job_id: int) -> None:
    with transaction() as session:
        session.execute(delete(JobRow).filter_by(id=job_id))


def forget_ended(*, listed_after: datetime.timedelta, others_after: datetime.timedelta) -> None:
    with transaction() as session:
        session.execute(delete(JobRow).where(_HAS_ENDED, _IS_LISTED, now() - listed_after > _LAST_ACTIVE))
        session.execute(delete(JobRow).where(_HAS_ENDED, ~_IS_LISTED, now() - others_after > _LAST_ACTIVE))


def forget_naming(name: str) -> None:
    """Forget the jobs that have ended and whose messages hold the name of a case that is being deleted."""
    as_in_json = json.dumps(name, ensure_ascii=False)[1:-1]
    whole_name = re.compile(rf"(?<![^\W_]){re.escape(as_in_json)}(?![^\W_])")
    with transaction() as session:
        for job in session.scalars(select(JobRow).where(_HAS_ENDED)).all():
            if whole_name.search(json.dumps([job.message, job.result], ensure_ascii=False)):
                session.delete(job)


def _update(*conditions: ColumnElement[bool], **values: Any) -> bool:
    with transaction() as session:
        changed = session.scalar(update(JobRow).where(*conditions).values(**values).returning(JobRow.id))
    return changed is not None
