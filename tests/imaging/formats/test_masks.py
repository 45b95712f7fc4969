import numpy as np
import pytest

from engine.errors import InputError
from engine.imaging.formats.label_names import Meaning, meaning_of
from engine.imaging.formats.labels import parse_scheme, scheme_of_names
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
        ([0, 0.988, 2.024, 4.01], None, [0, 1, 2, 3]),
        ([1, 2, 3, 4], "brats-ped", [3, 1, 1, 2]),
        ([0, 0], None, [0, 0]),
        ([1, 2, 3], "decathlon", [2, 1, 3]),
        ([1, 2, 3, 4], "brats2024", [1, 2, 3, 0]),
        ([10, 20, 30], "10=edema, 20=non-enhancing, 30=ET", [2, 1, 3]),
    ],
)
def test_schemes_become_ours(tmp_path, values, labels, expected):
    assert read(tmp_path, values, labels) == (expected, ("WT", "TC", "ET"))


@pytest.mark.parametrize(
    ("value", "labels", "region"),
    [(1, None, "WT"), (255, None, "WT"), (2, None, "WT"), (1, "enhancing", "ET"), (7, "7=enhancing", "ET")],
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
        ([0, 0.02, 0.08], None, "seg.nii.gz is not a mask"),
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


def test_hd_glio_marks_no_necrosis_so_it_has_no_core(tmp_path):
    assert read(tmp_path, [0, 1, 2], "HD-GLIO") == ([0, 2, 3], ("WT", "ET"))


@pytest.mark.parametrize(
    ("meaning", "names"),
    [
        (
            Meaning.NECROSIS,
            "non-contrast-enhancing tumor; non enhancing tumour; NonEnhancing; nonenhancing; "
            "unenhanced core; tumour without enhancement; not enhancing; NCR/NET; nCET; "
            "Necrotic or non-enhancing core; Cyst",
        ),
        (Meaning.ENHANCING, "contrast-enhancing tumor; GD-enhancing tumor; ET; Enhancing core; CE"),
        (Meaning.OEDEMA, "Oedema; peritumoral edema; non-enhancing T2/FLAIR abnormality; SNFH; brain edema"),
        (Meaning.CORE, "tumor_core; tumorcore; TC; enhancing and necrotic"),
        (Meaning.WHOLE_TUMOUR, "Whole tumour; wholetumor; WT"),
        (Meaning.TUMOUR, "GTV; GTV1; Tumor; brain tumour; Brain lesion; Brainstem glioma; GTV_T1CE"),
        (Meaning.NOT_TUMOUR, "resection cavity; Whole brain; BODY; PTV_edema; GTV+2cm; Brain-GTV; no tumor"),
        (None, "Segment_1; Chiasm; edema and enhancing"),
        (None, "Necrotic cavity; Enhancing margin; Enhancing vessel; Arachnoid cyst; Lesion 2 (8 mm)"),
        (None, "Tumor without necrosis; non-necrotic tumour; Tumor excluding edema"),
        (Meaning.NOT_TUMOUR, "Brainstem; Tumor bed; GTV margin; ring 5mm"),
    ],
)
def test_what_names_mean(meaning, names):
    assert {name: meaning_of(name) for name in names.split("; ")} == dict.fromkeys(names.split("; "), meaning)


def test_a_data_sets_names_of_tissues_and_of_regions():
    tissues = {
        "background": [0],
        "edema": [1],
        "non-contrast-enhancing tumor": [2],
        "contrast-enhancing": [3],
    }
    regions = {"background": [0], "whole_tumor": [1, 2, 3], "tumor_core": [2, 3], "enhancing_tumor": [3]}
    for names in (tissues, regions):
        scheme = scheme_of_names(names)
        assert (scheme.tissues, scheme.regions) == ({1: 2, 2: 1, 3: 3}, ("WT", "TC", "ET"))
