from types import SimpleNamespace

import numpy as np
import pytest

from engine.evaluation.registry import METRICS
from engine.reporting.benchmark.figures import MOST_DOTS, boxes_and_dots
from engine.reporting.benchmark.leaderboard import latex_table, leaderboard
from engine.reporting.benchmark.standings import Contestant, Measured, caveats, headline
from engine.reporting.benchmark.subgroups import TUMOUR_SIZE, group_labels, subgroups

BASE = np.random.default_rng(0).uniform(0.6, 0.8, 20)


def measured(*columns, metric="dice", patients=None, names="abc"):
    count = len(columns[0])
    cases = [
        SimpleNamespace(id=at, name=f"<b>{at}", reference_volumes_ml={"WT": 10.0 * at}) for at in range(count)
    ]
    models = [Contestant(name, "v", "#000000") for name in names[: len(columns)]]
    return Measured.of(
        METRICS[metric],
        "WT",
        models,
        cases,
        patients or list(map(str, range(count))),
        np.column_stack(columns),
    )


@pytest.mark.parametrize(
    ("result", "words"),
    [
        (measured(BASE, BASE + 0.1), "0.100 ahead of a; on these 20 patients that is more than chance"),
        (
            measured(BASE, BASE + 2, metric="hd95_mm"),
            "a leads with a mean whole tumour HD95 of 0.7 mm, 2.0 mm ahead of b",
        ),
        (measured(BASE, BASE[::-1] + 0.001), "these 20 patients cannot tell them apart"),
        (measured(BASE, np.append(BASE[:-1] + 0.01, 0)), "but on most of these 20 patients b does better"),
        (measured(BASE, BASE), "a and b are level"),
        (measured(BASE[:1], BASE[:1] + 0.1), "1 patient cannot tell"),
        (measured(BASE), "a has a mean whole tumour Dice of 0.702 (95% CI"),
        (measured(BASE * np.nan), "There is no whole tumour Dice"),
    ],
)
def test_headline(result, words):
    assert words in headline(result)


def test_models_share_the_same_cases_and_nothing_unassessed_becomes_zero():
    result = measured([0.5, np.nan, 0.5], [0.4, 1, 0.4], [np.nan] * 3)
    assert (result.names, result.means.tolist()) == (["a", "b"], [0.5, 0.4])
    assert caveats(result) == [
        "Not assessable for c.",
        "Left out: 1 case where it is not assessable for every model.",
    ]


def test_a_patient_with_many_scans_counts_once():
    assert measured([1.0, 1, 1, 0], patients=list("pppq")).means.tolist() == [0.5]


def test_latex_keeps_names_as_text():
    result = measured(BASE + 0.1, BASE, names=["my_net", "b"])
    unknown = np.full((20, 2), np.nan)
    text = latex_table(result, leaderboard(result, np.zeros((20, 2)), unknown, unknown))
    assert r"1 & my\_net & 0.802 (" in text
    assert (r"p $<$ 0.001" in text, text.count("%")) == (True, text.count(r"\%"))


def test_a_thinned_plot_keeps_the_worst_cases_and_their_names_as_text():
    _, dots = boxes_and_dots(measured(np.linspace(0, 1, 1000)))["data"]
    assert len(dots["x"]) == MOST_DOTS
    assert (dots["customdata"][:2], dots["text"][0], dots["x"][-1]) == (["0 a", "1 a"], "&lt;b&gt;0", 1)


def test_subgroups_by_size_and_by_number():
    groups = subgroups(measured(BASE), TUMOUR_SIZE)
    assert [(group.name, group.patients) for group in groups] == [
        ("under 20 ml", 2),
        ("20 to under 60 ml", 4),
        ("60 to under 120 ml", 6),
        ("120 ml or more", 8),
    ]
    assert groups[1].means[0] == pytest.approx(BASE[2:6].mean())
    cases = [SimpleNamespace(attributes={"age": age}) for age in [*map(str, range(30, 60)), None]]
    labels, order = group_labels(cases, "age")
    assert {name: labels.count(name) for name in order} == {
        "under 40": 10,
        "40 to under 50": 10,
        "50 or more": 10,
        "not stated": 1,
    }
