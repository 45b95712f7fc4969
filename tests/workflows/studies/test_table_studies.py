import csv
import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pypdfium2
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.svm import SVC

from benchmarks.validity.noise_studies import noise_auc
from engine.classifiers.plans import CLINICAL, IMAGING, VOLUME, Plan
from engine.classifiers.recipes import RECIPES, StudyKind
from engine.classifiers.summaries import majority_result
from engine.errors import InputError
from engine.reporting.studies import tables
from engine.reporting.studies.charts import FIGURE_NAMES, study_figure
from engine.reporting.studies.comparisons import comparison_rows
from engine.reporting.studies.papers import reported_for
from engine.workflows.diagnosis.loading import classify_table
from engine.workflows.diagnosis.saved_classifiers import classifier_named
from engine.workflows.diagnosis.saving import save_classifier
from engine.workflows.studies import store as studies
from engine.workflows.studies.compute import compute_study
from engine.workflows.studies.forgetting import keep_patients
from engine.workflows.studies.request import StudyRequest
from engine.workflows.studies.run import run_study

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def quick_grid(monkeypatch):
    monkeypatch.setitem(RECIPES, "grid", StudyKind("Quick", Plan(("lasso",), ("naive-bayes",))))
    monkeypatch.setattr("engine.workflows.studies.design.OUTER_FOLDS", 3)


def frame(count=60, seed=0, **columns):
    rng = np.random.default_rng(seed)
    grave = np.arange(count) % 2
    features = {f"f{at}": rng.normal(size=count) + 1.5 * grave * (at < 2) for at in range(8)}
    names = [f"Example-{seed}-{at}" for at in range(count)]
    return pd.DataFrame({"patient": names, "grade": np.where(grave, "GBM", "LGG"), **features, **columns})


def study_of(folder, table, **options):
    table.to_csv(folder / "t.csv", index=False)
    return compute_study(StudyRequest("grade", table=str(folder / "t.csv"), **options))


def read_rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_noise_with_repeated_patients_is_at_chance(tmp_path):
    areas = np.array([noise_auc(tmp_path, seed, "grid") for seed in range(10)])
    assert 0.38 < areas[:, 0].mean() < 0.62
    assert np.count_nonzero((areas[:, 1] < 0.5) & (areas[:, 2] > 0.5)) >= 8


def test_the_majority_baseline_has_the_brier_score_of_the_prevalence():
    metrics = majority_result(np.array([0] * 30 + [1] * 10), 2).metrics
    assert [metrics[name][0] for name in ("auc", "accuracy", "brier")] == pytest.approx([0.5, 0.75, 0.1875])


def test_a_split_column_is_honoured(tmp_path):
    table = frame(split=["train"] * 40 + ["Test"] * 20)
    study = study_of(tmp_path, table)
    assert study.patients == study.training.cases == table.patient[:40].tolist()
    assert study.held_out.patients == table.patient[40:].tolist()
    assert "In 20 test patients its AUC is" in tables.study_headline(study)
    assert tables.result_rows(study)[-1]["pipeline"].endswith("(test split)")

    table.loc[40:, "grade"] = table.grade[40:].to_numpy()[::-1]
    flipped = study_of(tmp_path, table)
    assert flipped.lead.probabilities == study.lead.probabilities
    assert flipped.held_out.lead.probabilities == study.held_out.lead.probabilities
    assert len(study_of(tmp_path, table, drop=["split"]).patients) == 60
    table.loc[41, "patient"] = table.patient[0]
    with pytest.raises(InputError, match="also have training rows"):
        study_of(tmp_path, table)
    with pytest.raises(InputError, match="looks like a split, but has '1', '2'"):
        study_of(tmp_path, frame(split=[1] * 40 + [2] * 20))


def test_covariates_are_kept_compared_and_described_with_one_p(tmp_path):
    rng = np.random.default_rng(1)
    table = frame(age=rng.integers(30, 80, 60), sex=rng.choice(["f", "m"], 60), VOLUME_WT=rng.random(60))
    study = study_of(tmp_path, table, covariates=["age", "sex"])
    results = {result.name: result for result in study.results}
    assert {"age", "sex = m"} <= set(study.lead.final.columns)
    assert results[CLINICAL].final.columns == ["age", "sex = m"]
    assert not {"age", "sex = m"} & set(results[IMAGING].final.columns)
    assert results[CLINICAL].metrics["auc"][0] < 0.7 < 0.85 < study.lead.metrics["auc"][0]

    rows = {row["Against"]: row for row in comparison_rows(study, study.lead, "brier")}
    p_value = rows[IMAGING]["p (DeLong, of AUCs)"]
    assert f"p = {p_value}, Holm-adjusted for 3 planned comparisons" in tables.study_headline(study)
    assert comparison_rows(study, results[IMAGING], "auc")[0]["p (DeLong, of AUCs)"] == p_value
    assert float(rows[VOLUME]["Brier score better by"]) > 0.05
    assert "Sensitivity for GBM" in tables.metric_rows(study, study.results)[0]
    ages = [table.age[table.grade == grade] for grade in ("LGG", "GBM")]
    assert study.characteristics[0]["GBM (n = 30)"].startswith(f"{ages[1].median():.3g} (")
    assert float(study.characteristics[0]["p"]) == pytest.approx(stats.mannwhitneyu(*ages).pvalue, abs=0.005)

    pages = pypdfium2.PdfDocument(studies.as_pdf(study))
    words = " ".join(page.get_textpage().get_text_range() for page in pages)
    html = studies.as_html(study).decode()
    for expected in ("Observed frequency", "1 - specificity", "Mean absolute SHAP", "TRIPOD+AI", "sex: m"):
        assert expected in words
        assert expected in html
    assert "<script src=" not in html


def test_repetitions_give_a_mean_and_its_spread(tmp_path):
    study = study_of(tmp_path, frame(VOLUME_WT=np.random.default_rng(1).random(60)), repeats=3)
    assert len(set(study.lead.repeated_aucs)) > 1
    assert study.lead.metrics["auc"][0] == pytest.approx(np.mean(study.lead.repeated_aucs))
    assert "mean of 3 repetitions" in tables.study_headline(study)
    assert "better than VOLUME_WT alone" in tables.study_headline(study)
    for name in set(FIGURE_NAMES) - {"grid"}:
        assert study_figure(study, name)["data"]
    with pytest.raises(InputError, match="no grid figure"):
        study_figure(study, "grid")


def test_each_site_is_left_out_and_combat_removes_its_shift(tmp_path):
    table = frame(site=np.repeat(["A", "B", "C"], 20))
    table.iloc[:, 2:10] += np.repeat([0, 6, -9], 20)[:, None]
    plain = study_of(tmp_path, table, group="site")
    harmonised = study_of(tmp_path, table, group="site", combat="site")
    assert plain.folds == np.repeat([0, 1, 2], 20).tolist()
    assert plain.lead.metrics["auc"][0] < 0.75 < 0.85 < harmonised.lead.metrics["auc"][0]
    assert [row["Subgroup"] for row in tables.subgroup_rows(plain, plain.lead)] == [
        "site: A",
        "site: B",
        "site: C",
    ]
    with pytest.raises(InputError, match="No classifier can be saved"):
        save_classifier(harmonised, None, "mine")


def assert_scikit_learn_agrees(row, grave, probabilities, threshold):
    expected = {
        "auc": metrics.roc_auc_score(grave, probabilities),
        "brier": metrics.brier_score_loss(grave, probabilities),
        "sensitivity": metrics.recall_score(grave, probabilities > threshold),
        "f1": metrics.f1_score(grave, probabilities > threshold),
    }
    assert {name: float(row[name]) for name in expected} == pytest.approx(expected, abs=1e-12)


def test_other_peoples_probabilities_need_no_fitting(run, tmp_path):
    table = frame()
    table = table[["patient", "grade"]].assign(ours=stats.norm.cdf(table.f0), theirs=stats.norm.cdf(table.f5))
    table.to_csv(tmp_path / "t.csv", index=False)
    command = [
        "study",
        tmp_path / "t.csv",
        "--target",
        "grade",
        "--probabilities",
        "ours",
        "--probabilities",
        "theirs",
    ]
    assert "It is better than theirs" in run(*command, "--csv", tmp_path / "out.csv").out
    rows = read_rows(tmp_path / "out.csv")
    assert [row["pipeline"] for row in rows] == ["ours", "theirs"]
    for row in rows:
        assert_scikit_learn_agrees(row, table.grade == "GBM", table[row["pipeline"]], 0.5)
    beside = study_of(tmp_path, table.assign(f=frame().f1), probabilities=["ours"], drop=["theirs"])
    assert (beside.feature_count, beside.results[1].name) == (1, "ours")
    table.assign(theirs=100 * table.theirs).to_csv(tmp_path / "t.csv", index=False)
    assert "line 2" in run(*command, status=2).err


def test_a_classifier_is_passed_on_without_its_patients_and_validated(tmp_path, home, monkeypatch):
    monkeypatch.setitem(RECIPES, "grid", replace(RECIPES["grid"], plan=Plan(("all",), ("svm-rbf",))))
    training = frame().drop(index=[1, 3, 5, 7])
    save_classifier(study_of(tmp_path, training), None, "mine")
    [card] = (home / "classifiers/mine").iterdir()
    assert "Example" not in card.read_text()
    assert not classifier_named("mine").card.model.holds_training_rows

    new = frame(40, seed=1)
    renamed = training[:3].assign(patient=["a", "b", "c"])
    rescanned = new[:1].assign(patient=training.patient[10])
    pd.concat([new, renamed, rescanned]).to_csv(tmp_path / "new.csv", index=False)
    _, validation = run_study(StudyRequest("grade", table=str(tmp_path / "new.csv"), classifier="mine"))
    assert validation.patients == new.patient.tolist()
    answers = classify_table(classifier_named("mine"), tmp_path / "new.csv", "new.csv")[:40]
    probabilities = np.array([answer.probabilities["GBM"] for _, answer in answers])
    assert_scikit_learn_agrees(tables.result_rows(validation)[0], new.grade == "GBM", probabilities, 26 / 56)
    assert {row["Metric"] for row in tables.validation_rows(validation)} >= {"Calibration slope", "AUC"}
    with pytest.raises(InputError, match="trained on them: 56 patients"):
        run_study(StudyRequest("grade", table=str(tmp_path / "t.csv"), classifier="mine"))

    shutil.rmtree(home / "seen")
    _, elsewhere = run_study(StudyRequest("grade", table=str(tmp_path / "new.csv"), classifier="mine"))
    assert "not known whether it has seen" in " ".join(elsewhere.notes)


def test_a_released_classifier_is_converted_and_answers_as_before(tmp_path, home):
    table = frame(20)
    values = table[["f0", "f1"]].to_numpy()
    labels = np.arange(20) % 2
    member = {
        "selector": "all",
        "classifier": "svm-linear",
        "setting": {"C": 0.3},
        "columns": ["f0", "f1"],
        "inner_auc": 0.9,
    }
    card = {
        "format": 1,
        "study": "old",
        "target": "grade",
        "classes": ["LGG", "GBM"],
        "source": {"kind": "table"},
        "seed": 0,
        "pipeline_name": "SVM",
        "indices": {"auc": [0.9, 0.8, 1]},
        "patients": 20,
        "pipeline": {"members": [member | {"calibration": [[0, 0], [2, 0.5]]}], "weights": [1, 1]},
        "training": {
            "cases": table.patient.tolist(),
            "labels": labels.tolist(),
            "columns": ["f0", "f1"],
            "values": values.tolist(),
        },
    }
    path = home / "classifiers/old/card.json"
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps(card))
    table.to_csv(tmp_path / "t.csv", index=False)
    z_scores = stats.zscore(values)
    margins = (
        SVC(C=0.3, kernel="linear", class_weight="balanced").fit(z_scores, labels).decision_function(z_scores)
    )
    version = classifier_named("old").version
    for _ in ("converting", "converted"):
        answers = classify_table(classifier_named("old"), tmp_path / "t.csv", "t.csv")
        probabilities = [answer.probabilities["GBM"] for _, answer in answers]
        assert probabilities == pytest.approx(stats.logistic.cdf(2 * stats.zscore(margins) + 0.5), abs=1e-9)
    assert "Example" not in path.read_text()
    assert classifier_named("old").version == version
    assert table.patient[0] in classifier_named("old").seen[0].seen_cases


def test_a_large_study_explains_a_sample(tmp_path, monkeypatch):
    whole = study_of(tmp_path, frame())
    monkeypatch.setattr("engine.workflows.studies.feature_study.MOST_ROWS_EXPLAINED", 50)
    monkeypatch.setattr("engine.workflows.studies.feature_study.PATIENTS_SAMPLED", 12)
    study = study_of(tmp_path, frame())
    assert study.lead.probabilities == whole.lead.probabilities
    assert len(study.explained) == 12
    sums = np.sum(study.lead.explanation.values[0], axis=1)
    assert sums == pytest.approx(np.sum(whole.lead.explanation.values[0], axis=1)[study.explained], abs=1e-3)
    second = study.patients[study.explained[1]]
    keep_patients(study, [place for place in range(60) if place != study.explained[0]])
    assert study_figure(study, "beeswarm")["data"][0]["hovertext"][0] == second


@pytest.mark.parametrize(
    ("key", "is_cited"),
    [
        ("glioblastoma-or-metastasis", True),
        ("meningioma-grade", False),
        ("grade-radiomics", False),
        ("grade-wavelet", True),
    ],
)
def test_papers_are_cited_only_for_their_own_question(key, is_cited):
    assert bool(reported_for(studies.load_study(key))) == is_cited
