"""A study's methods paragraph, and the items of the TRIPOD+AI checklist that its record can fill."""

from engine.classifiers.plans import INNER_FOLDS, NETWORK, VOTE
from engine.classifiers.records import Design, Study
from engine.reporting.studies.tables import class_sizes, metric_text, metric_title
from engine.wording import counted

LEFT_TO_THE_AUTHORS = (
    "The record cannot fill the other items, such as the rationale, setting, dates, eligibility, blinding, "
    "sample size, fairness, ethics, funding and limitations."
)


def methods_text(study: Study) -> str:
    parts = [
        f"{study.data}: {class_sizes(study, study.labels)}.",
        _resampling(study),
        _model_building(study),
        _threshold(study),
        _intervals(study),
    ]
    return " ".join(filter(None, parts))


def tripod_rows(study: Study) -> list[dict[str, str]]:
    """By the topics of Collins et al., BMJ 2024."""
    lead = study.lead
    performance = [
        f"{metric_title(name, study.classes)} {metric_text(lead.metrics[name])}"
        for name in ("auc", "sensitivity", "specificity", "calibration_slope", "calibration_intercept")
        if name in lead.metrics and metric_text(lead.metrics[name])
    ]
    participants = f"{counted(len(study.patients), 'patient')}: {class_sizes(study, study.labels)}."
    if study.held_out:
        participants += f" In the test split: {class_sizes(study, study.held_out.labels)}."
    is_fitted = study.is_cross_validated
    has_features = is_fitted and lead.name != NETWORK
    topics = {
        "Data": f"The {'table' if study.source.kind == 'table' else 'cohort'} {study.data}.",
        "Data preparation": " ".join(study.notes),
        "Outcome": f"{study.target}: {', '.join(study.classes)}.",
        "Predictors": _predictors(study),
        "Missing data": "Gaps were given the training fold's median." if has_features else "",
        "Analytical methods: use of the data": _resampling(study),
        "Analytical methods: model building": _model_building(study),
        "Analytical methods: measures": _intervals(study),
        "Class imbalance": "Nothing was resampled. Probabilities were calibrated to the prevalence."
        if is_fitted
        else "",
        "Model output": f"A probability for each class. {_threshold(study)}",
        "Participants": participants,
        "Model performance": f"{lead.name}: {'; '.join(performance)}.",
    }
    return [{"TRIPOD+AI topic": topic, "This study": text} for topic, text in topics.items() if text]


def _predictors(study: Study) -> str:
    if study.source.kind == "slices":
        return "T1ce slices around the tumour, with its mask."
    if not study.feature_count:
        return ""
    text = counted(study.feature_count, "feature")
    if study.source.kind == "features":
        masks = " and ".join(study.source.masks) or "reference"
        text += (
            f" ({study.source.features['feature_set']}, of {study.source.features['region']} in "
            f"{masks} masks)"
        )
    if study.source.covariates:
        text += f", including {' and '.join(study.source.covariates)}"
    return f"{text}."


def _resampling(study: Study) -> str:
    match study.design:
        case Design.SUPPLIED:
            return "The probabilities came with the table, and nothing was fitted."
        case Design.EXTERNAL:
            return (
                "The saved classifier and its threshold were applied unchanged, to patients not known to it."
            )
        case Design.TEST_SPLIT:
            return "The final models were fitted to the training patients, and scored once on these."
        case Design.LEAVE_GROUP_OUT:
            text = f"Each {study.group_column} was left out in turn, and the answers were pooled."
        case Design.CROSS_VALIDATION:
            text = (
                f"{max(study.folds, default=0) + 1} folds, stratified and by patient, with seed {study.seed}."
            )
    if study.repeats > 1:
        text += (
            f" The folds were drawn {study.repeats} times. Metrics and the ends of their "
            "intervals are means; "
            "curves, tests, SHAP values and each patient's answers are of the first repetition."
        )
    if study.held_out:
        text += (
            f" The {counted(study.held_out.patient_count, 'test patient')} took no part, and were "
            "scored once."
        )
    return text


def _model_building(study: Study) -> str:
    if not study.is_cross_validated:
        return ""
    if study.lead.name == NETWORK:
        return "Three networks were trained and calibrated within each fold."
    parts = []
    if study.batch_column:
        parts.append(
            f"ComBat, fitted in each outer training fold, harmonised features across {study.batch_column}."
        )
    parts.append(
        f"Imputation by the median, z-scoring, selection among {study.feature_count:,} features, "
        "tuning and Platt "
        f"calibration were all done within each training fold, by up to {INNER_FOLDS} inner folds."
        if study.feature_count
        else (
            "Imputation, z-scoring, logistic regression and Platt calibration were done within each "
            "training fold."
        )
    )
    if study.source.covariates:
        parts.append(f"Every selector kept {' and '.join(study.source.covariates)}.")
    if study.lead.name == VOTE:
        parts.append(f"The {VOTE} is a weighted mean of the two best pipelines in the inner folds.")
    parts.append(
        f"{study.lead.name} was named beforehand; whichever other scores highest is flattered by that choice."
    )
    return " ".join(parts)


def _threshold(study: Study) -> str:
    if len(study.classes) > 2:
        return "Metrics are means over the classes, each against the rest."
    thresholds = []
    if study.design is not Design.SUPPLIED:
        thresholds.append("the prevalence in training")
    if any(result.supplied for result in study.results):
        thresholds.append("0.5 for supplied probabilities")
    return f"The positive class is {study.classes[1]}, and the threshold is {', or '.join(thresholds)}."


def _intervals(study: Study) -> str:
    methods = "bootstrap percentiles"
    if len(study.classes) == 2:
        methods = (
            "DeLong's for the AUC, Wilson's for proportions, Wald's for calibration, and otherwise " + methods
        )
    text = f"The 95% intervals are {methods}."
    if study.is_cross_validated:
        text += " They cover the choice of patients to test, not that of patients to train on."
    return text
