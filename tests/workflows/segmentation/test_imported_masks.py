import numpy as np
import pytest

from db import cases
from engine.errors import InputError
from engine.imaging.discovery.search import Entry, files_in
from engine.imaging.naming import role_of
from engine.workflows.cases import store as case_store
from engine.workflows.models import catalogue
from engine.workflows.segmentation import imported_masks
from engine.workflows.segmentation import store as comparing
from engine.workflows.segmentation.mask_import import import_mask
from tests.support import phantom, reorient, save, store_phantoms

TRUTH = phantom(spacing_mm=4.0).reference


@pytest.mark.parametrize(
    ("files", "matched", "reasons"),
    [
        (["case_1.nii.gz", "pred_CASE-12_seg.nii"], ["case_1", "case_12"], []),
        (["out/case_1/seg.nii.gz", "out/case_1/case_1_t1.nii.gz"], ["case_1"], ["named as a scan"]),
        (["case_1_flair_trans.nii.gz", "case_1_b.nii.gz"], ["case_1", "case_1_b"], []),
        (["case_123.nii.gz", "case_1_vs_case_12.nii"], [], ["names no case", "several cases"]),
        (["fold0/case_1.nii.gz", "fold1/case_1.nii.gz"], [], ["one of 2 files"] * 2),
    ],
)
def test_files_match_cases_by_whole_words(monkeypatch, files, matched, reasons):
    rows = [
        case_store.StoredCase(id=number, name=name)
        for number, name in enumerate(("case_1", "case_12", "case_1_b"))
    ]
    monkeypatch.setattr(imported_masks, "cohort_cases", lambda cohort: rows)
    matching = imported_masks.match_masks([Entry(name, role_of(name), None) for name in files], "mine")
    assert [row.name for row, _ in matching.pairs] == matched
    assert all(part in reason for part, reason in zip(reasons, matching.left_over.values(), strict=True))
    assert matching.cases_without_mask == [row.name for row in rows if row.name not in matched]


def add(tmp_path, row, data, affine=TRUTH.grid.affine):
    [entry] = files_in(reorient(save(tmp_path / "mask.nii.gz", data, affine), "PIL"))
    import_mask(row, entry.on_disk(tmp_path), "reader-2", None, None)
    return comparing.stored_results(row)["reader-2"]


def test_an_imported_model_is_scored_replaced_declared_and_deleted(tmp_path, monkeypatch):
    [row] = store_phantoms(tmp_path, "train")
    files = set(cases.folder_of(row).iterdir())
    result = add(tmp_path, row, np.where(TRUTH.data == 3, 4, TRUTH.data).astype(np.uint8))
    assert ([scores["dice"] for scores in result.scores.values()], result.saw_case) == ([1, 1, 1], None)

    result = add(tmp_path, row, np.uint8(TRUTH.data == 3))
    assert list(result.scores) == ["WT"]
    assert result.scores["WT"]["dice"] < 0.5
    assert len(set(cases.folder_of(row).iterdir()) - files) == 1

    imported_masks.declare_overlap("reader-2", "phantoms", "no")
    monkeypatch.setattr(comparing, "PREPARATION_VERSION", 99)  # a user's masks outlive our changes
    assert comparing.stored_results(row)["reader-2"].saw_case is False
    assert case_store.models_run() == {row.id: ["reader-2"]}
    with pytest.raises(InputError, match="already a model named"):
        catalogue.require_free_name("Reader-2")

    catalogue.delete_model("reader-2")
    assert ("reader-2" in catalogue.all_models(), set(cases.folder_of(row).iterdir())) == (False, files)


def test_a_mask_of_another_grid_is_refused_and_the_old_one_kept(tmp_path):
    [row] = store_phantoms(tmp_path, "train")
    kept = add(tmp_path, row, TRUTH.data)
    with pytest.raises(InputError, match=r"train-case: mask\.nii\.gz is on a different grid"):
        add(tmp_path, row, TRUTH.data, np.eye(4))
    assert comparing.stored_results(row)["reader-2"] == kept


def import_folder(run, folder, values_by_case, *options, status=0):
    for seed, (case, values) in enumerate(values_by_case.items()):
        save(
            folder / f"{case}.nii.gz", np.uint8(values)[phantom(seed, 4.0).reference.data], TRUTH.grid.affine
        )
    return run("import-masks", folder, "--name", "reader", "--cohort", "phantoms", *options, status=status)


def test_a_second_import_says_what_it_replaced_and_keeps_the_declaration(tmp_path, run):
    store_phantoms(tmp_path)
    first = import_folder(run, tmp_path / "out", {"train-case": (0, 1, 2, 3)}, "--saw-patients", "no")
    assert "Replaced" not in first.out
    both = {"train-case": (0, 1, 2, 4), "val-case": (0, 1, 2, 4)}
    assert "Would replace" in import_folder(run, tmp_path / "out", both, "--dry-run").out
    assert "Replaced 1 mask that 'reader' had: train-case." in import_folder(run, tmp_path / "out", both).out
    assert imported_masks.masks_by_cohort("reader") == {"phantoms": {False: 1, None: 1}}


@pytest.mark.parametrize(
    ("values", "options", "stored"),
    [
        ([(0, 1, 2, 3), (0, 1, 2, 3), (0, 1, 2, 0)], ["--labels", "brats2021"], 0),
        ([(0, 1, 2, 0), (0, 1, 2, 0), (0, 1, 2, 3)], ["--labels", "brats2021"], 0),
        ([(0, 2, 1, 3), (0, 2, 1, 3), (0, 1, 1, 1)], [], 0),
        ([(0, 1, 2, 3), (0, 1, 2, 3), (0, 1, 2, 7)], [], 2),
    ],
)
def test_a_scheme_that_masks_refuse_stores_nothing_but_a_stray_label_fails_alone(
    tmp_path, run, values, options, stored
):
    rows = store_phantoms(tmp_path, "train", "val", "test")
    by_case = dict(zip((row.name for row in rows), values, strict=True))
    output = import_folder(run, tmp_path / "out", by_case, *options, status=2)
    assert len(imported_masks.declarations_of("reader", ["phantoms"])) == stored
    assert ("Nothing was stored" in output.err) == (stored == 0)
