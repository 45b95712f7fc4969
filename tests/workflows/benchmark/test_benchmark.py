import shutil
from dataclasses import replace

import numpy as np
import pytest
from plotly import graph_objects
from sqlalchemy import update

from db import cases
from db.connection import changing
from db.tables import ScoreRow
from engine.errors import InputError
from engine.imaging.formats.labels import SCHEMES
from engine.reporting.benchmark.methods_text import LeftOut
from engine.reporting.benchmark.standings import headline
from engine.workflows.benchmark import run as running
from engine.workflows.benchmark import shipped_results
from engine.workflows.benchmark import tables as benchmark_tables
from engine.workflows.benchmark.charts import CHARTS, chart
from engine.workflows.benchmark.cohort import benchmark_cohorts, read_cohort
from engine.workflows.benchmark.run import run_benchmark
from engine.workflows.benchmark.selection import Selection
from engine.workflows.benchmark.store import Benchmark
from engine.workflows.cases import store as case_store
from engine.workflows.cases.finding import find_cases
from engine.workflows.cases.store import SHIPPED_COHORT
from engine.workflows.imports.run import import_case
from engine.workflows.models.runnable import is_shipped, runnable_models
from engine.workflows.segmentation import imported_masks
from engine.workflows.segmentation import run as results
from engine.workflows.training.run import train_model
from engine.workflows.training.splits import split_cohorts
from engine.workflows.training.store import TrainingRequest
from tests.support import (
    SAMPLE,
    load,
    phantom,
    reorient,
    save,
    shared,
    store_mask,
    store_phantom,
    store_phantoms,
    tiny_settings,
    truncate,
    write_case,
)


def store_repeat(tmp_path, original, name, cohort="phantoms", **details):
    """Renamed, stored in another axis order, and brighter."""
    for path in shutil.copytree(tmp_path / original, tmp_path / name).iterdir():
        data = load(path)
        reorient(
            save(path, data if "seg" in path.name else data * 3.5, phantom(spacing_mm=4.0).grid.affine), "SLP"
        )
    return import_case(replace(find_cases(tmp_path / name)[0], details=details), cohort)


@pytest.mark.slow
def test_results_are_reused_and_failures_are_misses_with_a_reason(tmp_path, monkeypatch):
    good, failing = store_phantoms(tmp_path)
    store_mask(good, "reader", phantom(spacing_mm=4.0).reference.data)
    selection = Selection("phantoms", ["unet-2d", "reader"], count_missing=True)
    assert len(Benchmark(selection).pending) == 2

    def ensure_results(row, case, models, progress):
        if row.id == failing.id and models[0].name == "unet-2d":
            raise InputError("it ran out of memory")
        results.ensure_results(row, case, models, progress)

    with monkeypatch.context() as patched:
        patched.setattr(running, "ensure_results", ensure_results)
        benchmark = run_benchmark(selection)
    rows = {(row["case"], row["model"], row["region"]): row for row in benchmark_tables.score_rows(benchmark)}
    assert len(rows) == 2 * 2 * 5
    assert rows["train-case", "unet-2d", "WT"]["dice"] > 0.7
    assert 0 < rows["train-case", "unet-2d", "WT"]["calibration_error"] < 0.5
    assert (rows["train-case", "unet-2d", "TC"]["status"], rows["val-case", "unet-2d", "TC"]["dice"]) == (
        "not assessable",
        None,
    )
    for model, reason in (("unet-2d", "out of memory"), ("reader", "has no mask for val-case")):
        missed = rows["val-case", model, "WT"]
        assert (missed["status"], missed["dice"], missed["hd95_mm"], missed["lesions_missed"]) == (
            "failed",
            0,
            374,
            1,
        )
        assert missed["volume_error_ml"] == -failing.reference_volumes_ml["WT"]
        assert reason in missed["failure"]
    assert rows["val-case", "reader", "WT"]["calibration_error"] is None
    assert [model.notes for model in benchmark.contestants] == [
        ("failed on 1 of 2 cases",),
        ("training overlap unknown", "no mask for 1 of 2 cases"),
    ]

    assert run_benchmark(selection).failure(failing, "unet-2d") is None
    monkeypatch.setattr(results, "segment", None)
    assert run_benchmark(selection).measured("dice", "WT").names == ["unet-2d", "reader"]

    shared_cases = run_benchmark(replace(selection, count_missing=False))
    assert [case.name for case in shared_cases.cases] == ["train-case"]
    assert headline(shared_cases.measured("dice", "WT")).startswith("reader leads")
    assert "leaves out 1 case for which an imported model" in headline(shared_cases.measured("dice", "WT"))


@pytest.mark.slow
def test_a_damaged_case_is_named_and_left_out_until_it_is_mended(tmp_path):
    _, damaged = store_phantoms(tmp_path)
    truncate(cases.folder_of(damaged) / damaged.files["t2"]["stored"])
    selection = Selection("phantoms", ["unet-2d"])
    benchmark = run_benchmark(selection)
    assert [case.name for case in benchmark.cases] == ["train-case"]
    assert benchmark.left_out == {LeftOut.DAMAGED: 1}
    assert benchmark.contestants[0].notes == ()
    assert benchmark.measured("dice", "WT").means[0] > 0.7
    assert "val-case (phantoms) is damaged" in benchmark_tables.damage_notes(benchmark)[0]

    import_case(find_cases(tmp_path / "val-case")[0], "phantoms")
    assert len(run_benchmark(selection).cases) == 2


def test_a_corrected_score_is_computed_again_and_a_damaged_mask_is_no_miss(tmp_path):
    rows = store_phantoms(tmp_path)
    for seed, row in enumerate(rows):
        store_mask(row, "reader", phantom(seed, 4.0).reference.data)
    with changing() as session:
        session.execute(update(ScoreRow).values(version="overlap0", values={"dice": 0.5}))
    truncate(next(cases.folder_of(rows[1]).glob("mask-*")))
    selection = Selection("phantoms", ["reader"])
    assert (len(Benchmark(selection).pending), Benchmark(selection).cases) == (2, [])
    benchmark = run_benchmark(selection)
    assert benchmark.values("dice", "WT").tolist() == [[1]]
    assert "its stored mask reader cannot be read" in benchmark_tables.damage_notes(benchmark)[0]


def test_a_mask_that_shares_no_region_with_its_reference_is_not_pending(tmp_path):
    folder = write_case(tmp_path / "case", phantom(spacing_mm=4.0))
    truth = phantom(spacing_mm=4.0).reference
    save(folder / "seg.nii.gz", np.uint8(truth.region("TC")), truth.grid.affine)
    row = import_case(find_cases(folder)[0], "phantoms", SCHEMES["tumour-core"])
    store_mask(row, "reader", np.uint8(truth.region("WT")))
    benchmark = Benchmark(Selection("phantoms", ["reader"]))
    assert (benchmark.pending, benchmark.measured("dice", "TC").unassessed_models) == ([], ["reader"])


def test_every_chart_is_a_valid_figure():
    benchmark = Benchmark(Selection(SHIPPED_COHORT, ["cascade-unet", "resnet"]))
    for name in CHARTS:
        assert graph_objects.Figure(chart(benchmark, name)).data
    with pytest.raises(InputError, match="Choose from: leaderboard"):
        chart(benchmark, "pie")


@pytest.mark.slow
def test_a_renamed_training_patient_is_left_out_and_a_namesake_is_not(tmp_path):
    store_phantoms(tmp_path)
    model = train_model(
        TrainingRequest("cnn", "phantoms", changes={**tiny_settings("cnn"), "recipe.epochs": 1})
    )
    repeat = store_repeat(tmp_path, "train-case", "renamed", "other", patient="p")
    assert "has the same scans as train-case (phantoms)" in case_store.repeats_of(repeat)
    for name, seed, patient in (("val-case", 7, "q"), ("follow-up", 8, "p")):
        store_phantom(tmp_path / "more", name, seed, "other", patient=patient)

    benchmark = Benchmark(Selection("other", [model.name, "cnn"]))
    assert ([case.name for case in benchmark.pending], list(benchmark.left_out.values())) == (
        ["val-case"],
        [2],
    )
    assert len(Benchmark(Selection("other", ["cnn"])).pending) == 3
    assert Benchmark(Selection("other", [model.name], include_seen=True)).seen_included == 2
    with pytest.raises(InputError, match="2 whose patient a compared model has seen"):
        run_benchmark(Selection("phantoms", [model.name]))


def test_what_the_user_declares_of_imported_masks_counts_too(tmp_path):
    [row] = store_phantoms(tmp_path, "test")
    store_mask(row, "reader", phantom(spacing_mm=4.0).reference.data)
    imported_masks.declare_overlap("reader", "phantoms", "yes")
    assert Benchmark(Selection("phantoms", ["reader"])).cases == []


def test_a_repeat_never_trains_while_its_twin_is_held_out(tmp_path):
    store_phantoms(tmp_path, "train", "val", "test")
    store_repeat(tmp_path, "test-case", "again", split="train")
    assert [[row.name for row in rows] for rows in split_cohorts(["phantoms"], 0, "cnn")] == [
        ["train-case"],
        ["val-case"],
    ]


def test_lesion_rules_follow_the_tumour_type_even_when_it_changes(tmp_path):
    for seed, name in enumerate("ab"):
        store_mask(
            store_phantom(tmp_path, name, seed, tumour_type="GBM"),
            "reader",
            phantom(seed, 4.0).reference.data,
        )
    store_phantom(tmp_path, "b", 1, tumour_type="Mets")
    assert read_cohort("phantoms").tumour_types() == ["glioma", "metastasis"]
    selection = Selection("phantoms", ["reader", "unet-2d"], tumour_type="metastasis")
    assert [case.name for case in Benchmark(Selection("phantoms", ["reader"])).pending] == ["b"]
    benchmark = run_benchmark(selection)
    assert {(row["case"], row["rules"]) for row in benchmark_tables.score_rows(benchmark)} == {
        ("b", "metastasis")
    }
    assert benchmark.contestants[1].notes == ("trained on glioma, not metastasis",)


def test_the_shipped_results_are_of_the_shipped_models_and_are_no_stored_cases():
    assert benchmark_cohorts() == benchmark_cohorts() == [SHIPPED_COHORT]
    benchmark = Benchmark(Selection(SHIPPED_COHORT))
    assert [model.name for model in benchmark.models] == list(filter(is_shipped, runnable_models()))
    assert (len(benchmark.cases), benchmark.left_out, benchmark.prediction_ids.min() > 0) == (20, {}, True)
    assert (case_store.list_cases(), case_store.list_cohorts(), case_store.models_run()) == ([], [], {})
    assert shipped_results.case_with_scans(benchmark.cases[0].id) is None


@pytest.mark.slow
def test_a_shipped_result_is_what_the_model_gives_today():
    row = import_case(find_cases(shared(f"sample/{SAMPLE.name}"))[0], "mine")
    ours = run_benchmark(Selection("mine", ["cascade-unet", "vsa-gcnn"]))
    shipped = Benchmark(Selection(SHIPPED_COHORT, ours.selection.models))
    [at] = [at for at, case in enumerate(shipped.cases) if case.name == row.name]
    assert shipped_results.case_with_scans(shipped.cases[at].id).id == row.id
    assert np.allclose(ours.values("dice", "mean")[0], shipped.values("dice", "mean")[at], atol=0.005)
