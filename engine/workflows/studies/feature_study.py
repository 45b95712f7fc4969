"""Cross-validates pipelines on features, with their comparators and variants."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from engine.classifiers.answers import RowAnswers
from engine.classifiers.fitting.cross_validation import answer_rows, cross_validate
from engine.classifiers.plans import BASELINE_PLAN, CLINICAL, IMAGING, VOLUME, Plan, Samples, answers_of
from engine.classifiers.recipes import Variant
from engine.classifiers.records import Result, Study, Training
from engine.classifiers.summaries import (
    Patients,
    add_explained_features,
    over_repetitions,
    result_of,
    shap_of,
    swaps_of,
)
from engine.evaluation.classification import classification_metrics
from engine.evaluation.splits import patient_folds
from engine.workflows.progress import Progress
from engine.workflows.studies.design import Partition
from engine.workflows.studies.request import StudyRequest
from engine.workflows.studies.subjects.subjects import Subjects

MOST_ROWS_EXPLAINED = 500
PATIENTS_SAMPLED = 200
_SLICE_FOLDS = 5
_MOST_FOR_LEAVE_ONE_OUT = 500

SamplesOf = Callable[[Subjects], Samples]
"""Takes the same features from the development and the test patients."""


class FeatureStudy:
    """Its methods add to the study's record."""

    def __init__(self, study: Study, request: StudyRequest, partition: Partition, progress: Progress) -> None:
        self._study = study
        self._request = request
        self._plan = request.kind.plan or Plan()
        self._partition = partition
        self._subjects = partition.development
        self._patients = Patients.of(self._subjects.samples)
        self._progress = progress
        self._runs_done = 0
        self._runs_expected = 1

    def add_pipelines(self, training: Training) -> None:
        """Also puts the rows that the final pipelines use into `training`."""
        subjects = self._subjects
        has_imaging = bool(subjects.samples.columns)
        variants = self._variants() if has_imaging else {}
        comparisons = 2 if subjects.covariates and has_imaging else 1
        self._runs_expected = (comparisons + len(variants)) * len(self._partition.folds)
        if has_imaging:
            self._add_main_comparison()
        if subjects.covariates:
            if has_imaging:
                self._add_comparator(
                    IMAGING, self._plan, lambda rows: rows.imaging(self._main_features(rows))
                )
            self._add_comparator(CLINICAL, BASELINE_PLAN, Subjects.clinical)
        for name, samples in variants.items():
            self._add_variant(name, samples)
        if subjects.slices and len(set(subjects.slices.labels)) == len(subjects.classes):
            self._add_slice_leak(_matching(subjects.slices, self._request.kind.columns) or subjects.slices)
        finals = [result.final for result in self._study.results if result.final]
        training.columns = list(dict.fromkeys(name for final in finals for name in final.columns))
        rows = subjects.combined(subjects.samples).only(training.columns)
        training.values = rows.values[self._partition.trainable].tolist()

    def add_volume_baseline(self) -> None:
        def sizes(subjects: Subjects) -> Samples:
            assert subjects.volume is not None
            return replace(
                subjects.samples.only([]), values=np.cbrt(subjects.volume.numbers)[:, None], columns=["size"]
            )

        if self._subjects.volume:
            result = self._add_comparator(VOLUME, BASELINE_PLAN, sizes)
            result.final = None  # its feature is no column that a case or a table has

    def _main_features(self, subjects: Subjects) -> Samples:
        return _matching(subjects.samples, self._request.kind.columns) or subjects.samples

    def _combined(self, subjects: Subjects) -> Samples:
        return subjects.combined(self._main_features(subjects))

    def _add_main_comparison(self) -> None:
        study = self._study
        samples = self._combined(self._subjects)
        study.feature_count = len(samples.columns)
        study.explained = self._sample_to_explain()
        explained = np.isin(self._patients.owners, study.explained_patients)
        results, answers = self._cross_validate(self._plan, samples, "the pipelines", explained=explained)
        for result in results:
            result.explanation = shap_of(answers[result.name], self._patients, study.explained_patients)
        study.results += results
        add_explained_features(study, samples, self._patients)
        lead = answers[study.lead.name]
        study.swaps = swaps_of(lead, self._patients)
        for weight, probabilities in lead.at_weights.items():
            at_weight = replace(lead, probabilities=probabilities)
            study.at_weights[str(weight)] = result_of("", at_weight, self._patients).metrics
        self._score_test_split(study.lead, self._combined)

    def _sample_to_explain(self) -> list[int] | None:
        count = len(self._patients.labels)
        if len(self._subjects.cases) <= MOST_ROWS_EXPLAINED or count <= PATIENTS_SAMPLED:
            return None
        return sorted(
            np.random.default_rng(self._request.seed).permutation(count)[:PATIENTS_SAMPLED].tolist()
        )

    def _add_comparator(self, name: str, plan: Plan, samples_of: SamplesOf) -> Result:
        """Adds the plan's leading pipeline alone, under this name."""
        results, _ = self._cross_validate(plan, samples_of(self._subjects), name.lower())
        result = results[0].model_copy(update={"name": name, "selector": None, "classifier": None})
        self._study.results.append(result)
        self._score_test_split(result, samples_of)
        return result

    def _score_test_split(self, result: Result, samples_of: SamplesOf) -> None:
        test = self._partition.test
        if test and self._study.held_out and result.final:
            answers = answer_rows(
                result.final, samples_of(self._subjects), samples_of(test), self._request.seed
            )
            scored = result_of(result.name, answers, Patients.of(test.samples))
            scored.internal = result.metrics
            self._study.held_out.results.append(scored)

    def _variants(self) -> dict[str, Samples]:
        varied = {name: self._varied(variant) for name, variant in self._request.kind.variants.items()}
        return {name: self._subjects.combined(samples) for name, samples in varied.items() if samples}

    def _varied(self, variant: Variant) -> Samples | None:
        """None if it does not apply to these subjects, or would change nothing."""
        subjects = self._subjects
        main = self._main_features(subjects)
        if variant.leave_one_out:
            return main if len(set(main.patients)) <= _MOST_FOR_LEAVE_ONE_OUT else None
        if variant.changes:
            return (
                _matching(subjects.with_changes(variant.changes), variant.columns)
                if subjects.with_changes
                else None
            )
        samples = _matching(subjects.samples, variant.columns)
        return samples if samples and list(samples.columns) != list(main.columns) else None

    def _add_variant(self, name: str, samples: Samples) -> None:
        folds = None
        if self._request.kind.variants[name].leave_one_out:
            folds = [np.unique(samples.patients, return_inverse=True)[1]]
        results, _ = self._cross_validate(self._plan, samples, name, variant=name, folds=folds)
        self._study.results += results

    def _cross_validate(
        self,
        plan: Plan,
        samples: Samples,
        what: str,
        *,
        variant: str = "",
        folds: list[np.ndarray] | None = None,
        explained: np.ndarray | None = None,
    ) -> tuple[list[Result], dict[str, RowAnswers]]:
        """Each pipeline's result over all repetitions, and its answers in the first."""

        def report(share: float) -> None:
            self._progress(
                min((self._runs_done + share) / self._runs_expected, 1), f"Cross-validating {what}"
            )

        repetitions: list[dict[str, RowAnswers]] = []
        for own_folds in folds or self._partition.folds:
            is_first = not repetitions
            report(0)
            answers = cross_validate(
                plan,
                samples,
                own_folds,
                self._request.seed,
                trainable=self._partition.trainable if is_first and not variant else None,
                explained=explained if is_first else None,
                # Stratified folds share the study's prevalence. That of a site left out is not known.
                prevalence=None if self._subjects.fold_column else samples.prevalence,
                progress=report,
            )
            repetitions.append(answers)
            if plan is not BASELINE_PLAN:
                self._runs_done += 1
        results = [
            over_repetitions(
                [result_of(name, answers[name], self._patients, variant) for answers in repetitions]
            )
            for name in repetitions[0]
        ]
        return results, repetitions[0]

    def _add_slice_leak(self, slices: Samples) -> None:
        """The same slices twice: split as the complex-network paper does, and split by patient."""
        self._progress(1, "Cross-validating by slice")
        seed = self._request.seed
        leaky = replace(slices, patients=np.arange(len(slices.labels)).astype(str))
        for unit, samples in (("slice", leaky), ("patient", slices)):
            folds = patient_folds(samples.patients.tolist(), samples.labels, _SLICE_FOLDS, seed)
            for name, answers in cross_validate(self._plan, samples, folds, seed).items():
                predicted = answers_of(answers.probabilities, answers.prevalence)
                metrics = classification_metrics(samples.labels, answers.probabilities, predicted)
                self._study.leak.setdefault(name, {})[unit] = metrics


def _matching(samples: Samples, pattern: str) -> Samples | None:
    names = [name for name in samples.columns if re.search(pattern, name)]
    if len(names) == len(samples.columns):
        return samples  # a large table is not copied
    return samples.only(names) if names else None
