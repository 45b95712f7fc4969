import gc
import io
import json
import pickle
import shutil
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import InputError
from engine.imaging.formats import archives
from engine.imaging.formats.archives import members_of
from engine.workflows.cases.finding import cases_in, find_cases
from tests.support import phantom, read_folder, save, truncate, write_decathlon


def cases_in_upload(files):
    return cases_in([member for name, file in files for member in members_of(name, file)], "The upload")


def zipped(*names):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name in names:
            archive.writestr(name, name)
    return content


def summary(cases):
    return {case.name: sorted(case.by_role()) for case in cases}


def test_a_zip_from_a_mac_is_one_case_named_after_it(tmp_path):
    names = ("x/t1.nii", "x/masks/seg.nii", "__MACOSX/x/._t1.nii", "x/._t2.nii", "x/.DS_Store", "x/notes.txt")
    (tmp_path / "p.7.zip").write_bytes(zipped(*names).getvalue())
    assert summary(find_cases(tmp_path / "p.7.zip")) == {"p.7": ["reference", "t1"]}


def test_a_zip_of_folders_is_several_cases():
    cases = cases_in_upload([("all.zip", zipped("all/a/t1.nii", "all\\b\\t2.nii"))])
    assert summary(cases) == {"a": ["t1"], "b": ["t2"]}


@given(st.lists(st.sampled_from(["..", ".", "", "a", "C:", "~", "b c"]), max_size=5), st.sampled_from("/\\"))
def test_a_member_cannot_leave_its_folder(parts, separator):
    name = separator.join([*parts, "t1.nii"])
    with tempfile.TemporaryDirectory() as scratch:
        (inner := Path(scratch, *"uvwxyz")).mkdir(parents=True)
        [case] = cases_in_upload([("a.zip", zipped(name))])
        written = case.on_disk(inner)["t1"].path
        assert written.read_text() == name
        assert [path for path in Path(scratch).rglob("*") if path.is_file()] == [written]
        assert written.resolve().is_relative_to(inner)


def test_a_tar_gz_is_unpacked_once_and_its_copy_goes_with_its_cases(tmp_path, monkeypatch):
    for name in ("p1", "p3"):
        (tmp_path / "all" / name).mkdir(parents=True)
        (tmp_path / "all" / name / "t1.nii").write_text(name)
    (tmp_path / "all/p2.zip").write_bytes(zipped("t2.nii").getvalue())
    archive = Path(shutil.make_archive(tmp_path / "cohort", "gztar", tmp_path / "all"))
    (tmp_path / "temp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temp"))
    cases = find_cases(archive)
    in_worker = pickle.loads(pickle.dumps(cases))
    contents = {
        case.name: file.path.read_text() for case in in_worker for file in case.on_disk(tmp_path).values()
    }
    assert contents == {"p1": "p1", "p2": "t2.nii", "p3": "p3"}
    del in_worker
    assert len(list((tmp_path / "temp").iterdir())) == 1
    del cases
    gc.collect()
    assert list((tmp_path / "temp").iterdir()) == []
    truncate(archive)
    with pytest.raises(InputError, match=r"cohort\.tar\.gz is truncated"):
        find_cases(archive)[0].by_role()


def test_a_damaged_zip_in_a_folder_fails_alone(tmp_path):
    (tmp_path / "bad.zip").write_bytes(zipped("t1.nii").getvalue()[:30])
    (tmp_path / "good.zip").write_bytes(zipped("t1.nii").getvalue())
    bad, good = find_cases(tmp_path)
    assert list(good.by_role()) == ["t1"]
    with pytest.raises(InputError, match=r"bad\.zip is truncated"):
        bad.by_role()


@pytest.mark.parametrize(
    "limit", ["MAX_ARCHIVE_ENTRIES", "MAX_UNPACKED_FILE_BYTES", "MAX_UNPACKED_BYTES", "MAX_NESTING"]
)
def test_limits(monkeypatch, limit):
    monkeypatch.setattr(archives, limit, 0)
    with pytest.raises(InputError, match="limit"):
        cases_in_upload([("a.zip", zipped("t1.nii", "t2.nii"))])[0].by_role()


@pytest.mark.parametrize(("prefix", "name"), [("BraTS-00007-000-", "BraTS-00007-000"), ("", "")])
def test_loose_files_are_named_by_what_they_share(prefix, name):
    cases = cases_in_upload([(f"{prefix}{word}.nii.gz", io.BytesIO()) for word in ("t1n", "t2w", "t2f")])
    assert summary(cases) == {name: ["flair", "t1", "t2"]}


def test_two_files_for_one_sequence_are_both_named():
    [case] = cases_in_upload([("a_t1.nii", io.BytesIO()), ("b_t1.nii", io.BytesIO())])
    with pytest.raises(InputError, match=r"two files for T1: a_t1\.nii and b_t1\.nii"):
        case.by_role()


ALL = ["flair", "reference", "t1", "t1ce", "t2"]


@pytest.mark.parametrize(
    ("case", "names"),
    [
        (
            "pat1",
            [
                f"HGG/pat1/VSD.Brain.XX.O.{w}.5451/VSD.Brain.XX.O.{w}.5451.mha"
                for w in ("MR_T1", "MR_T1c", "MR_T2", "MR_Flair", "OT")
            ],
        ),
        (
            "Brats18_2013_2_1",
            [
                f"HGG/Brats18_2013_2_1/Brats18_2013_2_1_{w}.nii.gz"
                for w in ("t1", "t1ce", "t2", "flair", "seg")
            ],
        ),
        (
            "BraTS-GLI-00005-100",
            [
                f"BraTS-GLI-00005-100/BraTS-GLI-00005-100-{w}.nii.gz"
                for w in ("t1n", "t1c", "t2w", "t2f", "seg")
            ],
        ),
        (
            "sub-01_ses-a",
            [
                *(
                    f"sub-01/ses-a/anat/sub-01_ses-a_{w}.nii.gz"
                    for w in ("T1w", "ce-gad_T1w", "T2w", "FLAIR")
                ),
                "sub-01/ses-a/dwi/sub-01_ses-a_dwi.nii.gz",
                "derivatives/tumour/sub-01/ses-a/anat/sub-01_ses-a_dseg.nii.gz",
                "derivatives/fast/sub-01/ses-a/anat/sub-01_ses-a_dseg.nii.gz",
            ],
        ),
        ("p", [f"p/{w}/image.nii" for w in ("T1", "T1 post", "T2", "FLAIR", "seg")]),
    ],
)
def test_layouts(case, names):
    [found] = cases_in_upload([(f"cohort/{name}", io.BytesIO()) for name in names])
    assert summary([found]) == {case: ALL}
    assert ("treatment_status" in found.details) == case.endswith("-100")


def test_the_decathlon_is_read_by_its_description(tmp_path):
    case = read_folder(write_decathlon(tmp_path / "Task01"))
    assert (case.name, case.assumed_scheme) == ("BRATS_001", None)
    assert np.array_equal(case.reference.data, phantom().reference.data)
    assert all(
        np.array_equal(scan.data, phantom().sequences[role].data) for role, scan in case.sequences.items()
    )


def test_nnunet_channels_and_regions(tmp_path):
    labels = {"background": 0, "whole tumor": [1, 2, 3], "tumor core": [2, 3], "enhancing tumor": 3}
    for at, role in enumerate(("t2", "t1ce")):
        save(tmp_path / f"imagesTr/p_7_000{at}.nii.gz", phantom().sequences[role].data, phantom().grid.affine)
    save(
        tmp_path / "labelsTr/p_7.nii.gz",
        np.uint8([0, 2, 1, 3])[phantom().reference.data],
        phantom().grid.affine,
    )
    (tmp_path / "dataset.json").write_text(
        json.dumps({"channel_names": {"0": "T2", "1": "T1ce"}, "labels": labels})
    )
    case = read_folder(tmp_path)
    assert np.array_equal(case.sequences["t2"].data, phantom().sequences["t2"].data)
    assert np.array_equal(case.reference.data, phantom().reference.data)


def test_links_are_followed_but_not_in_circles(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/t1.nii").touch()
    (tmp_path / "a/up").symlink_to(tmp_path)
    (tmp_path / "b").symlink_to(tmp_path / "a")
    assert summary(find_cases(tmp_path)) == {"a": ["t1"], "b": ["t1"]}
