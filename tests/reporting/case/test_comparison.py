from dataclasses import replace

import pytest

from engine.reporting.case.comparison import ModelResult, headline, regions_table_html
from engine.reporting.tables import to_csv


def result(model, dice=None, ml=10.0, hd95_mm=1.0):
    scores = {"WT": {"dice": dice, "hd95_mm": hd95_mm}} if dice else {}
    return ModelResult(
        model, "v", "#000000", 1.0, "CPU", dict.fromkeys(("WT", "TC", "ET"), ml), scores, ["t2"], False, ""
    )


@pytest.mark.parametrize(
    ("results", "words"),
    [
        (
            [result("a", 0.7), result("b", 0.9)],
            "b is closest to the reference: whole tumour Dice 0.900, against 0.700",
        ),
        ([result("a", 0.9), result("b", 0.901)], "b and a are level"),
        ([result("a", ml=12), result("b", ml=10)], "The 2 models find 10.0 to 12.0 ml"),
        ([result("a", ml=0)], "a finds no tumour"),
    ],
)
def test_headline(results, words):
    assert words in headline(results)


def test_the_table_marks_the_best_and_leaves_the_unscored_missing():
    html = regions_table_html([result("<a>", 0.9, hd95_mm=5), result("b", 0.7, hd95_mm=2)], {"WT": 11.0})
    assert "&lt;a&gt;</th><td><b>0.900</b></td><td>5.0</td>" in html
    assert "b</th><td>0.700</td><td><b>2.0</b></td>" in html
    assert "b</th><td>n/a</td>" in html


def test_a_model_that_leaves_out_regions_is_judged_on_those_that_all_give():
    whole = replace(result("whole"), scores={"WT": {"dice": 0.9}, "ET": {"dice": 0.1}})
    partial = replace(result("partial", 0.8), volumes_ml={"WT": 10.0}, saw_case=None)
    assert "whole is closest to the reference: whole tumour Dice 0.900" in headline([whole, partial])
    html = regions_table_html([whole, partial], {"WT": 11.0})
    assert (html.count("not assessable"), html.count("training overlap unknown")) == (2, 3)


def test_text_is_never_a_formula():
    assert to_csv([{"case": "=1+1", "error": -0.5}, {"case": "a,b"}]) == 'case,error\n\'=1+1,-0.5\n"a,b",\n'
