from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from engine.classifiers import alexnet_gru
from engine.classifiers.plans import NETWORK, VOTE, Plan
from engine.classifiers.recipes import RECIPES
from engine.errors import InputError
from engine.evaluation.classification import auc
from engine.features.names import RADIOMICS
from engine.imaging.details import CaseDetails
from engine.imaging.tumour_types import TumourType
from engine.imaging.volume import Volume
from engine.reporting.features.words import plain_name
from engine.reporting.studies import tables as study_tables
from engine.reporting.studies.comparisons import comparison_rows
from engine.workflows.cases.finding import find_cases
from engine.workflows.cases.store import load_case
from engine.workflows.diagnosis.compute import CaseClassifier, diagnose_files
from engine.workflows.diagnosis.saved_classifiers import classifier_named, scan_classifiers
from engine.workflows.diagnosis.saving import save_classifier
from engine.workflows.features.run import stored_mask
from engine.workflows.imports.run import import_case
from engine.workflows.models.catalogue import model_named
from engine.workflows.studies import store as studies
from engine.workflows.studies.forgetting import forget_cases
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
)

pytestmark = pytest.mark.slow


def diagnose(case, classifiers, segmenter, mask_of):
    return CaseClassifier(case, segmenter, mask_of).diagnose(classifiers).to_dict()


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
        "engine.workflows.studies.subjects.cohort.patients_of", lambda rows: [row.name for row in rows]
    )
    return [
        import_case(
            replace(
                find_cases(write_case(tmp_path / f"p{seed:02}", kind_of(seed)))[0],
                details={
                    "attributes": {
                        "kind": ("glioma", "metastasis")[seed % 2],
                        "age": str(40 + seed * 7 % 23),
                    },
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
        lesions, _ = ndimage.label(truth)
        store_mask(row, "one-lesion", truth * (lesions == np.bincount(lesions[truth > 0]).argmax()))
        store_mask(row, "every-lesion", truth)
    request = StudyRequest("Kind", "phantoms", sequences=["t1ce"], masks=["one-lesion", "every-lesion"])
    study_id, study = run_study(request)
    assert "EDPK took every-lesion's mask for 6 cases" in " ".join(study.notes)
    assert study.results[0].name == VOTE
    assert study.results[0].metrics["auc"][0] == 1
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
    assert "The cohort's age went unused" in " ".join(study.notes)


def test_covariates_the_test_split_validation_and_deletion(rows, home, monkeypatch):
    monkeypatch.setattr(
        "engine.workflows.studies.validation.patients_of", lambda rows: [row.name for row in rows]
    )
    monkeypatch.setattr("engine.workflows.studies.validation._LEAST_PATIENTS_A_CLASS", 1)
    # These phantoms are too alike for their fingerprints to tell them apart.
    monkeypatch.setattr("engine.workflows.cases.patients.first_matches", same_fingerprint)
    request = StudyRequest("kind", "phantoms", feature_set="network", covariates=["Age"], hold_out=True)
    study_id, study = run_study(request)
    assert (len(study.patients), study.held_out.patients) == (10, ["p10", "p11"])
    assert "went unused" not in " ".join(study.notes)
    save_classifier(study, None, "mine")
    card = (home / "classifiers/mine/card.json").read_text()
    assert not any(row.name in card or row.fingerprint["t1"] in card for row in rows)

    _, validation = run_study(StudyRequest("kind", "phantoms", classifier="mine"))
    assert "trained on them: 10 patients" in " ".join(validation.notes)
    assert np.allclose(validation.lead.probabilities, study.held_out.lead.probabilities)
    with pytest.raises(InputError, match="knows only glioma and metastasis"):
        run_study(StudyRequest("age", "phantoms", classifier="mine"))

    forget_cases([rows[3], rows[10]])
    for key in ("1", "2"):
        text = studies.load_study(key).model_dump_json()
        assert not any(row.name in text or row.fingerprint["t1"] in text for row in (rows[3], rows[10]))
    left = studies.load_study(str(study_id))
    assert left.lead.explanation.values[0] == np.delete(study.lead.explanation.values[0], 3, 0).tolist()
    assert (left.patient_count, len(left.training.values), left.lead.metrics["auc"]) == (
        10,
        9,
        study.lead.metrics["auc"],
    )
    assert studies.as_pdf(left).startswith(b"%PDF")


def same_fingerprint(these, those):
    return np.array([those.index(fingerprint) if fingerprint in those else -1 for fingerprint in these])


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
    assert len(comparison_rows(study, study.results[0], "auc")) == len(study.results) - 1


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
    assert (study.results[0].name, study.results[0].metrics["auc"][0] > 0.85) == (NETWORK, True)
    save_classifier(study, None, "slices")
    found = [diagnose(load_case(row), [classifier_named("slices")], None, no_mask) for row in rows[10:]]
    assert [one["models"]["slices"]["answer"] for one in found] == ["glioma", "metastasis"]
    assert (
        "needs such a reference"
        in diagnose(load_case(rows[0]), [classifier_named("slices")], "cnn", no_mask)["not_offered"]["slices"]
    )


def test_shipped_classifiers_are_offered_only_for_input_like_theirs():
    found = diagnose_files(find_cases(shared(SAMPLE))[0], scan_classifiers(), None, None)[0].to_dict()
    assert set(found["models"]) == {"grade-radiomics", "grade-wavelet", "grade-network"}
    assert "learnt from scans with skull" in found["not_offered"]["glioma-or-meningioma"]
    for estimate in found["models"].values():
        assert sum(estimate["probabilities"].values()) == pytest.approx(1)
        assert "knows only LGG and HGG" in estimate["scope"]
        assert "trained on this patient" not in " ".join(estimate["notices"])
    case = read_folder(SAMPLE)
    assert not diagnose(
        replace(case, details=CaseDetails(tumour_type=TumourType.MENINGIOMA)),
        scan_classifiers(),
        None,
        no_mask,
    )["models"]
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
    assert not study.values
    assert all(name.startswith("patient ") for name in study.patients)
    assert (
        f"AUC of {auc(np.array(study.labels), np.array(study.results[0].probabilities)):.3f}"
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


def test_a_shipped_classifier_knows_its_patients_but_its_card_does_not():
    for saved in scan_classifiers():
        [record] = saved.seen
        card = (saved.folder / "card.json").read_text()
        assert len(record.fingerprints) >= 62
        assert "BraTS19" not in card
        assert record.fingerprints[0]["t1ce"] not in card
