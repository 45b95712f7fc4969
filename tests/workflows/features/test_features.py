import numpy as np
import pytest

from engine.errors import InputError
from engine.features.registry import FeatureRequest
from engine.workflows.cases.finding import find_cases
from engine.workflows.features import run as feature_runs
from engine.workflows.features.compute import extract_files
from engine.workflows.features.run import ensure_features
from engine.workflows.features.store import FeatureStore
from engine.workflows.imports.run import import_case
from engine.workflows.models.catalogue import model_named
from tests.support import phantom, save, store_mask, store_phantom

REQUEST = FeatureRequest("radiomics", sequences=["flair"])
VOLUME = "flair_original_shape_VoxelVolume"


def volume(store, row):
    ensure_features(store, row)
    return store.features([row])[row.id].value(VOLUME)


def test_stored_features_are_those_of_the_files_and_are_computed_once(tmp_path, monkeypatch):
    row, store = store_phantom(tmp_path, "a"), FeatureStore(REQUEST)
    ensure_features(store, row)
    monkeypatch.delattr(feature_runs, "extract")
    ensure_features(store, row, with_pictures=True)
    direct, _ = extract_files(find_cases(tmp_path / "a")[0], REQUEST)
    assert store.features([row])[row.id].named() == direct.named()
    assert list(store.pictures(row)) == ["FLAIR: the eleven images"]
    assert not FeatureStore(FeatureRequest("radiomics", "TC", ["flair"])).features([row])


def test_a_new_mask_outdates_them(tmp_path):
    row, truth = store_phantom(tmp_path, "a"), phantom(spacing_mm=4.0).reference
    core = np.where(truth.data == 2, 0, truth.data).astype(np.uint8)
    store_mask(row, "reader", truth.data)
    stores = FeatureStore(REQUEST), FeatureStore(REQUEST, model_named("reader"))
    assert [volume(store, row) for store in stores] == pytest.approx([1000 * truth.volumes_ml()["WT"]] * 2)

    store_mask(row, "reader", core)
    save(tmp_path / "a/seg.nii.gz", core, truth.grid.affine)
    row = import_case(find_cases(tmp_path / "a")[0], "phantoms")
    assert [store.features([row]) for store in stores] == [{}, {}]
    assert [volume(store, row) for store in stores] == pytest.approx([1000 * truth.volumes_ml()["TC"]] * 2)
    with pytest.raises(InputError, match="reader has no mask for b"):
        ensure_features(stores[1], store_phantom(tmp_path, "b", 1))


def test_a_model_segments_first_and_gives_what_it_does_from_files(tmp_path):
    row, model = store_phantom(tmp_path, "a"), model_named("spatial-gnn")
    direct, _ = extract_files(find_cases(tmp_path / "a")[0], REQUEST, model=model)
    assert volume(FeatureStore(REQUEST, model), row) == direct.value(VOLUME) > 0
