import shutil
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.support.degrading import PATIENT, write_series
from engine.errors import InputError
from engine.imaging.dicom.identity import Identity
from engine.imaging.dicom.series_roles import Acquisition, role_of_series
from engine.imaging.formats.images import open_image
from engine.imaging.grid import regrid
from engine.workflows.cases.finding import find_cases
from tests.support import clinic_scans, shared, write_clinic_study


def converted(entry, folder):
    return open_image(entry.on_disk(folder).path)


@pytest.mark.slow
def test_a_series_comes_back_voxel_for_voxel(tmp_path):
    [case] = find_cases(write_clinic_study(tmp_path / "a", ["t2"]))
    image, scan = converted(case.by_role()["t2"], tmp_path), clinic_scans()["t2"][0]
    assert image.grid.lattice_step(scan.grid) is not None
    assert np.array_equal(regrid(image.voxels()[0], image.grid, scan.grid), scan.data)


@pytest.mark.parametrize("number", ["401", "501"])
def test_classic_and_multi_frame_series_match_their_published_conversion(tmp_path, number):
    folder = shared("dicom/philips_phantom")
    expected = open_image(next(folder.glob(f"Ph_{number}*")))
    entries = [
        one
        for case in find_cases(folder / "Philips.zip")
        for one in case.entries
        if one.series.number == number
    ]
    images = [converted(entry, tmp_path) for entry in entries[::-1]]
    [image] = [one for one in images if one.grid.lattice_step(expected.grid) is not None]
    assert number != "401" or image.grid.spacing_mm == pytest.approx([1, 1, 5.5], abs=1e-3)


@pytest.mark.slow
def test_studies_are_never_mixed_and_other_series_are_left_out(tmp_path):
    export = tmp_path / "export"
    write_clinic_study(export / ".a", ["t1ce", "flair"], StudyInstanceUID="1.2.3")
    write_clinic_study(export / "b", ["t2"], StudyDate="20240601")
    write_clinic_study(export / "c", ["t1"], PatientID="ID999", PatientName="Other^Phantom")
    for number, name in ((20, "localizer"), (21, "ep2d_diff_b1000")):
        tags = {"StudyInstanceUID": "1.2.3", "StudyDate": "20240131", "SeriesNumber": number}
        write_series(export / ".a" / name, clinic_scans()["t1"][0], SeriesDescription=name, **PATIENT, **tags)
    with zipfile.ZipFile(shutil.make_archive(tmp_path / "all", "zip", export), "a") as archive:
        archive.writestr("__MACOSX/b/SE2/._IM0000", "side file")
        archive.writestr("b/.DS_Store", "side file")
    cases = find_cases(tmp_path / "all.zip")
    assert [sorted(case.by_role()) for case in cases] == [["flair", "t1ce"], ["t2"], ["t1"]]
    first, later, other = (case.details["patient"] for case in cases)
    assert first == later != other
    assert [entry.reason for entry in cases[0].entries if not entry.role] == [
        "it is a scout",
        "it is diffusion",
    ]


def test_a_missing_slice_is_named(tmp_path):
    (write_clinic_study(tmp_path / "a", ["t2"]) / "SE2/IM0011").unlink()
    with pytest.raises(InputError, match=r"gap of 10 mm .* 1 missing after slice 11"):
        find_cases(tmp_path / "a")[0].on_disk(tmp_path)


@pytest.mark.parametrize(
    ("description", "timing", "role"),
    [
        ("AX T1 SE +C", (12, 500, None), "t1ce"),
        ("t1_mprage_sag_p2", (3, 2300, 900), "t1"),
        ("Ax T1 FLAIR", (24, 2400, 850), "t1"),
        ("Ax T2 PROPELLER", (100, 9000, 2400), "flair"),
        ("series 5", (100, 4000, None), "t2"),
        ("T2* GRE", (20, 600, None), None),
        ("T1 axial", (100, 4000, None), None),
    ],
)
def test_series_are_known_by_name_and_timing(description, timing, role):
    assert role_of_series(Acquisition(description, "ORIGINAL PRIMARY", 24, *timing)).role == role


@given(
    st.sampled_from(["Müller", "MUELLER", "muller", "Anna", "0047110", "47110", "07.03.1961", "1961-03-07"]),
    st.sampled_from(["", "MR_", "2024 "]),
    st.sampled_from(["", "_head", " (2)"]),
)
def test_an_identity_is_found_however_it_is_spelled(mark, before, after):
    identity = Identity("Müller^Anna", "0047110", "19610307")
    assert identity.is_in(before + mark + after)
    assert not identity.is_in(f"{before}case-12{after}")
