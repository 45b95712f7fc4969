"""Runs the studies that come with Tumorboard: python -m benchmarks.studies TABLES [--only KEY] [--ship]

TABLES is the folder of the two published feature tables. The cohorts `gliomas` and `tumour-types` must be
imported. With --ship it writes the studies, and the classifiers that are saved from them.
"""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
import typer

from db.files import home
from engine.classifiers.records import Study
from engine.reporting.studies.tables import study_headline
from engine.workflows.diagnosis.saved_classifiers import SHIPPED_CLASSIFIERS, seen_in
from engine.workflows.diagnosis.saving import card_of, write_classifier
from engine.workflows.models.runnable import is_shipped, runnable_models
from engine.workflows.models.seen import SEEN_FOLDER, SHIPPED_RECORDS, remember_patients
from engine.workflows.studies.forgetting import keep_patients
from engine.workflows.studies.request import StudyRequest
from engine.workflows.studies.run import run_study
from engine.workflows.studies.store import SHIPPED_STUDIES, SHIPPED_TITLES, encode_study

_TABLE = "The table was published by An et al. Only results are kept here, with features as deciles."
_GRADE = (
    "14 of its 15 low-grade patients are from one source, so grade is confounded with source. "
    "A grade from images is an estimate; WHO grades need tissue."
)
_TYPE = (
    "Most of its gliomas seem to be from another site than its "
    "meningiomas. A type from images is an estimate."
)
_TERMS = {
    "gliomas": (
        "For research use, with citation. BraTS 2017-2021 (Menze et al. "
        "2015, Bakas et al. 2017, Baid et al. 2021)."
    ),
    "tumour-types": "Cheng et al. 2015, on figshare under CC BY 4.0.",
}


def requests(tables: Path) -> dict[str, StudyRequest]:
    grade: dict[str, Any] = {"cohort": "gliomas", "swap": list(filter(is_shipped, runnable_models()))}
    return {
        "glioblastoma-or-metastasis": StudyRequest(
            "Label", table=str(tables / "glioblastoma_vs_metastasis.csv")
        ),
        "meningioma-grade": StudyRequest("Label", table=str(tables / "meningioma_grade.csv")),
        "grade-radiomics": StudyRequest("grade", recipe="radiomics-ensemble", **grade),
        "grade-wavelet": StudyRequest("grade", recipe="wavelet-svm", **grade),
        "grade-network": StudyRequest("grade", recipe="complex-network", **grade),
        "glioma-or-meningioma": StudyRequest(
            "tumour_type", "tumour-types", recipe="alexnet-gru", positive="meningioma"
        ),
    }


def without_the_patients(study: Study) -> None:
    """Its rows lose their names, order and values, so that the data cannot be had from the results."""
    keep_patients(study, np.argsort([row[-1] for row in study.lead.probabilities], kind="stable").tolist())
    study.patients = [f"patient {number}" for number in range(1, len(study.patients) + 1)]
    study.case_ids = []
    study.left_out = ["A case could not be used." for _ in study.left_out]
    study.values = {}
    study.percentiles = {
        name: [min(percentile // 10, 9) * 10 + 5 for percentile in percentiles]
        for name, percentiles in study.percentiles.items()
    }
    study.training = None
    for result in study.results:
        result.final = None
    if study.held_out:
        without_the_patients(study.held_out)


def ship_classifier(key: str, study: Study, caution: str) -> None:
    assert study.training is not None
    card = card_of(study, None).model_copy(update={"caution": caution, "data_terms": _TERMS[study.data]})
    (SHIPPED_CLASSIFIERS / key).mkdir(parents=True, exist_ok=True)
    write_classifier(SHIPPED_CLASSIFIERS / key, card, study.training.weights)
    remember_patients(card.version, seen_in(study.training, card.columns))
    shutil.copy(home() / SEEN_FOLDER / f"{card.version}.json", SHIPPED_RECORDS)


def ship(key: str, study: Study) -> None:
    study.name = SHIPPED_TITLES[key]
    if study.source.kind == "table":
        study.classes = ["glioblastoma", "metastasis"] if "metastasis" in key else ["low grade", "high grade"]
        study.notes.append(_TABLE)
    elif study.target == "grade":
        study.notes.append(_GRADE)
        study.source.tumour_types = ["glioma"]
        ship_classifier(key, study, _GRADE)
    else:
        study.notes.append(_TYPE)
        study.groups["ids"] = ["numeric" if name.isdecimal() else "MR" for name in study.patients]
        ship_classifier(key, study, _TYPE)
    without_the_patients(study)
    SHIPPED_STUDIES.mkdir(exist_ok=True)
    (SHIPPED_STUDIES / f"{key}.json.gz").write_bytes(encode_study(study))


def main(tables: Path, only: list[str] | None = None, write: bool = typer.Option(False, "--ship")) -> None:
    for key, request in requests(tables).items():
        if not only or key in only:
            _, study = run_study(request)
            if write:
                ship(key, study)
            print(f"{key}, in {study.seconds:.0f} s: {study_headline(study)}", flush=True)


if __name__ == "__main__":
    typer.run(main)
