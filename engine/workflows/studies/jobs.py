"""The dashboard's jobs that run a study, save a classifier, and apply a saved classifier to a table."""

from dataclasses import dataclass, replace
from typing import Any

from db.files import data_dir
from engine.workflows.jobs.task import STAGED_TABLE, Lane, Outcome, Task
from engine.workflows.progress import Progress
from engine.workflows.studies.request import StudyRequest


@dataclass(frozen=True, kw_only=True)
class StudyStored(Outcome):
    study: str


@dataclass(frozen=True, kw_only=True)
class TableEstimates(Outcome):
    classifier: str
    rows: list[dict[str, Any]]
    table: str = ""


@dataclass(frozen=True)
class StudyTask(Task):
    kind = "study"
    outcome_type = StudyStored
    names_files = True

    request: StudyRequest
    staging: str | None = None
    """From `stage_table`, if the request names a table."""

    @property
    def title(self) -> str:
        if self.request.classifier:
            return f"Validate {self.request.classifier}"
        return f"Study of {self.request.target}"

    @property
    def lane(self) -> Lane:
        return Lane.BATCH

    @property
    def staged_folder(self) -> str | None:
        return self.staging

    def run(self, progress: Progress) -> StudyStored:
        from engine.workflows.studies.run import run_study

        request = self.request
        if self.staging:
            request = replace(request, table=str(data_dir("uploads") / self.staging / STAGED_TABLE))
        study_id, _ = run_study(request, progress)
        return StudyStored(study=str(study_id))


@dataclass(frozen=True)
class TableDiagnosisTask(Task):
    kind = "table_diagnosis"
    outcome_type = TableEstimates
    names_files = True

    classifier: str
    name: str
    """Of the table's file."""
    staging: str

    @property
    def title(self) -> str:
        return f"Apply {self.classifier} to a table"

    @property
    def staged_folder(self) -> str:
        return self.staging

    def run(self, progress: Progress) -> TableEstimates:
        from engine.reporting.studies.estimates import estimate_rows
        from engine.workflows.diagnosis.compute import diagnose_table
        from engine.workflows.diagnosis.saved_classifiers import classifier_named

        path = data_dir("uploads") / self.staging / STAGED_TABLE
        found = diagnose_table(path, self.name, classifier_named(self.classifier))
        return TableEstimates(classifier=self.classifier, rows=estimate_rows(found), table=self.name)


@dataclass(frozen=True)
class SaveClassifierTask(Task):
    kind = "save_classifier"

    study: str
    pipeline: str
    name: str

    @property
    def title(self) -> str:
        return f"Save the classifier {self.name}"

    def run(self, progress: Progress) -> Outcome:
        from engine.workflows.diagnosis.saving import save_classifier
        from engine.workflows.studies.store import load_study

        notes = save_classifier(load_study(self.study), self.pipeline, self.name)
        return Outcome(summary=f"{self.name} is saved. It is listed under Classifiers.", notes=notes)
