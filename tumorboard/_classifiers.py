"""Applying classifiers to a case, and comparing them in a study."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from plotly import graph_objects

from engine.classifiers import records
from engine.reporting.studies import tables
from engine.reporting.studies.charts import study_figure
from engine.reporting.studies.estimates import Diagnosis
from engine.workflows.diagnosis.compute import CaseClassifier
from engine.workflows.diagnosis.saved_classifiers import classifier_named, scan_classifiers
from engine.workflows.home.outputs import save_bytes
from engine.workflows.home.scratch import private_temp
from engine.workflows.models.runnable import find_model
from engine.workflows.studies.request import StudyRequest
from engine.workflows.studies.store import as_html, as_pdf
from tumorboard._cases import LoadedCase, as_case
from tumorboard._inputs import PathLike, path_of, warn


def diagnose(
    case: LoadedCase | PathLike,
    classifiers: Sequence[str] | str = (),
    *,
    model: PathLike | None = None,
    confirmed: bool = False,
) -> Diagnosis:
    """Give each classifier's probabilities for a case. They are estimates: a diagnosis needs tissue.

    Args:
        case: What `load` gave, or a case's folder.
        classifiers: Names that `tumorboard models` lists. With none, all that take scans.
        model: The segmenter whose mask to use. With none, the reference, or else cascade-unet's mask.
        confirmed: Whether someone has checked the mask. After treatment, there is no estimate without it.

    Returns:
        `.estimates` by classifier, `.not_offered` with the reasons, and `.to_dict()`, the command's JSON.

    Example:
        tb.diagnose(case).estimates["grade-radiomics"].probabilities
    """
    names = [classifiers] if isinstance(classifiers, str) else classifiers
    chosen = [classifier_named(name) for name in names] or scan_classifiers()
    segmenter = str(model) if model else None
    if segmenter:
        find_model(segmenter)
    return CaseClassifier(as_case(case)._loaded, segmenter, confirmed=confirmed).diagnose(chosen)


class StudyResult:
    """Classifiers compared by nested cross-validation. `study` makes it."""

    def __init__(self, record: records.Study) -> None:
        self._record = record

    @property
    def headline(self) -> str:
        """The finding, in a sentence or two."""
        return tables.study_headline(self._record)

    @property
    def results(self) -> pd.DataFrame:
        """A row for each pipeline, best first, with the columns of `study --csv`."""
        return pd.DataFrame(tables.result_rows(self._record))

    @property
    def predictions(self) -> pd.DataFrame:
        """A row for each pipeline and held-out patient, with the columns of `study --patients-csv`."""
        return pd.DataFrame(tables.patient_rows(self._record, self._record.results))

    def figure(self, name: str = "roc") -> graph_objects.Figure:
        """One of the Diagnosis page's charts. An unknown name gives the list."""
        return graph_objects.Figure(study_figure(self._record, name))

    def to_pdf(self, path: PathLike) -> None:
        """Write the study's report."""
        save_bytes(path_of(path), as_pdf(self._record))

    def to_html(self, path: PathLike) -> None:
        """Write the study's report as one HTML file."""
        save_bytes(path_of(path), as_html(self._record))

    def save_classifier(self, name: str, pipeline: str | None = None) -> None:
        """Keep a pipeline, by default the leading one, as a classifier that can be applied to new cases."""
        from engine.workflows.diagnosis.saving import save_classifier

        warn(save_classifier(self._record, pipeline, name))

    def __repr__(self) -> str:
        return f"<Study: {self.headline}>"


def study(
    table: pd.DataFrame | PathLike | None = None,
    *,
    target: str,
    cohort: str | None = None,
    kind: str = "grid",
    name: str | None = None,
    positive: Any = None,
    seed: int = 0,
    patient: str | None = None,
    drop: Sequence[str] = (),
    keep: Sequence[str] = (),
    covariates: Sequence[str] = (),
    probabilities: Sequence[str] = (),
    group: str | None = None,
    combat: str | None = None,
    volume: str | None = None,
    repeats: int = 1,
    hold_out: bool = False,
) -> StudyResult:
    """Compare classifiers on a table or a stored cohort. The study is stored, and the dashboard lists it.

    Args:
        table: A row for each case: a DataFrame, or a CSV or Excel file. A named index counts as a column.
        target: The column that holds the classes.
        cohort: A stored cohort, in place of a table.
        kind: "grid", or a paper's method, as for `--kind`.
        name: What the Diagnosis page calls it.
        positive: The class that sensitivity is of.
        seed: Of the folds.
        patient: The column that says whose each row is. With none, it is looked for.
        drop: Columns that are not to be features.
        keep: Columns that are to be features, though they look unfit.
        covariates: Clinical columns, which are always kept in the model.
        probabilities: Columns with other classifiers' probabilities of the positive class.
        group: A column, such as the site, whose values are left out in turn.
        combat: A column, such as the site, to harmonise features across.
        volume: The column for the volume baseline. With none, the whole tumour's.
        repeats: How often to draw the folds, for a mean and its spread.
        hold_out: Whether to keep a cohort's test split out, and score it once.

    Example:
        result = tb.study(frame, target="grade")
        result.figure("roc").show()
    """
    with _as_table_file(table) as (path, table_name):
        request = StudyRequest(
            target=target,
            cohort=cohort,
            table=path,
            table_name=table_name,
            recipe=kind,
            name=name,
            positive=None if positive is None else str(positive),
            seed=seed,
            patient_column=patient,
            drop=drop,
            keep=keep,
            covariates=covariates,
            probabilities=probabilities,
            group=group,
            combat=combat,
            volume=volume,
            repeats=repeats,
            hold_out=hold_out,
        )
        return _run(request)


def validate(
    classifier: str,
    table: pd.DataFrame | PathLike | None = None,
    *,
    target: str,
    cohort: str | None = None,
    name: str | None = None,
    patient: str | None = None,
) -> StudyResult:
    """Score a frozen classifier on patients that it has not seen. The result is stored as a study.

    Args:
        classifier: The name of a saved or shipped classifier.
        table: A row for each case, with the columns that the classifier learnt from.
        target: The column that holds the classes.
        cohort: A stored cohort, in place of a table.
        name: What the Diagnosis page calls it.
        patient: The column that says whose each row is. With none, it is looked for.

    Example:
        tb.validate("mine", other_hospital, target="grade").results
    """
    with _as_table_file(table) as (path, table_name):
        request = StudyRequest(
            target=target,
            cohort=cohort,
            table=path,
            table_name=table_name,
            name=name,
            patient_column=patient,
            classifier=classifier,
        )
        return _run(request)


def _run(request: StudyRequest) -> StudyResult:
    from engine.workflows.studies.run import run_study

    _, record = run_study(request)
    warn(tables.study_notes(record))
    return StudyResult(record)


@contextmanager
def _as_table_file(table: pd.DataFrame | PathLike | None) -> Iterator[tuple[str | None, str | None]]:
    """Its path, and what to call it. A frame is written out, so that it is screened as a file is."""
    if table is None:
        yield None, None
    elif not isinstance(table, pd.DataFrame):
        yield str(path_of(table)), None
    else:
        with private_temp(), tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "table.csv")
            table.to_csv(path, index=any(table.index.names))
            yield str(path), "the table"
