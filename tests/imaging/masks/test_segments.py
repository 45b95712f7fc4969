"""Masks with named segments. The files are written by pynrrd, highdicom and pydicom, from a known phantom."""

import csv
import json

import highdicom as hd
import nrrd
import numpy as np
import pydicom
import pytest
from pydicom.sr.codedict import codes
from pydicom.uid import ImplicitVRLittleEndian, RTStructureSetStorage, generate_uid
from skimage.measure import find_contours

from benchmarks.support.degrading import write_study
from engine.errors import InputError
from engine.imaging.discovery.search import cases_among, members_at
from engine.imaging.formats.image_file import NamedFile
from engine.imaging.formats.labels import parse_scheme
from engine.imaging.grid import LPS_TO_RAS, Grid, bounding_box
from engine.imaging.loading.reading import read_found
from engine.imaging.masks.opening import open_mask
from engine.imaging.volume import LabelMap
from engine.reporting.exports.dicom_seg import encode_seg
from engine.reporting.exports.dicom_source import Author, DicomSource
from engine.reporting.exports.rtstruct import encode_rtstruct
from engine.reporting.exports.slicer import encode_seg_nrrd
from engine.workflows.cases.finding import find_cases
from engine.workflows.imports.run import import_case
from engine.workflows.segmentation.store import stored_results
from tests.support import phantom, read_folder, save, write_case

CASE = phantom(spacing_mm=4.0)
TRUTH = CASE.reference
ALL = ("WT", "TC", "ET")
TISSUES = {"Enhancing": TRUTH.data == 3, "Necrosis": TRUTH.data == 1, "Edema": TRUTH.data == 2}


def opened(path, labels=None, scans=(TRUTH.grid,)):
    return open_mask(NamedFile(path, path.name), parse_scheme(labels), scans)


def labels_in(path, labels=None):
    mask = opened(path, labels).mask.on(TRUTH.grid)
    return mask.data.tolist(), mask.regions


def dice_of(output):
    return {row["region"]: float(row["dice"]) for row in csv.DictReader(output.out.splitlines())}


def write_slicer(path, segments, *, layered=False):
    """Cropped to what is labelled, as Slicer saves it."""
    box = bounding_box(np.any(list(segments.values()), axis=0))
    affine = LPS_TO_RAS @ TRUTH.grid.cropped(box).affine
    layers = np.array([voxels[box] for voxels in segments.values()], np.uint8)
    header = {"space": "left-posterior-superior", "space origin": affine[:3, 3]}
    for index, name in enumerate(segments):
        header[f"Segment{index}_ID"] = f"Segment_{index + 1}"
        header[f"Segment{index}_Name"] = name
        header[f"Segment{index}_Layer"] = str(index if layered else 0)
        header[f"Segment{index}_LabelValue"] = str(1 if layered else index + 1)
    if layered:
        header["kinds"] = ["list", "domain", "domain", "domain"]
        header["space directions"] = np.vstack([np.full(3, np.nan), affine[:3, :3].T])
    else:
        header["space directions"] = affine[:3, :3].T
        layers = np.tensordot(np.arange(1, len(layers) + 1, dtype=np.uint8), layers, 1)
    nrrd.write(str(path), layers, header)
    return path


@pytest.mark.parametrize(
    ("segments", "layered"),
    [
        (TISSUES, False),
        (TISSUES, True),
        (
            {"ET": TRUTH.region("ET"), "Whole tumor": TRUTH.region("WT"), "Tumor core": TRUTH.region("TC")},
            True,
        ),
        ({"Necrosis": TRUTH.data == 1, "Enhancing": TRUTH.region("TC"), "Edema": TRUTH.region("WT")}, True),
        ({"Segment_1": TRUTH.data == 1, "Segment_2": TRUTH.data == 2, "Segment_3": TRUTH.data == 3}, False),
    ],
)
def test_slicers_segments_are_read_by_name(tmp_path, segments, layered):
    path = write_slicer(tmp_path / "a.seg.nrrd", segments, layered=layered)
    assert labels_in(path) == (TRUTH.data.tolist(), ALL)


def test_a_perfect_slicer_mask_scores_one_whatever_scheme_the_reference_has(tmp_path, run):
    reference = save(tmp_path / "seg.nii.gz", np.uint8([0, 2, 1, 3])[TRUTH.data], TRUTH.grid.affine)
    output = run("score", reference, write_slicer(tmp_path / "a.seg.nrrd", TISSUES), "--labels", "decathlon")
    assert dice_of(output) == dict.fromkeys(ALL, 1)
    assert "is read by the names of its segments" in output.err


def test_two_cropped_masks_are_scored_on_a_grid_that_holds_both(tmp_path, run):
    whole = TRUTH.region("WT")
    first = write_slicer(tmp_path / "a.seg.nrrd", {"Tumor": whole})
    second = write_slicer(tmp_path / "b.seg.nrrd", {"Tumor": np.roll(whole, 2, 0)})
    expected = (whole & np.roll(whole, 2, 0)).sum() / whole.sum()
    assert dice_of(run("score", first, second)) == {"WT": pytest.approx(expected, abs=1e-4)}


def test_what_nobody_drew_is_not_assessed_and_unknown_names_are_asked_about(tmp_path):
    core = write_slicer(tmp_path / "a.seg.nrrd", {name: TISSUES[name] for name in ("Enhancing", "Necrosis")})
    assert opened(core).mask.regions == ("TC", "ET")
    path = write_slicer(
        tmp_path / "b.seg.nrrd", dict(zip(("rot", "blau", "Edema"), TISSUES.values(), strict=True))
    )
    with pytest.raises(InputError, match="1 'rot', 2 'blau', 3 'Edema'"):
        opened(path)
    assert labels_in(path, "1=enhancing,2=core,3=oedema") == (TRUTH.data.tolist(), ALL)


def test_a_file_for_each_label_is_a_reference_a_prediction_and_an_imported_mask(tmp_path, run):
    folder = write_case(tmp_path / "cases/c1", CASE, reference=False)
    for name, voxels in TISSUES.items():
        save(folder / f"mask_{name}.nii.gz", np.uint8(voxels) * 255, TRUTH.grid.affine)
        save(tmp_path / f"out/c1_{name}.nii.gz", np.uint8(voxels), TRUTH.grid.affine)
    assert np.array_equal(read_folder(folder).reference.data, TRUTH.data)
    assert labels_in(tmp_path / "out") == (TRUTH.data.tolist(), ALL)
    assert opened(folder / "mask_Enhancing.nii.gz").mask.regions == ("ET",)
    assert dice_of(run("score", tmp_path / "cases", tmp_path / "out")) == dict.fromkeys(ALL, 1)

    row = import_case(find_cases(folder)[0], "mine")
    run("import-masks", tmp_path / "out", "--name", "reader", "--cohort", "mine")
    assert [scores["dice"] for scores in stored_results(row)["reader"].scores.values()] == [1, 1, 1]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    scans = {role: CASE.sequences[role] for role in ("t1ce", "flair")}
    return write_study(tmp_path_factory.mktemp("dicom") / "c1", scans)


def source_images(study):
    images = [pydicom.dcmread(path) for path in sorted((study / "SE2").iterdir())]
    for image in images:
        for keyword in ("PatientSex", "AccessionNumber", "StudyID"):
            image.setdefault(keyword, "")
    return images


def write_seg(path, study, kind):
    segments = [
        hd.seg.SegmentDescription(number, name, codes.SCT.Tissue, codes.SCT.Tissue, "MANUAL")
        for number, name in enumerate(TISSUES, 1)
    ]
    frames = np.uint8([0, 2, 3, 1])[TRUTH.data].T
    hd.seg.Segmentation(
        source_images(study), frames, kind, segments, hd.UID(), 9, hd.UID(), 1, "a", "b", "1", "0"
    ).save_as(path)
    return path


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL", "LABELMAP"])
def test_another_tools_dicom_seg(tmp_path, study, kind):
    path = write_seg(tmp_path / "seg.dcm", study, kind)
    assert labels_in(path) == (TRUTH.data.tolist(), ALL)

    seg = pydicom.dcmread(path)
    seg.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0].pop("SpacingBetweenSlices", None)
    seg.save_as(path)
    assert np.array_equal(opened(path, scans=()).mask.on(TRUTH.grid).data, TRUTH.data)

    path.write_bytes(path.read_bytes()[:-2000])
    with pytest.raises(InputError, match=r"seg\.dcm is a damaged or incomplete DICOM file"):
        opened(path)


def write_rtstruct(path, study, structures):
    def dataset(**values):
        item = pydicom.Dataset()
        item.update(values)
        return item

    def contours(voxels):
        for height in range(voxels.shape[2]):
            for outline in find_contours(voxels[:, :, height], 0.5):
                indices = np.column_stack([outline, np.full(len(outline), height), np.ones(len(outline))])
                points = (LPS_TO_RAS @ TRUTH.grid.affine @ indices.T)[:3].T
                yield dataset(ContourGeometricType="CLOSED_PLANAR", ContourData=points.ravel().tolist())

    image = source_images(study)[0]
    file = dataset(
        SOPClassUID=RTStructureSetStorage,
        SOPInstanceUID=generate_uid(),
        SeriesInstanceUID=generate_uid(),
        Modality="RTSTRUCT",
        StructureSetROISequence=[
            dataset(ROINumber=number, ROIName=name) for number, name in enumerate(structures, 1)
        ],
        ROIContourSequence=[
            dataset(ReferencedROINumber=number, ContourSequence=list(contours(voxels)))
            for number, voxels in enumerate(structures.values(), 1)
        ],
    )
    for keyword in ("SpecificCharacterSet", "StudyInstanceUID", "StudyDate", "PatientName", "PatientID"):
        file[keyword] = image[keyword]
    file.file_meta = pydicom.dataset.FileMetaDataset()
    file.file_meta.TransferSyntaxUID = ImplicitVRLittleEndian
    file.save_as(path, enforce_file_format=True)
    return path


def test_a_structure_sets_outlines_keep_their_holes_and_its_organs_are_left_out(tmp_path, study):
    family_name = source_images(study)[0].PatientName.family_name
    organs = {"BODY": CASE.sequences["t1"].data > 0, f"Chiasm {family_name}": np.roll(TRUTH.data == 1, 9, 0)}
    path = write_rtstruct(tmp_path / "rs.dcm", study, organs | TISSUES)
    assert labels_in(path) == (TRUTH.data.tolist(), ALL)
    assert opened(path).warnings[0].text.endswith("as no part of the tumour: 'BODY', 'Chiasm ...'.")

    between_slices = TRUTH.grid.affine + np.outer([0, 0, 2, 0], [0, 0, 0, 1])
    with pytest.raises(InputError, match="lie on the slices of none of these scans"):
        opened(path, scans=[Grid(TRUTH.grid.shape, between_slices)])
    thinner = Grid((*TRUTH.grid.shape[:2], 2 * TRUTH.grid.shape[2]), TRUTH.grid.affine * [1, 1, 0.5, 1])
    assert opened(path, scans=[thinner, TRUTH.grid]).mask.grid is TRUTH.grid
    with pytest.raises(InputError, match="on no two neighbouring slices"):
        opened(path, scans=[thinner])


def test_a_gtv_is_the_whole_tumour_unless_the_user_says_otherwise(tmp_path, study):
    path = write_rtstruct(tmp_path / "rs.dcm", study, {"PTV": TRUTH.region("WT"), "GTV": TRUTH.region("TC")})
    assert opened(path).assumed == "whole tumour only ('GTV')"
    assert opened(path, "tumour-core").mask.volumes_ml() == {"TC": TRUTH.volumes_ml()["TC"]}


@pytest.fixture(scope="module")
def source(study):
    return DicomSource(read_found(cases_among(members_at(study), lambda: b"secret")[0]))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tissues", "regions"),
    [
        ((0, 1, 2, 3), ALL),
        ((0, 0, 0, 0), ALL),
        ((0, 0, 2, 3), ("WT", "ET")),
        ((0, 1, 2, 1), ("WT", "TC")),
        ((0, 1, 1, 1), ("WT",)),
    ],
)
def test_every_export_is_read_back_with_its_regions(tmp_path, source, tissues, regions):
    mask = LabelMap(np.uint8(tissues)[TRUTH.data], TRUTH.grid, regions).on(source.case.grid)
    exports = {
        "seg.dcm": encode_seg(source, mask, Author("reader")),
        "rs.dcm": encode_rtstruct(source, mask, Author("reader")),
        "a.seg.nrrd": encode_seg_nrrd(mask),
    }
    for name, content in exports.items():
        (tmp_path / name).write_bytes(content)
        read = opened(tmp_path / name).mask.on(mask.grid)
        assert read.regions == regions, name
        assert all(np.array_equal(read.region(region), mask.region(region)) for region in regions), name


@pytest.mark.slow
def test_our_own_seg_and_a_structure_set_are_references_imported_masks_and_reported(
    tmp_path, study, source, run
):
    masks = tmp_path / "masks"
    masks.mkdir()
    seg = masks / "c1.dcm"
    seg.write_bytes(encode_seg(source, TRUTH.on(source.case.grid), Author("model", "1")))
    structures = write_rtstruct(tmp_path / "rs.dcm", study, TISSUES)
    assert dice_of(run("score", save(tmp_path / "c1.nii", TRUTH.data, TRUTH.grid.affine), structures)) == (
        dict.fromkeys(ALL, 1)
    )
    for path in (seg, structures):
        with_mask = tmp_path / path.stem / "c1"
        with_mask.mkdir(parents=True)
        for source in [*study.glob("*/*"), path]:
            (with_mask / f"{source.parent.name}-{source.name}").write_bytes(source.read_bytes())
        assert np.array_equal(read_folder(with_mask).reference.on(TRUTH.grid).data, TRUTH.data)

    row = import_case(find_cases(with_mask)[0], "mine")
    run("import-masks", masks, "--name", "reader", "--cohort", "mine")
    assert [scores["dice"] for scores in stored_results(row)["reader"].scores.values()] == [1, 1, 1]

    save(masks / "c1.nii.gz", TRUTH.data, TRUTH.grid.affine)  # as `segment` writes both
    assert dice_of(run("score", tmp_path / "c1.nii", masks)) == dict.fromkeys(ALL, 1)
    assert "c1.nii.gz -> c1" in run("import-masks", masks, "--name", "b", "--cohort", "mine", "--dry-run").out

    run("report", study, "--mask", seg, "--post-operative", "--json", tmp_path / "report.json")
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["volumes_ml"] == pytest.approx(TRUTH.volumes_ml(), abs=0.01)
