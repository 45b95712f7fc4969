import subprocess
import sys
from itertools import combinations

import numpy as np
import pytest

from benchmarks.support.degrading import write_series
from engine.errors import InputError
from engine.imaging.cautions import Concern
from engine.imaging.checks.network import Appearance, appearance_of, slice_logits
from engine.imaging.checks.sequences import check_sequences, judge_sequences
from engine.imaging.loading.recognition import with_recognised_roles
from engine.imaging.naming import ROLE_TITLES, SEQUENCES
from engine.imaging.volume import Volume
from engine.workflows.cases.finding import find_cases
from tests.support import clinic_scans, phantom, read_folder, save, shared, write_case

CASE = phantom(spacing_mm=4.0)
NAMES = {role: f"{role}.nii.gz" for role in SEQUENCES}


def write_nameless(folder, *roles):
    for number, role in enumerate(roles):
        save(folder / f"IM_{number}.nii.gz", CASE.sequences[role].data, CASE.grid.affine)
    return folder


def roles_in(folder, **uses):
    [found] = find_cases(folder)
    return {entry.name: entry.role for entry in with_recognised_roles(found.corrected(uses)).entries}


@pytest.mark.parametrize(("first", "second"), list(combinations(SEQUENCES, 2)))
def test_every_swap_is_stopped_with_both_names_until_the_user_chooses(first, second):
    scans = {**CASE.sequences, first: CASE.sequences[second], second: CASE.sequences[first]}
    with pytest.raises(InputError) as stop:
        check_sequences(scans, NAMES)
    assert NAMES[first] in str(stop.value)
    assert NAMES[second] in str(stop.value)
    cautions = check_sequences(scans, NAMES, chosen=[first, second])
    assert {caution.concern for caution in cautions} == {Concern.SEQUENCE_IN_DOUBT}


def test_a_lone_t1ce_without_contrast_agent_is_stopped_if_clear_and_else_doubted():
    def lone_t1ce(probability):
        probabilities = {"t1": 1 - probability, "t1ce": probability, "t2": 0, "flair": 0, "other": 0}
        return judge_sequences({"t1ce": Appearance(probabilities)}, NAMES)

    assert lone_t1ce(0.4) == ()
    assert [caution.concern for caution in lone_t1ce(0.1)] == [Concern.SEQUENCE_IN_DOUBT]
    with pytest.raises(InputError, match="looks like a T1 without contrast agent"):
        lone_t1ce(0.01)


def test_a_ct_and_noise_are_no_sequence():
    t1 = phantom().sequences["t1"]
    brain = t1.data > 0
    ct = Volume(np.where(brain, t1.data / 20, -1000), t1.grid)
    with pytest.raises(InputError, match="given as T1ce, but looks like a CT"):
        check_sequences({"t1ce": ct}, NAMES)
    noise = Volume(np.random.default_rng(0).normal(500, 100, brain.shape) * brain, t1.grid)
    for role in SEQUENCES:
        with pytest.raises(InputError, match=f"given as {ROLE_TITLES[role]}, but looks like none"):
            check_sequences({role: noise}, NAMES)


def test_nameless_files_are_recognised_and_the_user_is_told(tmp_path):
    case = read_folder(write_nameless(tmp_path, "flair", "t1ce", "t2", "t1"))
    for role in SEQUENCES:
        assert np.array_equal(case.sequences[role].data, CASE.sequences[role].data)
    [caution] = case.warnings
    assert "IM_0.nii.gz as FLAIR" in caution.text
    assert roles_in(tmp_path, t2="none")["IM_2.nii.gz"] is None


def test_a_nameless_file_fills_only_a_free_role(tmp_path):
    write_case(tmp_path, CASE, reference=False)
    (tmp_path / "t1ce.nii.gz").rename(tmp_path / "CT1.nii.gz")
    write_nameless(tmp_path, "t2")
    save(tmp_path / "drawing.nii.gz", CASE.reference.data, CASE.grid.affine)
    assert roles_in(tmp_path)["CT1.nii.gz"] == "t1ce"
    [left_out] = [
        item.text for item in read_folder(tmp_path).warnings if item.concern is Concern.FILE_LEFT_OUT
    ]
    assert "IM_0.nii.gz (it looks like a T2, and the case has one)" in left_out
    assert "drawing.nii.gz (it is a mask" in left_out


def test_two_nameless_scans_of_one_sequence_are_asked_about(tmp_path):
    with pytest.raises(InputError, match="two files for FLAIR"):
        read_folder(write_nameless(tmp_path, "flair", "flair"))


@pytest.mark.slow
def test_two_dicom_series_with_the_same_headers_are_told_apart(tmp_path):
    study = {"StudyInstanceUID": "1.2.3", "PatientID": "synthetic", "SeriesDescription": "t1_se_tra"}
    for number, role in enumerate(("t1", "t1ce"), 1):
        write_series(tmp_path / str(number), CASE.sequences[role], SeriesNumber=number, **study)
    found = with_recognised_roles(find_cases(tmp_path)[0])
    assert {entry.series.number: entry.role for entry in found.entries} == {"1": "t1", "2": "t1ce"}


@pytest.mark.slow
def test_real_scans_and_thick_heads_are_recognised():
    scans = read_folder(shared("sample/TCGA-02-0011")).sequences
    assert [appearance_of(scans[role]).likeliest for role in SEQUENCES] == list(SEQUENCES)
    with pytest.raises(InputError, match="T1 and T1ce look swapped"):
        check_sequences({"t1": scans["t1ce"], "t1ce": scans["t1"]}, NAMES)
    assert check_sequences({role: scan for role, (scan, _) in clinic_scans().items()}, NAMES) == ()


@pytest.mark.slow
def test_numpy_computes_what_pytorch_was_trained_to():
    import torch

    from benchmarks.recognition.train import SequenceNetwork

    torch.manual_seed(0)
    network = SequenceNetwork()
    channels = torch.randn(3, 2, 96, 96)
    network(channels * 2 + 1)  # so that the normalisations have something to fold in
    logits = slice_logits(channels.permute(0, 2, 3, 1).numpy(), network.exported())
    assert logits == pytest.approx(network(channels).detach().numpy(), abs=1e-4)


@pytest.mark.slow
def test_the_checks_of_a_ready_case_load_neither_pytorch_nor_itk(tmp_path):
    script = (
        "import sys, pathlib\n"
        "from engine.imaging.loading.reading import read_found\n"
        "from engine.workflows.cases.finding import find_cases\n"
        "print(len(read_found(find_cases(pathlib.Path(sys.argv[1]))[0]).sequences))\n"
        "print({'torch', 'SimpleITK'} & set(sys.modules))"
    )
    folder = write_nameless(tmp_path, *SEQUENCES)
    assert subprocess.check_output([sys.executable, "-c", script, folder], text=True).split() == [
        "4",
        "set()",
    ]
