import io
from dataclasses import replace

import pytest

from engine.errors import InputError
from engine.imaging.discovery.found import Basis, Choices, Entry, FoundCase
from engine.workflows.uploads.edits import CaseEdits, carried_over
from engine.workflows.uploads.staging import Staging


def drop(staging, **contents):
    staging.add((f"{name}.nii.gz", io.BytesIO(content)) for name, content in contents.items())


def contents(case):
    return {entry.role: entry.member.source.read_bytes() for entry in case.entries}


@pytest.fixture
def staging():
    drop(staging := Staging.new(), t1=b"A t1", t2=b"A t2")
    return staging


def test_the_same_file_again_changes_nothing(staging):
    drop(staging, t1=b"A t1", flair=b"A flair")
    assert (staging.repeated_names(), staging.file_count) == ([], 3)


@pytest.mark.parametrize(
    ("same_patient", "expected"),
    [
        (True, [{"t1": b"B t1", "t2": b"A t2", "flair": b"B flair"}]),
        (False, [{"t1": b"A t1", "t2": b"A t2"}, {"t1": b"B t1", "flair": b"B flair"}]),
    ],
)
def test_a_drop_that_repeats_a_name_waits_whole_for_the_user(staging, same_patient, expected):
    drop(staging, t1=b"B t1", flair=b"B flair")
    assert staging.repeated_names() == ["t1.nii.gz"]
    assert [contents(case) for case in staging.plan().cases] == [{"t1": b"A t1", "t2": b"A t2"}]
    staging.settle(same_patient=same_patient)
    assert [contents(case) for case in staging.plan().cases] == expected


def test_edits_outlast_a_drop_but_nothing_is_vouched_for_unseen(staging):
    [before] = staging.plan().cases
    edits = CaseEdits("mine", choices=Choices(grid="t2", trust=frozenset({"scans"})), confirms_roles=True)
    edits.choose_role(before, before.with_role("t1")[0], "t1ce")
    drop(staging, flair=b"A flair")
    [after] = staging.plan().cases
    [carried] = carried_over([before], [edits], [after])
    staging.keep_corrections([after], [carried.applied_to(after)])
    [case] = staging.submitted_cases().values()
    assert (case.name, case.choices) == ("mine", Choices(grid="t2"))
    assert {entry.role: entry.basis for entry in case.entries} == {
        "t1ce": Basis.CHOICE,
        "t2": Basis.NAME,
        "flair": Basis.NAME,
    }
    drop(staging, t1ce=b"A t1ce")
    with pytest.raises(InputError, match="have changed"):
        staging.submitted_cases()


def test_a_spare_series_that_is_chosen_takes_the_place_of_the_preferred_one():
    preferred = Entry("series 5", "t1")
    spare = replace(preferred, name="series 3").left_out("thicker")
    case = FoundCase("a", (preferred, spare))
    edits = CaseEdits()
    edits.choose_role(case, spare, "t1")
    assert edits.applied_to(case).by_role()["t1"].name == "series 3"
