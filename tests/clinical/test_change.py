import datetime
import json
from dataclasses import replace

import numpy as np
import pytest

from engine.clinical.lines import Plane
from engine.errors import InputError
from engine.imaging.details import Treatment
from engine.imaging.grid import Grid
from engine.imaging.tumour_types import TumourType
from engine.imaging.volume import Volume
from engine.reporting.case.change_words import change_section, change_to_dict, visit_rows
from engine.workflows.reports.build import build_report, change_since
from tests.clinical.shapes import ball, ring, turned, visit
from tests.support import phantom

LEFT, RIGHT = (-30, 0, 0), (30, 20, 0)
SMALL_FOUR = [ball((30, y, 10), 7) for y in (-45, -15, 15, 45)]


def change_of(*visits):
    report = build_report(*visits[-1], {})
    vars(report.findings)["midline"] = Plane((1, 0, 0), (0, 0, 0))  # known, and slow to find
    return change_since(visits[:-1], report, visits[-1][1])


def said(*visits):
    change = change_of(*visits)
    return json.loads(json.dumps(change_to_dict(change))), change_section(change, "drawn")


def metastases(*lesions):
    return visit(*lesions, tumour_type=TumourType.METASTASIS)


def of_volume(ml):
    return visit(ball(LEFT, (6000 * ml / np.pi) ** (1 / 3)))


@pytest.mark.parametrize(
    ("before", "after", "category"),
    [
        (1, 1.05, "stable"),
        (1, 1.2, "larger"),
        (1, 0.8, "stable"),
        (1, 0.6, "smaller"),
        (None, 1, "larger"),
        (1, None, "smaller"),
        (None, None, "too small to measure"),
    ],
)
def test_size_categories(before, after, category):
    visits = [visit(ring(LEFT, size)) if size else visit() for size in (before, after)]
    assert said(*visits)[0]["category"] == category


def test_the_category_waits_for_a_confirmed_outline_after_treatment():
    before = visit(ring(LEFT), treatment=Treatment.UNTREATED)
    case, outline = visit(ring(LEFT, 0.5), treatment=Treatment.TREATED)
    plain, section = said(before, (case, outline))
    assert plain["category"] is None
    assert "held back" in section.answer
    assert "%" not in " ".join(section.details)
    plain, section = said(before, (case, replace(outline, confirmed=True)))
    assert plain["category"] == "smaller"
    assert "Extent of resection, if the treatment was surgery: 87%" in " ".join(section.details)


@pytest.mark.parametrize("place", [RIGHT, (-30, 34, 0)], ids=["far", "2 mm away"])
def test_a_new_lesion_beside_an_unchanged_tumour_is_growth(place):
    plain, section = said(visit(ball(LEFT, 50)), visit(ball(LEFT, 50), ball(place, 14.4)))
    assert (plain["category"], plain["new_lesions"]) == ("larger", 1)
    side = "right" if place == RIGHT else "left"
    assert section.answer.startswith("Larger: a new lesion since the earlier scan (1")
    assert section.answer.endswith(f"mm on the {side}).")


def test_a_new_lesion_is_growth_whatever_the_others_do_and_at_the_next_visit_too():
    shrunk = visit(ball(LEFT, 15), ball(RIGHT, 14))
    assert said(visit(ball(LEFT, 40)), shrunk)[0]["category"] == "larger"
    plain, section = said(visit(ball(LEFT, 40)), shrunk, shrunk)
    assert (plain["category"], plain["new_lesions"]) == ("larger", 0)
    assert "outside the baseline's target lesions" in section.answer
    binary = [visit(ball(LEFT, 50, 1), *more, regions=("WT",)) for more in ([], [ball(RIGHT, 14, 1)])]
    assert said(*binary)[0]["new_lesions"] == 1


def test_a_speck_a_lesion_that_drifted_and_one_that_split_are_not_new():
    before = visit(ball(LEFT, (16, 44, 16)), ball(RIGHT, 11))
    after = visit(
        ball((-30, 12, 0), 18), ball((-30, -12, 0), 18), ball((30, 33, 0), 11), ball((20, -40, 0), 7)
    )
    plain, _ = said(before, after)
    assert (plain["category"], plain["new_lesions"]) == ("stable", 0)


def test_slow_growth_is_judged_against_the_nadir():
    first, second, third = map(of_volume, (14.2, 17.7, 22.1))
    assert said(first, second)[0]["category"] == said(second, third)[0]["category"] == "stable"
    plain, section = said(first, second, third)
    assert plain["category"] == "larger"
    assert plain["shares"]["volume"] == pytest.approx(0.56, abs=0.02)
    assert section.answer == f"Larger: volume {plain['shares']['volume']:+.0%} from the nadir (visit 1)."


def test_shrinkage_is_judged_against_the_baseline_and_regrowth_outweighs_it():
    plain, section = said(*map(of_volume, (30, 16, 9)))
    assert plain["category"] == "smaller"
    assert section.answer.endswith("from the baseline (visit 1).")
    plain, section = said(*map(of_volume, (30, 4, 8)))
    assert (plain["category"], plain["earlier"]) == ("larger", "visit 2")


def test_only_metastases_that_were_measurable_at_baseline_are_targets():
    change = change_of(metastases(ball(LEFT, 20), *SMALL_FOUR), metastases(ball(LEFT, 26), *SMALL_FOUR))
    plain = change_to_dict(change)
    assert plain["category"] == "larger"
    assert plain["shares"] == {"longest": pytest.approx(0.30, abs=0.02)}
    assert visit_rows(change)[-1]["Measurement"] == "1. Target, left"


def test_one_metastasis_must_itself_be_5_mm_longer():
    before, after = (metastases(*(ball((30, y, 0), size) for y in (-30, 0, 30))) for size in (12, 15))
    plain, _ = said(before, after)
    assert plain["shares"]["longest"] > 0.2
    assert plain["category"] == "stable"


def test_a_small_metastasis_that_grows_is_not_hidden_by_stable_targets():
    before = metastases(ball(LEFT, 30), ball(RIGHT, 8))
    assert said(before, metastases(ball(LEFT, 30), ball(RIGHT, 11)))[0]["category"] == "stable"
    assert said(before, metastases(ball(LEFT, 30), ball(RIGHT, 20)))[0]["category"] == "larger"


def test_a_scan_without_t1ce_is_not_a_loss_of_all_enhancement():
    plain, _ = said(visit(ring(LEFT)), visit(ball(LEFT, (40, 52, 36), label=2), role="flair"))
    assert (plain["region"], plain["shares"], plain["category"]) == ("WT", {"volume": 0}, "stable")
    assert list(plain["volumes_ml"]) == ["WT"]


@pytest.mark.slow
def test_a_head_that_lay_otherwise_is_registered_first():
    motion = np.eye(4)
    motion[:3] = np.column_stack([turned("xz", [10, 8]), [25, -20, 15]])
    scan = phantom(spacing_mm=4.0).sequences["t1ce"]
    case, outline = visit(ball(LEFT, (12, 14, 50)), ball(RIGHT, 12), scan=scan)

    def moved(volume):
        return replace(volume, grid=Grid(volume.grid.shape, motion @ volume.grid.affine))

    earlier = replace(case, sequences={"t1ce": moved(scan)}), replace(outline, mask=moved(outline.mask))
    plain, _ = said(earlier, (case, outline))
    assert (plain["category"], plain["new_lesions"]) == ("stable", 0)
    assert plain["shares"] == pytest.approx({"volume": 0, "product": 0}, abs=0.04)


def test_scans_that_cannot_be_aligned_are_not_compared():
    rod = Volume(np.pad(np.ones((70, 8, 8), np.int16), 2), Grid((74, 12, 12), np.diag([5.0, 5, 5, 1])))
    plain, section = said(visit(ring(LEFT), scan=rod), visit(ring(LEFT)))
    assert (plain["category"], plain["new_lesions"]) == ("not comparable", 0)
    assert "could not be registered" in section.answer


def test_visits_out_of_order_are_refused():
    with pytest.raises(InputError, match="oldest first"):
        change_of(*(visit(scan_date=datetime.date(2024, month, 1)) for month in (3, 1, 6)))
