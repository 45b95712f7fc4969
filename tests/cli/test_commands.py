import csv
import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from db.connection import DATABASE_FILE
from engine.evaluation.overlap import Overlap
from engine.workflows.cases import store as case_store
from tests.support import (
    load,
    phantom,
    reorient,
    save,
    store_mask,
    store_phantom,
    store_phantoms,
    tiny_settings,
    truncate,
    write_case,
    write_table,
)


def test_the_installed_command_inspects_a_file(case_folder):
    command = [shutil.which("tumorboard", path=Path(sys.executable).parent), "inspect", "--json"]
    facts = json.loads(subprocess.check_output([*command, reorient(case_folder / "t1.nii.gz", "PIL")]))
    assert (facts["shape"], facts["spacing_mm"], facts["orientation"]) == ([96, 76, 78], [2, 2, 2], "PIL")


def test_segment_then_score_with_no_database(run, case_folder, tmp_path, home):
    run("segment", shutil.make_archive(case_folder, "zip", case_folder), "--out", tmp_path / "out")
    run("score", case_folder, tmp_path / "out", "--csv", tmp_path / "scores.csv")
    rows = list(csv.DictReader((tmp_path / "scores.csv").read_text().splitlines()))
    assert [(row["case"], row["region"]) for row in rows] == [
        ("patient-1", name) for name in ("WT", "TC", "ET")
    ]
    assert float(rows[0]["dice"]) > 0.8
    assert not (home / DATABASE_FILE).exists()
    assert not list((home / "tmp").iterdir())


def test_storage_order_does_not_change_the_mask(run, case_folder, tmp_path):
    for path in write_case(tmp_path / "turned").iterdir():
        reorient(path, "ILP")
    run("segment", case_folder, tmp_path / "turned", "--out", tmp_path / "out")
    assert np.array_equal(
        load(reorient(tmp_path / "out/patient-1.nii.gz", "ILP")), load(tmp_path / "out/turned.nii.gz")
    )


def test_a_thick_oblique_scan_gets_a_mask_on_its_own_grid(run, tmp_path):
    case, affine = phantom(spacing_mm=1.0), np.eye(4)
    affine[:3, :3] = Rotation.from_euler("xz", [12, 9], degrees=True).as_matrix() * [1, 1, 5]
    for name, scan in case.sequences.items():
        save(tmp_path / "thick" / f"{name}.nii", scan.data[:, :, ::5], affine)
    run("segment", tmp_path / "thick", "--out", tmp_path)
    assert np.allclose(nib.load(tmp_path / "thick.nii.gz").affine, affine, atol=1e-5)
    assert Overlap.of(case.reference.data[:, :, ::5] > 0, load(tmp_path / "thick.nii.gz") > 0).dice > 0.8


def test_in_a_batch_the_good_cases_are_still_done(run, tmp_path):
    truncate(write_case(tmp_path / "in/a") / "t2.nii.gz")
    (write_case(tmp_path / "in/b") / "t1ce.nii.gz").unlink()
    write_case(tmp_path / "in/c")
    write_case(tmp_path / "more/c")
    repeated, truncated, missing = run(
        "segment",
        tmp_path / "in",
        tmp_path / "more",
        "--model",
        "spatial-gnn",
        "--out",
        tmp_path / "out",
        status=2,
    ).err.splitlines()
    assert truncated.startswith("Error: a: t2.nii.gz is truncated")
    assert missing.startswith("Error: b has no T1ce scan")
    assert "A second case is named c" in repeated
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["c.nii.gz"]


def test_score_says_which_cases_have_no_prediction(run, tmp_path):
    for path in ("truth/a_seg.nii.gz", "truth/b_seg.nii.gz", "guess/a.nii.gz"):
        save(tmp_path / path, phantom().reference.data)
    output = run("score", tmp_path / "truth", tmp_path / "guess", status=2)
    assert "no mask for them: b." in output.err
    assert "a,glioma,WT,1.0,1.0,0.0" in output.out


def test_an_unknown_model_gets_the_known_ones(run, case_folder):
    assert (
        "Choose from: cascade-unet" in run("segment", case_folder, "--model", "x", "--out", "x", status=2).err
    )


def test_import_train_and_segment_with_the_new_model(run, tmp_path):
    for seed, name in enumerate("ab"):
        write_case(tmp_path / "cohort" / name, phantom(seed, 4.0))
    (tmp_path / "cohort/cases.csv").write_text("case,split,grade\na,train,HGG\nb,val,\ngone,test,\n")
    for _ in range(2):
        assert "not found: gone" in run("import", tmp_path / "cohort", "--cohort", "mine").err
    stored = [(case.name, case.split, case.attributes) for case in case_store.list_cases()]
    assert stored == [("b", "val", {}), ("a", "train", {"grade": "HGG"})]

    run(
        "train",
        "spatial-gnn",
        "--cohort",
        "mine",
        "--epochs",
        1,
        *(f"--set={key}={value}" for key, value in tiny_settings("spatial-gnn").items()),
    )
    listed = {model["name"]: model for model in json.loads(run("models", "--json").out)}
    assert listed["spatial-gnn-mine"]["trained"]
    assert listed["spatial-gnn-mine"]["sequences"] == ["t1", "t1ce", "t2", "flair"]
    run("segment", tmp_path / "cohort/a", "--model", "spatial-gnn-mine", "--out", tmp_path)
    assert load(tmp_path / "a.nii.gz").shape == phantom(spacing_mm=4.0).grid.shape


def test_probabilities_lie_on_the_inputs_grid_and_are_not_taken_for_masks(run, case_folder, tmp_path):
    (case_folder / "t1ce.nii.gz").unlink()
    output = run("segment", case_folder, "--out", tmp_path / "out", "--probabilities").out
    assert "TC and ET not assessable (from T1, T2 and FLAIR)" in output
    mask, chances = map(nib.load, sorted((tmp_path / "out").iterdir()))
    assert chances.get_filename().endswith("patient-1_map-WT.nii.gz")
    assert np.array_equal(chances.affine, mask.affine)
    assert Overlap.of(chances.get_fdata() > 0.5, mask.get_fdata() > 0).dice > 0.95
    assert len(run("score", case_folder, tmp_path / "out").out.splitlines()) == 2


def test_an_untrained_model_says_how_to_train_it(run, case_folder):
    name = "dense-attention-unet-metastasis"
    assert [model["name"] for model in json.loads(run("models", "--json").out) if not model["trained"]] == [
        name
    ]
    assert (
        f"tumorboard train {name}" in run("segment", case_folder, "--model", name, "--out", "x", status=2).err
    )


def test_tune_prints_a_command_that_trains(run, tmp_path):
    store_phantoms(tmp_path)
    settings = [f"--set={key}={value}" for key, value in tiny_settings("cnn").items()]
    output = run("tune", "cnn", "--cohort", "phantoms", "--trials", 2, "--epochs", 1, *settings).out
    assert "Trained cnn-phantoms-tuned" in run(*shlex.split(output.splitlines()[-1])[1:], "--epochs", 1).out


def test_import_masks_shows_the_matching_and_keeps_the_good_ones(run, tmp_path):
    store_phantoms(tmp_path, "train", "val", "test")
    truth = phantom(spacing_mm=4.0).reference
    for name in ("train-case", "val-case_pred", "other"):
        save(tmp_path / "masks" / f"{name}.nii.gz", truth.data, truth.grid.affine)
    truncate(tmp_path / "masks/val-case_pred.nii.gz")
    command = ("import-masks", tmp_path / "masks", "--cohort", "phantoms", "--name", "nnunet")
    assert "val-case_pred.nii.gz -> val-case" in run(*command, "--dry-run").out
    assert "nnunet" not in run("models").out
    output = run(*command, status=2)
    assert "Imported 1 of 2" in output.out
    for words in (
        "val-case_pred.nii.gz",
        "other.nii.gz is left over",
        "No mask for: test-case",
        "overlap unknown",
    ):
        assert words in output.err
    assert "nnunet" in run("models").out


def test_benchmark_ranks_each_tumour_type_apart_and_writes_its_files(run, tmp_path):
    for seed, kind in enumerate(("glioma", "glioma", "metastasis")):
        store_mask(
            store_phantom(tmp_path, f"case-{seed}", seed, tumour_type=kind),
            "reader",
            phantom(seed, 4.0).reference.data,
        )
    command = ("benchmark", "--cohort", "phantoms", "--model", "reader", "--model", "cnn")
    files = [f"--{name}={tmp_path / name}" for name in ("csv", "lesions-csv", "latex", "methods")]
    glioma, metastasis = run(*command, *files).out.strip().split("\n\n")
    assert glioma.startswith("Tumour type: glioma. reader leads with a mean whole tumour Dice of 1.000")
    assert "trained on glioma, not metastasis" in metastasis
    rows = list(csv.DictReader((tmp_path / "csv").read_text().splitlines()))
    assert len({(row["case"], row["model"], row["region"]) for row in rows}) == len(rows) == 3 * 2 * 5
    assert "case-0,reader,WT,found," in (tmp_path / "lesions-csv").read_text()
    assert (tmp_path / "latex").read_text().count("toprule") == 2
    assert "on the same 2 cases of 2 patients" in (tmp_path / "methods").read_text()
    assert "3 patients" in run(*command, "--pool-types").out
    assert "Choose from: dice" in run(*command, "--measure", "x", status=2).err


def test_supervoxels_of_a_case_without_a_reference_or_all_its_sequences(run, tmp_path, home):
    folder = write_case(tmp_path / "plain", reference=False)
    (folder / "t1.nii.gz").unlink()
    command = (
        "supervoxels",
        folder,
        write_case(tmp_path / "whole"),
        "--method",
        "vccs",
        "--method",
        "region-growing",
    )
    rows = list(csv.DictReader(run(*command, "--count", 2000, "--out", tmp_path / "out").out.splitlines()))
    assert [(row["case"], row["achievable_dice_wt"][:3]) for row in rows[::2]] == [
        ("plain", ""),
        ("whole", "0.9"),
    ]
    assert all(1600 < int(row["count"]) < 2400 for row in rows)
    numbers = load(tmp_path / "out/plain_region-growing.nii.gz")
    assert np.array_equal(numbers > 0, phantom().sequences["t2"].data > 0)
    assert not (home / DATABASE_FILE).exists()
    assert not list((home / "tmp").iterdir())
    assert "Choose from: vccs, slic" in run("supervoxels", folder, "--method", "x", status=2).err


def test_features_go_on_past_an_empty_mask_and_a_missing_one(run, tmp_path):
    case = phantom(spacing_mm=4.0)
    for name in "abc":
        write_case(tmp_path / "cases" / name, case, reference=name == "a")
    save(tmp_path / "cases/b/seg.nii.gz", 0 * case.reference.data, case.grid.affine)
    output = run("features", tmp_path / "cases", "--set", "radiomics", "--sequence", "t1ce", status=2)
    whole, empty = csv.DictReader(output.out.splitlines())
    assert float(whole["t1ce_original_shape_VoxelVolume"]) == pytest.approx(
        1000 * case.reference.volumes_ml()["WT"]
    )
    assert (len(whole), whole["lesion_count"], whole["missing_reason"]) == (4 + 961, "1", "")
    assert (empty["t1ce_original_shape_Flatness"], empty["missing_reason"]) == (
        "",
        "The whole tumour is empty.",
    )
    assert "c has no reference mask" in output.err
    assert (
        "cannot be 'db0'" in run("features", tmp_path, "--set=wavelet", "--setting=wavelet=db0", status=2).err
    )


def test_features_of_a_stored_cohort_by_slice(run, tmp_path):
    store_phantoms(tmp_path)
    output = run(
        "features", "--cohort", "phantoms", "--set", "network", "--slices-csv", tmp_path / "slices.csv"
    )
    assert [row["case"] for row in csv.DictReader(output.out.splitlines())] == ["train-case", "val-case"]
    slices = csv.DictReader((tmp_path / "slices.csv").read_text().splitlines())
    assert {row["sequence"] for row in slices} == {"t2", "flair"}


def test_a_study_of_a_table_is_saved_and_applied_to_new_rows(run, tmp_path):
    table = write_table(tmp_path / "table.csv")
    output = run(
        "study",
        table,
        "--target",
        "kind",
        "--kind",
        "wavelet-svm",
        "--csv",
        tmp_path / "out.csv",
        "--save",
        "mine",
    )
    assert "tells b from a" in output.out
    rows = {row["pipeline"]: row for row in csv.DictReader((tmp_path / "out.csv").read_text().splitlines())}
    lead, *_ = rows.values()
    assert float(lead["auc_low"]) < 0.9 < float(lead["auc"]) <= float(lead["auc_high"])
    assert (rows["Majority class"]["auc"], len(rows)) == ("0.5", 4)

    (tmp_path / "new.csv").write_text("volume;case;signal;noise\n1;x;3,5;0\n1;y;-90;\n")
    near, far = (
        one["models"]["mine"]
        for one in json.loads(run("diagnose", tmp_path / "new.csv", "--classifier", "mine", "--json").out)
    )
    assert (near["answer"], near["notices"], far["answer"], len(far["notices"])) == ("b", [], "a", 2)
    assert {one["name"]: one["task"] for one in json.loads(run("models", "--json").out)}[
        "mine"
    ] == "classification"
    assert "already a classifier" in run("study", table, "--target", "kind", "--save", "mine", status=2).err
