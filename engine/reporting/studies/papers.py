"""What the papers report of classification, as they print it, to set beside a study."""

import re
from dataclasses import dataclass

from engine.classifiers.records import Study
from engine.evaluation.classification import METRIC_TITLES
from engine.reporting.studies.tables import metric_text


@dataclass(frozen=True)
class Reported:
    question: tuple[str, str]
    """Patterns for the names of the two classes that the paper told apart."""
    protocol: str
    percent: dict[str, float]


_GLIOMA = r"(high.grade )?gliomas?|glioblastomas?|gbm|hgg"
_GRADES = (r"lgg|low(er)?.grade gliomas?", r"hgg|high.grade gliomas?|glioblastomas?|gbm")
_RADIOMICS = Reported(
    (_GLIOMA, r"(brain )?metastas[ie]s|mets?"),
    "The radiomics paper's vote, on radiologists' masks: glioma against "
    "metastasis, with 1,278 patients to train on and 200 "
    "to test. With automatic masks and EDPK it reports an AUC of 95.85% "
    "and an accuracy of 89.5%. We have no scans of "
    "metastases, so no figure on real data exists for our EDPK yet.",
    {"auc": 97.36, "accuracy": 91.44},
)
REPORTED = {
    "grid": _RADIOMICS,
    "radiomics-ensemble": _RADIOMICS,
    "wavelet-svm": Reported(
        _GRADES,
        "High against low grade in 274 scans of BraTS 2012 and 2014, by ten folds. "
        "Its two levels were chosen on the same folds.",
        {"auc": 92.0, "accuracy": 91.3, "sensitivity": 96.8, "specificity": 66.7, "ppv": 92.4, "npv": 88.4},
    ),
    "complex-network": Reported(
        _GRADES,
        "High against low grade: the best of five classifiers, on 2,683 chosen "
        "slices of 230 patients. It split by slice, "
        "so a patient's slices were on both sides.",
        {"accuracy": 99.84, "sensitivity": 100, "ppv": 99.93, "f1": 99.96},
    ),
    "alexnet-gru": Reported(
        (_GLIOMA, r"meningiomas?"),
        "Glioma against meningioma on BraTS 2019, which holds gliomas "
        "only, so it is not clear what was told apart.",
        {"accuracy": 99.98, "sensitivity": 99.92, "specificity": 99.91},
    ),
}


def reported_for(study: Study) -> Reported | None:
    """The paper behind the study's method, if the study asks that paper's question."""
    reported = REPORTED[study.recipe]
    if len(study.classes) != 2 or not study.is_cross_validated:
        return None
    for pattern in reported.question:
        if not any(re.fullmatch(pattern, name, re.IGNORECASE) for name in study.classes):
            return None
    return reported


def reported_rows(study: Study, reported: Reported) -> list[dict[str, str]]:
    return [
        {
            "Metric": METRIC_TITLES[name],
            "Reported": f"{percent / 100:.4g}",
            f"{study.lead.name}, here": metric_text(study.lead.metrics[name]),
        }
        for name, percent in reported.percent.items()
    ]
