import hashlib
import hmac
import shutil
from pathlib import Path

import numpy as np
import pytest

from engine.imaging.dicom.identity import Identity
from engine.imaging.discovery.found import left_over_notes
from engine.workflows.cases.finding import find_cases
from engine.workflows.cases.pseudonyms import settled_pseudonym
from engine.workflows.home.secret import home_secret
from tests.imaging.dicom.support import tiny_series
from tests.support import save, store_phantom

ANNA = {"PatientName": "Example^Anna", "PatientID": "8812345", "PatientBirthDate": "19750505"}


def released_pseudonym(*parts):
    """The first release's formula."""
    code = hmac.new(home_secret(), "\0".join([*parts, ""]).encode(), hashlib.sha256).hexdigest()
    return f"P-{code[:8].upper()}"


def patients(folder, *people):
    for number, tags in enumerate(people):
        tiny_series(folder / str(number), slices=1, StudyInstanceUID=f"1.2.{number}", **(ANNA | tags))
    return [case.details["patient"] for case in find_cases(folder)]


def test_no_name_beside_a_patients_studies_is_repeated(tmp_path):
    folder = tmp_path / "export/Example_Anna"
    tiny_series(folder / "baseline", **ANNA)
    tiny_series(folder / "followup", StudyInstanceUID="1.2.9", **ANNA)
    for name in ("Example_seg", "AnnaExample", "Example_nifti/Example_t1", "../other/masks/example_9_seg"):
        save(folder / f"{name}.nii.gz", np.zeros((2, 2, 2), np.int16))
    (folder / "Example_Anna.zip").write_text("damaged")
    cases = find_cases(Path(shutil.make_archive(tmp_path / "upload", "zip", tmp_path / "export")))
    said = [(case.name, case.details, case.problem, case.cautions()) for case in cases]
    entries = [(entry.name, entry.reason) for case in cases for entry in case.entries]
    everything = repr([said, entries, left_over_notes(cases)]).lower()
    assert "example" not in everything
    assert "anna" not in everything
    assert len(cases) == 4
    assert "1 file whose path may name a patient" in everything


def test_a_mask_between_two_visits_is_offered_to_both_and_given_to_neither(tmp_path):
    tiny_series(tmp_path / "Example_Anna/baseline", **ANNA)
    tiny_series(tmp_path / "Example_Anna/followup", StudyInstanceUID="1.2.9", **ANNA)
    save(tmp_path / "Example_Anna/Example_seg.nii.gz", np.zeros((2, 2, 2), np.int16))
    cases = find_cases(tmp_path / "Example_Anna")
    assert {case.name: list(case.by_role()) for case in cases} == {"baseline": ["t2"], "followup": ["t2"]}
    assert "File 1 (it could be of any of 2 visits" in cases[0].cautions()[0].text
    assert "reference" in cases[0].corrected({"reference": "File 1"}).by_role()


@pytest.mark.parametrize(("name", "number"), [("Anonymous", "ANON"), ("ANONYMIZED^^", "000000"), ("", "")])
def test_anonymous_studies_are_not_one_person(tmp_path, name, number):
    tags = {"PatientName": name, "PatientID": number}
    assert len(set(patients(tmp_path, tags, tags))) == 2


def test_released_pseudonyms_that_were_right_are_kept(tmp_path):
    people = [{}, {"PatientName": "Anonymous"}, {"PatientName": "Other^Bo^M", "PatientID": "77"}]
    assert set(patients(tmp_path, *people)) == {
        released_pseudonym("exampleanna", "8812345", "19750505"),
        released_pseudonym("anonymous", "8812345", "19750505"),
        released_pseudonym("otherbom", "77", "19750505"),
    }


def test_a_middle_name_makes_no_second_person(tmp_path):
    together = patients(
        tmp_path / "a", {"PatientName": "Example^Anna^M"}, {}, {"PatientName": "ANNA EXAMPLE"}
    )
    assert set(together) == {released_pseudonym("exampleanna", "8812345", "19750505")}
    first = patients(tmp_path / "b", {"PatientName": "Other^Bo^Maria"})
    assert patients(tmp_path / "c", {"PatientName": "Other^Bo"}) == first != together[:1]


def test_a_stored_pseudonym_goes_before_a_new_one(tmp_path):
    store_phantom(tmp_path, "old", patient="P-00000002")
    assert settled_pseudonym("person", ["P-00000001", "P-00000002"]) == "P-00000002"


def test_a_birth_date_is_known_however_it_is_written():
    identity = Identity("Example^Anna", "8812345", "19750503")
    written = (
        "3/5/1975; 5/3/75; 3.5.75; 1975-5-3; 3 May 1975; May 3rd, 1975; 03-May-75; 03MAY1975; 3. Mai 1975; "
        "3 de mayo de 1975; 3 maggio 75; 3 мая 1975; 3. toukokuuta 1975; 3.V.1975; "
        "1975年5月3日; 1975년 5월 3일; "
        "٣/٥/١٩٧٥; 1975-05-03 00:00:00; 27517; 27517.0; born Saturday, May 3, 1975"  # noqa: RUF001
    )
    assert [text for text in written.split("; ") if not identity.is_in(text, shortest=3)] == []
    others = ("3/6/1975", "4 May 1975", "3 Jun 75", "1975", "49", "grade 3", "2024-05-03")
    assert [text for text in others if identity.is_in(text, shortest=3)] == []
