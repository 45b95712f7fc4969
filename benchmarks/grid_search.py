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

from engine.classifiers.fitting.estimators import KINDS, new_estimator
from engine.classifiers.fitting.selection import selections
from engine.classifiers.plans import INNER_FOLDS, OUTER_FOLDS, Plan, Samples
from engine.evaluation.splits import patient_folds
from engine.reporting.studies.tables import study_headline
from engine.workflows.studies.compute import compute_study
from engine.workflows.studies.request import StudyRequest
from engine.workflows.studies.subjects.table import table_subjects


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
            grid = [
                {f"last__{key}": [value] for key, value in setting.items()}
                for setting in KINDS[classifier].grid
            ]
            pipeline = Pipeline(list(zip(("fill", "scale", "select", "last"), steps, strict=True)))
            search = GridSearchCV(pipeline, grid, scoring="roc_auc", cv=inner, n_jobs=-1, error_score="raise")
            search.fit(training.values, training.labels).predict(test.values)


def main(table: Path, target: str, folds: int = OUTER_FOLDS) -> None:
    request = StudyRequest(target, table=str(table))
    started = time.perf_counter()
    study = compute_study(request)
    ours = time.perf_counter() - started
    samples = table_subjects(request).samples
    print(f"{ours:.0f} s: {study_headline(study)}", flush=True)
    outer = patient_folds(samples.patients.tolist(), samples.labels, OUTER_FOLDS, 0)
    started = time.perf_counter()
    for fold in range(folds):
        peer_fold(samples.rows(outer != fold), samples.rows(outer == fold))
    theirs = (time.perf_counter() - started) * OUTER_FOLDS / folds
    print(f"GridSearchCV: {theirs:.0f} s, from {folds} of {OUTER_FOLDS} folds ({theirs / ours:.1f}x)")


if __name__ == "__main__":
    typer.run(main)
