"""Runs the studies that come with Tumorboard: python -m benchmarks.studies TABLES [--only KEY] [--ship]

TABLES is the folder of the two published feature tables. The cohorts `gliomas` and `tumour-types` must be
imported. With --ship it writes the studies, and the classifiers that are saved from them.
"""

from pathlib import Path
from typing import Any

import numpy as np
import typer

from engine.classifiers.records import Study
from engine.reporting.studies.tables import study_headline
from engine.workflows.diagnosis.saved_classifiers import SHIPPED_CLASSIFIERS, card_of, write_classifier
from engine.workflows.models.runnable import is_shipped, runnable_models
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
        "glioma-or-meningioma": StudyRequest("tumour_type", "tumour-types", recipe="alexnet-gru"),
    }


def without_the_table(study: Study) -> None:
    """Its rows lose their order and their values, so that the table cannot be had from the results."""
    order = np.argsort([row[-1] for row in study.results[0].chances], kind="stable")

    def ordered(values: list[Any]) -> list[Any]:
        return [values[at] for at in order]

    study.patients = [f"patient {number + 1}" for number in range(len(order))]
    study.labels, study.folds, study.values = ordered(study.labels), ordered(study.folds), {}
    study.percentiles = {
        name: [min(one // 10, 9) * 10 + 5 for one in ordered(values)]
        for name, values in study.percentiles.items()
    }
    for result in study.results:
        result.chances, result.answers = ordered(result.chances), ordered(result.answers)
        if result.explanation:
            result.explanation.values = [ordered(values) for values in result.explanation.values]


def ship(key: str, study: Study) -> None:
    study.name = SHIPPED_TITLES[key]
    if study.source.kind == "table":
        without_the_table(study)
        study.classes = ["glioblastoma", "metastasis"] if "metastasis" in key else ["low grade", "high grade"]
        study.notes.append(_TABLE)
    else:
        caution = _GRADE if study.target == "grade" else _TYPE
        study.notes.append(caution)
        if study.target == "grade":
            study.source.tumour_types = ["glioma"]
        else:
            study.groups["ids"] = ["numeric" if name.isdecimal() else "MR" for name in study.patients]
        (SHIPPED_CLASSIFIERS / key).mkdir(parents=True, exist_ok=True)
        card = card_of(study, None).model_copy(update={"caution": caution, "data_terms": _TERMS[study.data]})
        write_classifier(SHIPPED_CLASSIFIERS / key, card)
    study.training = None
    for result in study.results:
        result.final = None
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
