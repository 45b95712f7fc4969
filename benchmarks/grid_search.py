"""Times a study beside plain scikit-learn: python -m benchmarks.grid_search TABLE TARGET [--folds N]

The peer runs the same selectors, classifiers and settings as one `GridSearchCV` for each pipeline, on the
same folds and on all cores. It does no calibration, vote or SHAP. The outer folds cost alike, so it
runs N of the ten, and is scaled up.
"""

import time
from pathlib import Path
from typing import Any

import numpy as np
import typer
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from engine.classifiers.estimators import GRIDS, new_estimator
from engine.classifiers.plans import INNER_FOLDS, OUTER_FOLDS, Plan, Samples
from engine.classifiers.selection import selections
from engine.evaluation.splits import patient_folds
from engine.reporting.studies.tables import study_headline
from engine.workflows.studies.request import StudyRequest
from engine.workflows.studies.run import run_study
from engine.workflows.studies.table_subjects import table_subjects


class Selector(TransformerMixin, BaseEstimator):
    def __init__(self, name: str) -> None:
        self.name = name

    def fit(self, values: np.ndarray, labels: np.ndarray) -> "Selector":
        self.columns_ = selections([self.name], values, labels, 0)[self.name]
        return self

    def transform(self, values: np.ndarray) -> Any:
        return values[:, self.columns_]


def peer_fold(training: Samples, test: Samples) -> None:
    inner = PredefinedSplit(patient_folds(training.patients.tolist(), training.labels, INNER_FOLDS, 0))
    for selector in Plan().selectors:
        for classifier in Plan().classifiers:
            steps = (
                SimpleImputer(strategy="median"),
                StandardScaler(),
                Selector(selector),
                new_estimator(classifier, 0),
            )
            grid = [{f"last__{key}": [value] for key, value in one.items()} for one in GRIDS[classifier]]
            pipeline = Pipeline(list(zip(("fill", "scale", "select", "last"), steps, strict=True)))
            search = GridSearchCV(pipeline, grid, scoring="roc_auc", cv=inner, n_jobs=-1, error_score="raise")
            search.fit(training.values, training.labels).predict(test.values)


def main(table: Path, target: str, folds: int = OUTER_FOLDS) -> None:
    request, started = StudyRequest(target, table=str(table)), time.perf_counter()
    _, study = run_study(request)
    ours, samples = time.perf_counter() - started, table_subjects(request).samples
    print(f"{ours:.0f} s: {study_headline(study)}", flush=True)
    outer, started = (
        patient_folds(samples.patients.tolist(), samples.labels, OUTER_FOLDS, 0),
        time.perf_counter(),
    )
    for fold in range(folds):
        peer_fold(samples.rows(outer != fold), samples.rows(outer == fold))
    theirs = (time.perf_counter() - started) * OUTER_FOLDS / folds
    print(f"GridSearchCV: {theirs:.0f} s, from {folds} of {OUTER_FOLDS} folds ({theirs / ours:.1f}x)")


if __name__ == "__main__":
    typer.run(main)
