"""Public archives' layouts, as empty files. A case is written as name=patient:roles."""

import io
import itertools

import numpy as np
import pytest

from engine.imaging.cautions import Concern
from engine.imaging.discovery.found import Basis, left_over_notes, parse_uses
from engine.imaging.discovery.search import cases_among, members_at
from engine.imaging.formats.archives import members_of
from tests.support import save

LETTERS = {"t1": "1", "t1ce": "c", "t2": "2", "flair": "f", "reference": "m"}


def paths(pattern, *choices):
    return [pattern.format(*words) for words in itertools.product(*map(str.split, choices))]


def found(names):
    files = [name if "." in name[-4:] else f"{name}.nii.gz" for name in names]
    return cases_among(
        [member for file in files for member in members_of(f"top/{file}", io.BytesIO())], bytes
    )


def outline(case):
    roles = "".join(letter * len(case.with_role(role)) for role, letter in LETTERS.items())
    unknown = "".join("?" for entry in case.entries if entry.is_unknown)
    return f"{case.name}={case.details.get('patient', '')}:{roles}{unknown}"


LAYOUTS = {
    "RHUH-GBM": (
        paths("RHUH-{0}/{1}/RHUH-{0}_{1}_{2}", "0001 0002", "0 1", "t1 flair adc segmentations"),
        "RHUH-0001_0=RHUH-0001:1fm RHUH-0001_1=RHUH-0001:1fm "
        "RHUH-0002_0=RHUH-0002:1fm RHUH-0002_1=RHUH-0002:1fm",
    ),
    "LUMIERE": (
        paths(
            "Patient-{0}/week-000/{1}",
            "001 002",
            "CT1 T1 FLAIR HD-GLIO-AUTO-segmentation/native/segmentation_CT1_origspace "
            "HD-GLIO-AUTO-segmentation/registered/T1_r2s_bet_reg DeepBraTumIA-segmentation/atlas/seg_mask",
        ),
        "Patient-001_week-000=Patient-001:1f? Patient-002_week-000=Patient-002:1f?",
    ),
    "EGD": (
        paths("EGD-{0}/MR_EGD-{0}/{1}", "0001 0002", "1_T1/NIFTI/T1 2_T1GD/NIFTI/T1GD 5_MASK/NIFTI/MASK"),
        "EGD-0001=EGD-0001:1cm EGD-0002=EGD-0002:1cm",
    ),
    "XNAT": (
        paths("S01/S01_MR{0}/scans/{1}/resources/NIFTI/files/image", "1 2", "1-T1 2-FLAIR 3-DWI"),
        "S01_MR1=S01:1f S01_MR2=S01:1f",
    ),
    "UPENN-GBM": (
        paths("images_structural/UPENN-GBM-{0}/UPENN-GBM-{0}_{1}", "00001_11 00001_21", "T1 T1GD")
        + paths("images_structural_unstripped/UPENN-GBM-{0}/UPENN-GBM-{0}_T1_unstripped", "00001_11")
        + paths("images_DTI/UPENN-GBM-{0}/UPENN-GBM-{0}_DTI_FA", "00001_11")
        + paths("images_segm/UPENN-GBM-{0}_segm", "00001_11")
        + paths("automated_segm/UPENN-GBM-{0}_automated_approx_segm", "00001_11 00001_21"),
        "UPENN-GBM-00001_11=UPENN-GBM-00001:1cm UPENN-GBM-00001_21=UPENN-GBM-00001:1c",
    ),
    "TCGA": (
        paths(
            "TCGA-02-0006/TCGA-02-0006_1996.08.23_{0}", "t1 t1Gd GlistrBoost GlistrBoost_ManuallyCorrected"
        ),
        "TCGA-02-0006=:1cm",
    ),
    "UCSF-PDGM": (
        paths(
            "UCSF-PDGM-0004_nifti/UCSF-PDGM-0004_{0}",
            "T1 T1_bias T1c T1c_bias ASL DTI_eddy_L1 brain_parenchyma_segmentation tumor_segmentation",
        ),
        "UCSF-PDGM-0004_nifti=:1cm",
    ),
    "visits in one folder": (
        paths("100001/100001_time{0}_{1}", "1 2", "t1 t1ce seg t1ce_subtraction"),
        "100001_time1=100001:1cm 100001_time2=100001:1cm",
    ),
    "visits by date": (
        paths("YG_{0}/2012-10-13/{1}", "01M98 02AB7", "T2 FLAIR"),
        "YG_01M98_2012-10-13=YG_01M98:2f YG_02AB7_2012-10-13=YG_02AB7:2f",
    ),
    "visits above patients": (paths("{0}/p1/t1", "preop postop"), "postop_p1=p1:1 preop_p1=p1:1"),
    "a visit called post": (paths("p1_{0}_{1}", "pre post", "t1 t1ce flair"), "p1_post=p1:1cf p1_pre=p1:1cf"),
    "one patient's visits": (
        [*paths("p1/{0}/t1", "baseline followup"), "p1/baseline_seg"],
        "baseline=p1:1m followup=p1:1",
    ),
    "sites are not patients": (
        ["site1/01/t1", "site1/02/t1", "site2/01/t1"],
        "02=:1 site1_01=:1 site2_01=:1",
    ),
    "nor is a cohort": (paths("BraTS2021/{0}/BraTS2021_{0}_t1", "01 02"), "01=:1 02=:1"),
    "a folder for each sequence": (paths("{0}/{1}", "T1 FLAIR masks", "p1 p10"), "p1=:1fm p10=:1fm"),
    "images and labels": (paths("{0}/case_{1}", "images labels", "1 2"), "case_1=:m? case_2=:m?"),
    "labels by number": (
        paths("images/case_{0}/t1", "1 2") + paths("labels/{0}", "2"),
        "case_1=:1 case_2=:1m",
    ),
    "nnU-Net undescribed": (
        paths("imagesTr/p{0}_000{1}", "1 2", "0 1") + paths("labelsTr/p{0}", "1 2"),
        "p1=:m?? p2=:m??",
    ),
    "the case last": (paths("{1}_P{0}", "07 08", "T1 FLAIR seg"), "P07=:1fm P08=:1fm"),
    "containers": (paths("p{0}/{1}", "1 2", "nifti/t1 seg/tumor"), "p1=:1m p2=:1m"),
    "a template on top": ([*paths("p{0}/{1}", "1 2", "t1 flair"), "template_t1"], "p1=:1f p2=:1f"),
    "one sequence of each": (paths("p{0}_flair", "1 2"), "p1=:f p2=:f"),
    "another's mask": (["anna/t1", "masks/bob_seg"], "anna=:1"),
    "a mask above its scans": (["p1/nifti/t1", "p1/p1_seg"], "nifti=:1m"),
    "nameless files": (paths("p{0}/IM_000{1}", "1 2", "1 2"), "p1=:?? p2=:??"),
    "series numbers are not patients": (paths("p1/{0}", "3_t1 5_t1 8_flair"), "p1=:11f"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_cases_are_named_by_what_tells_them_apart(layout):
    names, expected = LAYOUTS[layout]
    cases = found(names)
    assert " ".join(map(outline, cases)) == expected
    placed = {entry.path for case in cases for entry in case.entries}
    assert len(placed) == len(names) or left_over_notes(cases)


def test_what_is_left_out_or_preferred_is_said_and_can_be_changed():
    cases = found([*paths("p1/{0}", "t1 t1_bias dwi brain_mask"), "p2/t1", "masks/p1_2_seg", "p2/scan.mnc"])
    assert {caution.concern: caution.text for caution in cases[0].cautions()} == {
        Concern.SEQUENCE_CHOSEN: "T1 is t1.nii.gz, rather than t1_bias.nii.gz (it is a processed copy). "
        "Another can be chosen (--use t1=NAME).",
        Concern.FILE_LEFT_OUT: "Left out: dwi.nii.gz (it is diffusion); "
        "brain_mask.nii.gz (it is a mask of the brain or its healthy tissues).",
    }
    stray, unread = left_over_notes(cases)
    assert stray.endswith("which case they belong to: masks/p1_2_seg.nii.gz.")
    assert unread.endswith("p2/scan.mnc.")
    changed = cases[0].corrected(parse_uses(["t1=bias", "t2=none", "trust=mask", "trust=scans"]))
    assert (changed.by_role()["t1"].name, changed.by_role()["t1"].basis) == ("t1_bias.nii.gz", Basis.CHOICE)
    assert (changed.choices.omitted, changed.choices.trust) == ({"t2"}, {"mask", "scans"})


def test_files_for_each_label_are_one_reference(tmp_path):
    [case] = found(paths("p1/{0}", "t1 mask_edema mask_enhancing"))
    assert [part.label for part in case.on_disk(tmp_path)["reference"].parts] == ["edema", "enhancing"]
    [case] = found(paths("p1/{0}", "t1 mask_edema mask_enhancing seg"))
    assert case.on_disk(tmp_path)["reference"].name == "seg.nii.gz"


def test_of_two_files_of_one_sequence_the_whole_brain_in_thin_slices_wins(tmp_path):
    for name, slices, step_mm in (("t1_ax", 30, 5), ("t1_3d", 80, 2), ("t1_ax_thin", 30, 1)):
        save(tmp_path / f"{name}.nii", np.zeros((160, 160, slices), np.uint8), np.diag([1.0, 1, step_mm, 1]))
    [case] = cases_among(members_at(tmp_path), bytes)
    assert {entry.name: entry.role or entry.reason for entry in case.entries} == {
        "t1_3d.nii": "t1",
        "t1_ax.nii": "its slices are thicker",
        "t1_ax_thin.nii": "it covers less of the brain",
    }
