from dataclasses import replace

import numpy as np
import pytest

from engine.classifiers import alexnet_gru
from engine.classifiers.plans import NETWORK, VOTE, Plan
from engine.classifiers.recipes import RECIPES
from engine.evaluation.classification import auc
from engine.features.names import RADIOMICS
from engine.imaging.volume import Volume
from engine.reporting.features.words import plain_name
from engine.reporting.studies import tables as study_tables
from engine.workflows.cases.finding import find_cases
from engine.workflows.cases.run import import_case
from engine.workflows.cases.store import load_case
from engine.workflows.diagnosis.compute import diagnose, diagnose_files
from engine.workflows.diagnosis.saved_classifiers import classifier_named, save_classifier, scan_classifiers
from engine.workflows.features.run import stored_mask
from engine.workflows.models.catalogue import model_named
from engine.workflows.studies import store as studies
from engine.workflows.studies.request import StudyRequest
from engine.workflows.studies.run import run_study
from tests.support import (
    SAMPLE,
    THREE_LESIONS,
    phantom,
    read_folder,
    shared,
    store_mask,
    write_case,
    write_table,
)


def no_mask(segmenter):
    pytest.fail(f"{segmenter} was asked for a mask.")


def kind_of(seed):
    return phantom(seed, 4.0, lesions=THREE_LESIONS) if seed % 2 else phantom(seed, 4.0)


@pytest.fixture
def rows(tmp_path, monkeypatch):
    """Phantoms with one lesion and with three, of which the last two are the test split."""
    monkeypatch.setitem(
        RECIPES, "grid", replace(RECIPES["grid"], plan=Plan(("lasso",), ("logistic", "naive-bayes")))
    )
    monkeypatch.setattr(
        "engine.workflows.studies.cohort_subjects.patients_of", lambda rows: [row.name for row in rows]
    )
    return [
        import_case(
            replace(
                find_cases(write_case(tmp_path / f"p{seed:02}", kind_of(seed)))[0],
                details={
                    "attributes": {"kind": ("glioma", "metastasis")[seed % 2]},
                    "split": "test" if seed > 9 else "train",
                },
            ),
            "phantoms",
        )
        for seed in range(12)
    ]


def test_edpk_from_masks_to_a_new_cases_diagnosis(rows):
    for seed, row in enumerate(rows):
        truth = kind_of(seed).reference.data
        store_mask(row, "one-lesion", phantom(seed, 4.0).reference.data)
        store_mask(row, "every-lesion", truth)
    request = StudyRequest("Kind", "phantoms", sequences=["t1ce"], masks=["one-lesion", "every-lesion"])
    study_id, study = run_study(request)
    assert "EDPK took every-lesion's mask for 6 cases" in " ".join(study.notes)
    assert study.results[0].name == VOTE
    assert study.results[0].indices["auc"][0] == 1
    assert f"{VOTE} (without lesion count)" in [one.title for one in study.results]
    assert study.training.cases == [row.name for row in rows[:10]]

    save_classifier(studies.load_study(str(study_id)), None, "edpk")
    for row, answer, mask in ((rows[10], "glioma", "one-lesion"), (rows[11], "metastasis", "every-lesion")):
        case = load_case(row)
        found = diagnose(
            case,
            [classifier_named("edpk")],
            None,
            lambda name, row=row, case=case: stored_mask(row, case, model_named(name))[1],
        )
        estimate = found["models"]["edpk"]
        assert (estimate["answer"], estimate["mask"]) == (answer, mask)
        assert estimate["shap"]["base"] + sum(estimate["shap"]["values"].values()) == pytest.approx(
            estimate["probabilities"][answer]
        )


def test_the_network_papers_study_with_its_leak_and_the_swap_of_masks(rows, monkeypatch):
    recipe = RECIPES["complex-network"]
    monkeypatch.setitem(RECIPES, "complex-network", replace(recipe, plan=Plan(("pca",), ("knn", "logistic"))))
    for seed, row in enumerate(rows):
        store_mask(row, "unknown", kind_of(seed).reference.data)
        store_mask(row, "copy", kind_of(seed).reference.data, saw_case=seed < 8)
    _, study = run_study(StudyRequest("kind", "phantoms", recipe="complex-network"))
    assert study.feature_count == 6
    assert [(one.segmenter, one.patients, one.mean_change) for one in study.swaps] == [("copy", 4, 0)]
    assert set(study.leak[VOTE]) == {"slice", "patient"}
    assert len(study_tables.significance_rows(study, study.results[0], "auc")) == len(study.results) - 1


def test_the_slice_network_learns_and_is_the_same_when_saved(rows, monkeypatch):
    compact = alexnet_gru.PRESETS["compact"]
    tiny = replace(
        compact,
        side=48,
        widths=(8,) * 5,
        dense=16,
        memory=8,
        recipe=replace(compact.recipe, epochs=3, batch=4, rounds=2),
    )
    monkeypatch.setitem(alexnet_gru.PRESETS, "compact", tiny)
    _, study = run_study(StudyRequest("kind", "phantoms", recipe="alexnet-gru"))
    assert (study.results[0].name, study.results[0].indices["auc"][0] > 0.85) == (NETWORK, True)
    save_classifier(study, None, "slices")
    found = [diagnose(load_case(row), [classifier_named("slices")], None, no_mask) for row in rows[10:]]
    assert [one["models"]["slices"]["answer"] for one in found] == ["glioma", "metastasis"]
    assert (
        "needs such a reference"
        in diagnose(load_case(rows[0]), [classifier_named("slices")], "cnn", no_mask)["not_offered"]["slices"]
    )


def test_shipped_classifiers_are_offered_only_for_input_like_theirs():
    found, _ = diagnose_files(find_cases(shared(SAMPLE))[0], scan_classifiers(), None, None)
    assert set(found["models"]) == {"grade-radiomics", "grade-wavelet", "grade-network"}
    assert "learnt from scans with skull" in found["not_offered"]["glioma-or-meningioma"]
    for estimate in found["models"].values():
        assert sum(estimate["probabilities"].values()) == pytest.approx(1)
        assert "knows only LGG and HGG" in estimate["scope"]
        assert "trained on this patient" not in " ".join(estimate["notices"])
    case = read_folder(SAMPLE)
    assert not diagnose(case, scan_classifiers(), None, no_mask, "Meningioma")["models"]
    noise = np.random.default_rng(0).normal(1, 0.5, case.grid.shape)
    noisy = replace(
        case, sequences={name: Volume(scan.data * noise, scan.grid) for name, scan in case.sequences.items()}
    )
    assert (
        "outside the range"
        in diagnose(noisy, [classifier_named("grade-radiomics")], None, no_mask)["models"]["grade-radiomics"][
            "notices"
        ][0]
    )


@pytest.mark.parametrize("key", studies.SHIPPED_TITLES)
def test_shipped_studies_open_and_hold_no_table(key):
    study = studies.load_study(key)
    assert study.training is None
    assert not (study.source.kind == "table" and study.values)
    assert (
        f"AUC of {auc(np.array(study.labels), np.array(study.results[0].chances)):.3f}"
        in study_tables.study_headline(study)
    )


def test_features_have_plain_names():
    assert (
        plain_name("t1ce_log-sigma-3-0-mm-3D_glszm_SmallAreaHighGrayLevelEmphasis")
        == "T1ce blobs of 3 mm: share of small bright patches"
    )
    assert plain_name("fused_level1-LLH_Contrast") == "Fused level 1 LLH detail: contrast between neighbours"
    assert plain_name("age_at_scan") == "age at scan"
    assert len({plain_name(f"t1_{name}") for name in RADIOMICS}) == 960


def test_a_study_too_large_to_explain_is_still_scored_and_saved(run, tmp_path, monkeypatch):
    monkeypatch.setattr("engine.classifiers.crossing.MOST_ROWS_EXPLAINED", 10)
    run(
        "study", write_table(tmp_path / "t.csv"), "--target", "kind", "--kind", "wavelet-svm", "--save", "own"
    )
    lead = studies.load_study("1").results[0]
    assert lead.explanation is None
    assert lead.indices["auc"][0] > 0.9
    assert classifier_named("own").card.classes == ["a", "b"]
