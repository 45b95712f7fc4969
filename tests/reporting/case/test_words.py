from dataclasses import replace

import pytest

from engine.imaging.case import Case
from engine.imaging.cautions import Caution, Concern
from engine.imaging.details import treatment_of
from engine.imaging.naming import SEQUENCES
from engine.imaging.tumour_types import TumourType
from engine.reporting.case import words
from engine.reporting.studies.estimates import Estimate
from engine.workflows.models.runnable import find_model
from engine.workflows.reports.build import build_report
from tests.clinical.shapes import COARSE, COARSE_SCAN, ball, report_of, ring, visit

LEFT, RIGHT = (-30, 0, 0), (30, 0, 0)


def values_of(report):
    return {row["Measurement"]: row["Value"] for row in words.measurement_rows(report)}


def by_model(roles, *lesions, model="cascade-unet"):
    _, outline = visit(*lesions)
    case = Case("phantom", dict.fromkeys(roles, COARSE_SCAN))
    return build_report(case, replace(outline, name=model, model=find_model(model)), {})


@pytest.mark.parametrize(
    ("lesions", "start"),
    [
        ([ball(RIGHT, 44), ball(LEFT, 14)], "2 lesions, one on each side: "),
        (
            [ball(RIGHT, 44), ball(LEFT, 14), ball((-30, 40, 0), 9)],
            "3 lesions, 1 on the right and 2 on the left: ",
        ),
        ([ball((0, 40, 0), 30), ball(LEFT, 14)], "2 lesions, 1 across the midline and 1 on the left: "),
        ([ball(LEFT, 14), ball((-30, 40, 0), 9)], "2 lesions on the left: "),
    ],
)
def test_the_headline_gives_each_lesion_its_own_side(lesions, start):
    assert words.headline(report_of(*lesions)).startswith(start)


def test_a_mask_too_small_to_count_is_neither_denied_nor_rounded_up():
    report = report_of(ball(LEFT, 5.3))
    assert (
        words.headline(report)
        == "0.081 ml is marked, but no part reaches the 0.1 ml that counts as a lesion."
    )
    assert values_of(report)["Enhancing tumour"] == "0.081 ml"
    oedema = report_of(ball(LEFT, 20, label=2), tumour_type=TumourType.METASTASIS)
    assert words.headline(oedema) == "4.1 ml is marked, but no tumour core, so no lesion is counted."


def test_an_empty_mask_never_says_that_there_is_no_tumour():
    assert words.headline(by_model(SEQUENCES)) == "The model found no tumour. That does not rule one out."
    assert words.headline(report_of()) == "No tumour is marked in this outline. That does not rule one out."


def test_without_t1ce_enhancement_is_not_assessed():
    report = report_of(ball(LEFT, 20, label=2), role="flair")
    assert words.headline(report) == "1 lesion on the left: 4.1 ml."
    values = values_of(report)
    assert (
        values["Enhancing tumour"] == values["Tumour core"] == values["Measurable (RANO)"] == "not assessed"
    )
    assert report.to_dict()["volumes_ml"]["ET"] is None


def test_the_likelier_class_comes_first_and_doubts_go_by_concern():
    estimate = Estimate(
        classifier="grade",
        target="grade",
        probabilities={"LGG": 0.3, "HGG": 0.7},
        training_shares={"LGG": 0.2, "HGG": 0.8},
        answer="HGG",
        scope="",
        auc=(0.866, 0.68, 0.95),
        patients=76,
        cautions=(
            Caution(Concern.SEEN_IN_TRAINING, "In any words."),
            Caution(Concern.OTHER, "outside the range"),
        ),
    )
    section = words.sections(replace(report_of(ring(LEFT)), estimate=estimate))[0]
    assert section.answer == "High-grade glioma 70%, low-grade glioma 30%."
    assert section.details[:-1] == [
        "AUC 0.87 (95% CI 0.68 to 0.95), 76 patients.",
        "This patient was in its training set, which flatters it.",
    ]


def test_accuracy_is_given_only_for_the_sequences_that_the_case_has():
    assert list(by_model(SEQUENCES, ring(LEFT)).track_record.dice) == ["WT", "TC", "ET"]
    whole = by_model(SEQUENCES, ring(LEFT)).track_record.dice["WT"][0]
    for roles, names in ((["t1"], "T1"), (["t2", "flair"], "T2 and FLAIR")):
        record = by_model(roles, ball(LEFT, 20, label=2)).track_record
        assert list(record.dice) == ["WT"]
        assert record.dice["WT"][0] != whole
        assert f"with {names} alone" in record.source
    unmeasured = by_model(["t1ce", "t2"], ring(LEFT), model="resnet")
    assert unmeasured.to_dict()["track_record"] is None
    assert (
        words.sections(unmeasured)[-1].answer
        == "The accuracy of resnet has not been measured on T1ce and T2."
    )


def test_treatment_in_peoples_words_holds_a_report_back():
    def is_held_back(status):
        return report_of(mask=COARSE.mask(), treatment=treatment_of(status)).held_back

    assert all(map(is_held_back, ["Post-op", "postoperative", "treated", "resected", "recurrent"]))
    assert not any(map(is_held_back, [None, "untreated", "pre-op", "not treated", "treatment-naive"]))
