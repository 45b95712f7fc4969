from dataclasses import replace

import numpy as np
import pytest
import torch

from engine.evaluation.scores import score_mask
from engine.imaging.formats.image_file import NamedFile
from engine.imaging.loading.reading import read_case
from engine.imaging.preprocessing.preparation import prepare
from engine.imaging.tumour_types import RULES
from engine.segmenters.loading import build_segmenter, preset_settings
from engine.workflows.models.runnable import find_model
from engine.workflows.segmentation.compute import segment
from tests.support import THREE_LESIONS, dice, phantom, shared, tiny_settings


def segmented(case, *sequences):
    kept = {name: scan for name, scan in case.sequences.items() if name in sequences or not sequences}
    return next(segment(replace(case, sequences=kept), [find_model("cascade-unet")]))


@pytest.mark.slow
def test_it_finds_separate_lesions():
    case = phantom(spacing_mm=1.0, lesions=THREE_LESIONS)
    scores = score_mask(case.reference, segmented(case).mask, RULES["glioma"])["WT"].values
    assert (scores["lesions_found"], scores["lesions_missed"], scores["lesions_false"]) == (3, 0, 0)


@pytest.mark.parametrize("sequences", [(), ("t1ce", "flair")])
@pytest.mark.slow
def test_a_healthy_brain_has_no_tumour(sequences):
    assert not segmented(phantom(spacing_mm=1.0, lesions=()), *sequences).mask.data.any()


def test_the_healthy_atlas_has_no_tumour_from_its_t1_alone():
    path = shared("atlas/sri24_t1_brain.nii.gz")
    assert not segmented(read_case("atlas", {"t1": NamedFile(path, path.name)}), "t1").mask.data.any()


@pytest.mark.parametrize("sequences", [("t1ce", "flair"), ("t1", "t2", "flair"), ("flair",)])
@pytest.mark.slow
def test_it_works_with_what_there_is_and_never_guesses_enhancement(sequences):
    result = segmented(phantom(), *sequences)
    assert result.sequences == sequences
    assert dice(phantom().reference, result.mask) > 0.75
    expected = (("WT", "TC", "ET"), {0, 1, 2, 3}) if "t1ce" in sequences else (("WT",), {0, 2})
    assert (result.mask.regions, set(np.unique(result.mask.data))) == expected
    assert tuple(result.maps) == expected[0]


def test_a_case_without_t1ce_teaches_nothing_of_the_core():
    case = replace(phantom(), sequences={"flair": phantom().sequences["flair"]})
    segmenter = build_segmenter(
        "cascade-unet", preset_settings("cascade-unet", "compact", tiny_settings("cascade-unet"))
    )
    example = segmenter.example(prepare(case), None)
    segmenter.loss(segmenter.network.train(), [example] * 2, np.random.default_rng(0)).backward()
    assert torch.equal(segmenter.network.finder.heads[0].bias.grad != 0, torch.tensor([True, False, False]))
