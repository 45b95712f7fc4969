import numpy as np
import pytest

from engine.errors import InputError
from engine.imaging.formats.labels import parse_scheme
from engine.imaging.formats.masks import encode_mask, read_mask
from engine.imaging.grid import Grid
from engine.imaging.volume import LabelMap
from tests.support import save


def read(tmp_path, values, labels=None):
    path = save(tmp_path / "seg.nii.gz", np.array(values, np.float32).reshape(-1, 1, 1))
    mask, _, _ = read_mask(path, parse_scheme(labels))
    return mask.data.ravel().tolist(), mask.regions


@pytest.mark.parametrize(
    ("values", "labels", "expected"),
    [
        ([0, 1, 2, 4], None, [0, 1, 2, 3]),
        ([0, 1, 2, 2.99995], None, [0, 1, 2, 3]),
        ([0, 0], None, [0, 0]),
        ([1, 2, 3], "decathlon", [2, 1, 3]),
        ([1, 2, 3, 4], "brats2024", [1, 2, 3, 0]),
        ([10, 20, 30], "10=edema, 20=non-enhancing, 30=ET", [2, 1, 3]),
    ],
)
def test_schemes_become_ours(tmp_path, values, labels, expected):
    assert read(tmp_path, values, labels) == (expected, ("WT", "TC", "ET"))


@pytest.mark.parametrize(
    ("value", "labels", "region"), [(1, None, "WT"), (255, None, "WT"), (1, "enhancing", "ET")]
)
def test_a_binary_mask_is_one_region(tmp_path, value, labels, region):
    assert read(tmp_path, [0, value], labels)[1] == (region,)


def test_an_itk_snap_label_file(tmp_path):
    (tmp_path / "labels.txt").write_text(
        '# ITK-SnAP\n 0 0 0 0 0 0 0 "Clear Label"\n'
        ' 1 255 0 0 1 1 1 "Edema"\n 5 0 9 0 0.5 1 1 "Enhancing core"\n'
    )
    assert read(tmp_path, [0, 1, 5], str(tmp_path / "labels.txt"))[0] == [0, 2, 3]


@pytest.mark.parametrize(
    ("values", "labels", "message"),
    [
        ([1, 2, 3, 4], None, "labels 1, 2, 3, 4, which have no single usual meaning"),
        ([1, 3], "brats2021", "do not fit BraTS 2017-2021"),
        ([0, 0.3, 0.9], None, "seg.nii.gz is not a mask"),
        (range(100), None, "seg.nii.gz is not a mask"),
        ([1], "brats", "no label scheme"),
        ([1], "1=blob", "not a known tissue"),
    ],
)
def test_what_is_ambiguous_is_refused(tmp_path, values, labels, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, values, labels)


@pytest.mark.parametrize("regions", [("WT", "TC", "ET"), ("TC",)])
def test_our_own_mask_of_core_alone_keeps_its_regions(tmp_path, regions):
    core = LabelMap(np.ones((2, 2, 2), np.uint8), Grid((2, 2, 2), np.eye(4)), regions)
    (tmp_path / "mask.nii.gz").write_bytes(encode_mask(core))
    assert read_mask(tmp_path / "mask.nii.gz")[0].regions == regions
