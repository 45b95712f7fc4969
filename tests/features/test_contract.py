"""What every feature set must do."""

from dataclasses import replace

import numpy as np
import pytest

from engine.errors import InputError
from engine.features.registry import FEATURE_SETS, FeatureRequest
from engine.imaging.volume import Volume
from engine.reporting.features.pictures import picture_figures
from engine.workflows.features.compute import extract, picture
from tests.features.support import features, random_case
from tests.support import phantom, read_folder, reorient, write_case

pytestmark = pytest.mark.parametrize("name", FEATURE_SETS)


def test_the_order_in_which_files_are_stored_changes_nothing(name, tmp_path):
    folder = write_case(tmp_path / "case", phantom(spacing_mm=4.0))
    expected = features(read_folder(folder), name)
    assert np.isfinite(list(expected.values())).all()
    for path, codes in zip(sorted(folder.iterdir()), ("SAL", "RPI", "PIR", "LAS", "ASR"), strict=True):
        reorient(path, codes)
    assert features(read_folder(folder), name) == pytest.approx(expected, rel=1e-6)


def test_the_scanners_units_change_nothing(name):
    case = phantom(spacing_mm=4.0)
    scans = {role: Volume(scan.data * 4.0 - 1024, scan.grid) for role, scan in case.sequences.items()}
    found, expected = (
        np.array(list(features(one, name).values())) for one in (replace(case, sequences=scans), case)
    )
    assert np.isclose(found, expected, 2e-2, 1e-4).mean() > 0.99  # rounding moves a voxel to the next bin


@pytest.mark.parametrize(
    ("where", "reason"),
    [
        (np.s_[:0], "The whole tumour is empty."),
        (np.s_[5, 5, 5], "The whole tumour is one voxel."),
        (np.s_[5, 4:14, 4:14], "The whole tumour lies on one slice."),
        (np.s_[4:12, 4:14, 7], "The whole tumour lies on one slice."),
    ],
)
def test_a_degenerate_region_has_missing_values_and_a_reason(name, where, reason):
    case, request = random_case(0), FeatureRequest(name)
    case.reference.data[:] = 0
    case.reference.data[where] = 2
    found = extract(case, case.reference, request)
    assert (found.reason, len(found.values)) == (reason, len(features(random_case(0), name)))
    assert np.isnan(found.values).all()
    assert picture(case, case.reference, request) == []


def test_two_voxels_in_opposite_corners_do_not_stop_it(name):
    case = random_case(0)
    case.reference.data[:] = 0
    case.reference.data[0, 0, 0] = case.reference.data[-1, -1, -1] = 3
    found = extract(case, case.reference, FeatureRequest(name))
    assert np.isnan(found.values).any()
    assert not np.isinf(found.values).any()
    assert found.reason


def test_what_the_case_cannot_give_is_missing(name):
    case = random_case(0, sequences=["flair"])
    found = extract(case, case.reference, FeatureRequest(name, sequences=["t2", "flair"]))
    assert found.reason == "The case has no T2."
    assert np.isnan(found.values).all() == (name == "wavelet")  # a fusion of fewer would be another feature
    whole_only = replace(case.reference, regions=("WT",))
    assert (
        "does not tell the enhancing tumour"
        in extract(case, whole_only, FeatureRequest(name, "ET", ["flair"])).reason
    )


def test_it_has_a_picture(name):
    case = random_case(0)
    figures = picture_figures(picture(case, case.reference, FeatureRequest(name)))
    images = [trace for figure in figures.values() for trace in figure["data"] if trace["type"] == "image"]
    assert len(images) == {"radiomics": 44, "wavelet": 28, "network": 2}[name]


def test_bad_settings_are_named(name):
    with pytest.raises(InputError, match="voxel_mm cannot be -1"):
        FeatureRequest(name, changes={"voxel_mm": -1})
    with pytest.raises(InputError, match="Choose from: voxel_mm"):
        FeatureRequest(name, changes={"voxel": 1})
    with pytest.raises(InputError, match="Choose a larger voxel_mm"):
        features(random_case(0), name, voxel_mm=0.001)
    assert (
        FeatureRequest(name, changes={"voxel_mm": 2}).key
        == FeatureRequest(name, changes={"voxel_mm": 2.0}).key
        != FeatureRequest(name).key
    )
