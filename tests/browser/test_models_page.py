import io
import shutil
import zipfile

import numpy as np
from playwright.sync_api import expect

from benchmarks.support.browser import LONG_WAIT_MS, drop_files, wait_for_panes
from engine.workflows.models.runnable import runnable_models
from engine.workflows.training import store as runs
from tests.browser.actions import click, download, pick
from tests.browser.canvas import choose, coloured, pictures
from tests.support import phantom, save, store_phantom, store_phantoms, tiny_settings


def fill_run_form(page, address, view, epochs, **changes):
    page.goto(f"{address}/models?view={view}")
    pick(page, "Model", "cnn")
    page.get_by_role("spinbutton", name="Epochs").fill(str(epochs))
    page.get_by_text("More settings").click()
    lines = (f"{key}={value}" for key, value in {**tiny_settings("cnn"), **changes}.items())
    page.get_by_label("Settings as on").fill("\n".join(lines))


def test_cards_show_the_budget_the_curve_and_what_is_untrained(page, shared_address):
    page.goto(f"{shared_address}/models?model=vsa-gcnn")
    expect(page.locator(".facts").first).to_contain_text("5,110 steps")
    expect(page.locator(".scatterlayer .trace")).to_have_count(4)
    page.get_by_text("How we read the paper").click()
    expect(page.get_by_text("The morphological gradient")).to_be_visible()
    pick(page, "Model", "dense-attention-unet-metastasis")
    expect(page.get_by_role("note")).to_contain_text("tumorboard train dense-attention-unet-metastasis")
    assert "model=dense-attention-unet-metastasis" in page.url


def test_training_and_searching(page, address, tmp_path):
    rows = store_phantoms(tmp_path)
    check_training_is_refused_started_cancelled_and_resumed(page, address, tmp_path, rows)
    check_a_search_draws_the_learning_rate_plot(page, address, tmp_path)
    check_a_cohort_imported_meanwhile_does_not_replace_the_chosen_one(page, address, tmp_path)


def test_other_models_masks_and_maps(page, address, tmp_path, case_folder):
    [row, other] = store_phantoms(tmp_path)
    check_imported_masks_are_matched_shown_and_declared(page, address, tmp_path, row)
    check_attention_and_uncertainty_are_overlays_and_maps_can_be_saved(page, address, tmp_path, other)
    check_without_t1ce_the_other_models_run_and_the_core_is_not_guessed(page, address, case_folder)


def check_training_is_refused_started_cancelled_and_resumed(page, address, tmp_path, rows):
    fill_run_form(page, address, "Train", 4, depth=3)
    click(page, "Start training")
    expect(page.get_by_role("alert")).to_contain_text("no setting named 'depth'", timeout=LONG_WAIT_MS)
    fill_run_form(page, address, "Train", 4, **{"recipe.rounds": 70})
    click(page, "Start training")
    expect(page.get_by_text("Epoch 2 of 4")).to_be_visible(timeout=LONG_WAIT_MS)
    click(page, "Cancel")
    expect(page.get_by_role("button", name="Resume")).to_be_visible()
    [stopped] = runs.list_runs("training").values()
    assert 1 <= len(stopped.done) < 4
    expect(page.locator(".scatterlayer .trace")).to_have_count(4)

    click(page, "Resume")
    expect(page.get_by_role("note")).to_contain_text("cnn-phantoms is trained", timeout=LONG_WAIT_MS)
    page.goto(f"{address}/models?model=cnn-phantoms")
    expect(page.locator(".facts").first).to_contain_text("280 steps")
    card = download(page, "Download card", tmp_path).read_text()
    assert '"training_count": 1' in card
    assert not [text for row in rows for text in (row.name, *row.fingerprint.values()) if text in card]
    click(page, "Delete this model")
    click(page, "Delete for good")
    expect(page.locator(".facts").first).to_contain_text("Two 3-D U-Nets")
    assert "cnn-phantoms" not in runnable_models()


def check_a_cohort_imported_meanwhile_does_not_replace_the_chosen_one(page, address, tmp_path):
    store_phantom(tmp_path, "m", cohort="middle")
    store_phantom(tmp_path, "z", cohort="zebra")
    # Each cohort has one case, so the refusal tells which was asked for.
    for view, picked, button in (("Train", None, "Start training"), ("Search", "zebra", "Start the search")):
        page.goto(f"{address}/models?view={view}")
        pick(page, "Model", "cnn")
        if picked:
            pick(page, "Cohort", picked)
        store_phantom(tmp_path, view, cohort=f"a-{view}")
        click(page, button)
        expect(page.get_by_role("alert")).to_contain_text(f"The cohort '{picked or 'middle'}' has")


def check_a_search_draws_the_learning_rate_plot(page, address, tmp_path):
    fill_run_form(page, address, "Search", 2)
    page.get_by_role("spinbutton", name="Trials").fill("5")
    click(page, "Start the search")
    expect(page.get_by_role("button", name="Train with the best settings")).to_be_visible(
        timeout=LONG_WAIT_MS
    )
    expect(page.locator(".legendtext")).to_have_text(["Rate 0.005", "Rate 0.01", "Rate 0.02", "Rate 0.1"])
    assert len(download(page, "Download trials", tmp_path).read_text().splitlines()) == 6


def check_imported_masks_are_matched_shown_and_declared(page, address, tmp_path, row):
    truth = phantom(spacing_mm=4.0).reference
    for name in ("train-case.nii.gz", "stranger.nii.gz"):
        save(tmp_path / "masks" / name, truth.data, truth.grid.affine)
    page.goto(f"{address}/models?view=Import+masks")
    page.locator("input[type=file]").set_input_files(
        shutil.make_archive(tmp_path / "out", "zip", tmp_path / "masks")
    )
    expect(page.get_by_role("note")).to_have_text("1 of 2 files match a case.")
    expect(page.get_by_text("Cases with no file here (1): val-case")).to_be_visible()
    page.get_by_label("Name of the model").fill("nnunet")
    click(page, "Import the matched masks")
    expect(page.get_by_text("Imported 1 of 1 masks as nnunet.")).to_be_visible(timeout=LONG_WAIT_MS)

    page.goto(f"{address}/compare?case={row.id}")
    wait_for_panes(page, 2)
    expect(page.locator(".scores tbody").first).to_contain_text("nnunettraining overlap unknown1.000")
    page.goto(f"{address}/models?model=nnunet")
    page.get_by_text("It never saw these patients").click()
    expect(page.get_by_role("radio", name="It never saw these patients")).to_be_checked()
    page.wait_for_timeout(500)
    page.goto(f"{address}/compare?case={row.id}")
    expect(page.locator(".scores tbody").first).to_contain_text("nnunet1.000")


def check_without_t1ce_the_other_models_run_and_the_core_is_not_guessed(page, address, case_folder):
    (case_folder / "t1ce.nii.gz").unlink()
    page.goto(f"{address}/cases")
    drop_files(page, case_folder.iterdir())
    page.get_by_label("Case name").fill("plain")
    click(page, "Segment")
    wait_for_panes(page, 2)
    expect(
        page.get_by_text("has no T1ce scan (found T1, T2 and FLAIR), which vsa-gcnn needs")
    ).to_be_visible()
    expect(page.locator(".scores tbody").nth(2)).to_contain_text("cascade-unetnot assessableT1, T2, FLAIR")
    choose(page, "Errors", "ET")
    assert [coloured(picture).any() for picture in pictures(page)] == [True, False]


def check_attention_and_uncertainty_are_overlays_and_maps_can_be_saved(page, address, tmp_path, row):
    page.goto(f"{address}/compare?case={row.id}&model=vsa-gcnn&model=consensus")
    click(page, "Run 2 models on this case")
    wait_for_panes(page, 3)
    labels = pictures(page)
    for overlay, changed in (("Attention", [False, True, False]), ("Uncertainty", [False, False, True])):
        choose(page, overlay)
        assert [not np.array_equal(*pair) for pair in zip(labels, pictures(page), strict=True)] == changed
        expect(page.locator(".legend")).to_contain_text(f"{overlay}, from 0 to 1")
    names = zipfile.ZipFile(io.BytesIO(download(page, "Probability maps", tmp_path).read_bytes())).namelist()
    assert {"val-case_vsa-gcnn_map-ET.nii.gz", "val-case_consensus_map-uncertainty.nii.gz"} < set(names)
