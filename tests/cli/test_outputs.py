"""Outputs replace our own earlier outputs, and nothing else."""

import shutil

import nibabel as nib
import numpy as np
import pytest

from engine.errors import InputError
from engine.imaging.formats.masks import encode_mask
from engine.workflows.home.outputs import require_replaceable
from tests.support import phantom, write_case, write_table


@pytest.fixture
def folder(tmp_path):
    return write_case(tmp_path / "c01", phantom(spacing_mm=4.0))


def test_an_experts_mask_stops_the_whole_batch_before_any_work(run, folder, tmp_path):
    other = write_case(tmp_path / "c00", phantom(1, 4.0))
    labels = tmp_path / "labelsTr"
    labels.mkdir()
    shutil.copy(folder / "seg.nii.gz", labels / "c01.nii.gz")
    error = run("segment", other, folder, "--out", labels, status=2).err
    assert "c01.nii.gz was not written by Tumorboard" in error
    assert [path.read_bytes() for path in labels.iterdir()] == [(folder / "seg.nii.gz").read_bytes()]


@pytest.mark.parametrize(
    "command",
    [
        "features CASE --csv FILE",
        "features CASE --slices-csv FILE",
        "diagnose CASE --csv FILE",
        "supervoxels CASE --csv FILE",
        "key CASE --csv FILE",
        "score CASE CASE --csv FILE",
        "report CASE --pdf FILE",
        "report CASE --json FILE",
        "report CASE --seg FILE",
        "benchmark --cohort any --latex FILE",
        "benchmark --cohort any --lesions-csv FILE",
        "study --cohort any --target kind --patients-csv FILE",
    ],
)
def test_every_command_leaves_a_users_file(run, tmp_path, command):
    file = tmp_path / "mine.csv"
    file.write_text("case,grade\nc01,HGG\n")
    words = [{"CASE": tmp_path / "absent", "FILE": file}.get(word, word) for word in command.split()]
    assert "would be lost" in run(*words, status=2).err
    assert file.read_text() == "case,grade\nc01,HGG\n"


def test_an_input_is_never_an_output_even_if_we_wrote_it(run, folder, tmp_path):
    table = write_table(tmp_path / "t.csv")
    (tmp_path / "link.csv").symlink_to(table)
    for output in (table, tmp_path / "link.csv"):
        assert "also an input" in run("study", table, "--target", "kind", "--csv", output, status=2).err
    ours = tmp_path / "ours.nii.gz"
    ours.write_bytes(encode_mask(phantom(spacing_mm=4.0).reference))
    assert "also an input" in run("report", folder, "--mask", ours, "--nifti", ours, status=2).err
    both = tmp_path / "both"
    assert "two outputs" in run("report", folder, "--csv", both, "--json", both, status=2).err


def test_our_own_output_is_replaced_until_someone_edits_it(run, folder, home, tmp_path):
    table = tmp_path / "scores.csv"
    table.touch()
    command = ("score", folder / "seg.nii.gz", folder / "seg.nii.gz", "--csv", table)
    run(*command)
    run(*command)
    shutil.rmtree(home)  # as if another home, or the first release, had written it
    run(*command)
    copy = tmp_path / "annotated.csv"
    copy.write_text(table.read_text().replace("\n", ",grade\n"))
    assert "not written by Tumorboard" in run(*command[:-1], copy, status=2).err
    table.write_text(table.read_text() + "my note\n")
    assert "has been changed since" in run(*command, status=2).err


def test_our_mask_is_the_experts_once_an_editor_has_saved_it(tmp_path):
    path = tmp_path / "mask.nii.gz"
    path.write_bytes(encode_mask(phantom(spacing_mm=4.0).reference))
    require_replaceable([path])
    image = nib.load(path)
    nib.save(nib.Nifti1Image(np.asarray(image.dataobj).clip(0, 2), image.affine, image.header), path)
    with pytest.raises(InputError, match="not written by Tumorboard"):
        require_replaceable([path])
