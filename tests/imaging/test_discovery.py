import io
import zipfile

import pytest

from engine.errors import InputError
from engine.imaging import discovery
from engine.imaging.discovery import cases_in_upload, find_cases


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


def test_a_member_cannot_leave_its_folder(tmp_path):
    (tmp_path / "inner").mkdir()
    [case] = cases_in_upload([("a.zip", zipped("../t1.nii"))])
    assert case.on_disk(tmp_path / "inner")["t1"].path.read_text() == "../t1.nii"
    assert [path.name for path in tmp_path.iterdir()] == ["inner"]


def test_a_damaged_zip_in_a_folder_fails_alone(tmp_path):
    (tmp_path / "bad.zip").write_bytes(zipped("t1.nii").getvalue()[:30])
    (tmp_path / "good.zip").write_bytes(zipped("t1.nii").getvalue())
    bad, good = find_cases(tmp_path)
    assert list(good.by_role()) == ["t1"]
    with pytest.raises(InputError, match=r"bad\.zip is truncated"):
        bad.by_role()


@pytest.mark.parametrize("limit", ["MAX_ZIP_ENTRIES", "MAX_UNZIPPED_FILE_BYTES"])
def test_limits(monkeypatch, limit):
    monkeypatch.setattr(discovery, limit, 1)
    with pytest.raises(InputError, match="limit"):
        cases_in_upload([("a.zip", zipped("t1.nii", "t2.nii"))])


@pytest.mark.parametrize(("prefix", "name"), [("BraTS-00007-000-", "BraTS-00007-000"), ("", "")])
def test_loose_files_are_named_by_what_they_share(prefix, name):
    cases = cases_in_upload([(f"{prefix}{word}.nii.gz", io.BytesIO()) for word in ("t1n", "t2w", "t2f")])
    assert summary(cases) == {name: ["flair", "t1", "t2"]}


def test_two_files_for_one_sequence_are_both_named():
    [case] = cases_in_upload([("a_t1.nii", io.BytesIO()), ("b_t1.nii", io.BytesIO())])
    with pytest.raises(InputError, match=r"two files for T1: a_t1\.nii and b_t1\.nii"):
        case.by_role()
