"""Turns a ready case into a clinic's export of it. The skull, the motion and the field are synthetic."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.uid import ExplicitVRLittleEndian, MRImageStorage, generate_uid
from scipy import ndimage
from scipy.spatial.transform import Rotation

from engine.imaging.case import Case
from engine.imaging.grid import LPS_TO_RAS, Grid, regrid
from engine.imaging.origin import Upload
from engine.imaging.preprocessing.preparation import foreground
from engine.imaging.volume import Volume

# Outer depth in mm, then brightness against the brain's median on T1, T1ce, T2 and FLAIR.
_LAYERS = (
    (2.0, (0.30, 0.40, 1.90, 0.25)),  # fluid
    (4.0, (0.08, 0.10, 0.08, 0.06)),  # inner bone
    (6.5, (0.75, 0.75, 0.60, 0.55)),  # marrow
    (8.5, (0.08, 0.08, 0.08, 0.06)),  # outer bone
    (13.0, (1.90, 1.85, 1.50, 1.40)),  # fat
    (15.0, (0.70, 0.85, 0.50, 0.60)),  # skin
)
_ORDER = ("t1", "t1ce", "t2", "flair")
SERIES: dict[str, dict[str, Any]] = {
    "t1": {"SeriesDescription": "t1_se_tra", "EchoTime": 10, "RepetitionTime": 550},
    "t1ce": {
        "SeriesDescription": "t1_se_tra",
        "EchoTime": 10,
        "RepetitionTime": 550,
        "ContrastBolusAgent": "Gadobutrol",
    },
    "t2": {"SeriesDescription": "t2_tse_tra", "EchoTime": 100, "RepetitionTime": 4200},
    "flair": {
        "SeriesDescription": "t2_tirm_tra_dark-fluid",
        "EchoTime": 90,
        "RepetitionTime": 9000,
        "InversionTime": 2500,
    },
}
PATIENT = {"PatientName": "Synthetic^Phantom", "PatientID": "ID4711093", "PatientBirthDate": "19610307"}


def with_skull(case: Case) -> dict[str, Volume]:
    brain, crop = foreground(case)
    margin = (20 / crop.spacing_mm).astype(int)
    grid = crop.cropped(tuple(slice(-pad, size + pad) for pad, size in zip(margin, crop.shape, strict=True)))
    brain = regrid(brain, crop, grid)
    rounded = brain | (ndimage.gaussian_filter(brain.astype(np.float32), 5 / grid.spacing_mm) > 0.45)
    layer = np.searchsorted(
        [depth for depth, _ in _LAYERS], ndimage.distance_transform_edt(~rounded, grid.spacing_mm)
    )
    heads = {}
    for role, scan in case.sequences.items():
        data = regrid(scan.data, scan.grid, grid).astype(np.float32)
        shell = np.array([*(levels[_ORDER.index(role)] for _, levels in _LAYERS), 0], np.float32)[layer]
        heads[role] = Volume(
            np.where(
                brain, data / np.median(data[brain]), ndimage.gaussian_filter(shell, 0.7 / grid.spacing_mm)
            ),
            grid,
        )
    return heads


def degrade(
    case: Case, seed: int, pixel_mm: float = 0.9, slice_mm: float = 5.0
) -> dict[str, tuple[Volume, Upload]]:
    """Each scan, and the motion that takes it back to the case."""
    rng = np.random.default_rng(seed)
    degraded = {}
    for role, head in with_skull(case).items():
        centre = head.grid.affine[:3] @ [*np.divide(head.grid.shape, 2), 1]
        motion = _rigid(rng, centre, degrees=rng.uniform(5, 10), mm=rng.uniform(5, 10))
        shape = (round(220 / pixel_mm), round(240 / pixel_mm), round(190 / slice_mm))
        affine = np.diag([-pixel_mm, -pixel_mm, slice_mm, 1.0])
        affine[:3, 3] = centre - affine[:3, :3] @ (np.subtract(shape, 1) / 2)
        upload = Upload(Grid(shape, _rigid(rng, centre, degrees=rng.uniform(5, 15), mm=0) @ affine), motion)
        data = np.zeros(shape, np.float32)
        for offset in np.linspace(-0.4, 0.4, 5):  # a slice is the mean over its thickness
            layer = upload.placed.affine.copy()
            layer[:, 3] += offset * layer[:, 2]
            data += regrid(head.data, head.grid, Grid(shape, layer), smooth=True) / 5
        x, y, z = np.meshgrid(*(np.linspace(-1, 1, size) for size in shape), indexing="ij", sparse=True)
        terms = (x, y, z, x * y, y * z, x * x, y * y)
        data *= np.exp(sum(term * rng.uniform(-0.25, 0.25) for term in terms))
        data = np.hypot(data + rng.normal(0, 0.015, shape), rng.normal(0, 0.015, shape))
        degraded[role] = Volume((data * 400).astype(np.int16), upload.grid), upload
    return degraded


def write_study(folder: Path, scans: Mapping[str, Volume], **tags: Any) -> Path:
    study = {
        "StudyInstanceUID": generate_uid(),
        "FrameOfReferenceUID": generate_uid(),
        "StudyDate": "20240131",
    }
    for number, (role, scan) in enumerate(scans.items(), 2):
        write_series(
            folder / f"SE{number}", scan, **(PATIENT | study | SERIES[role] | {"SeriesNumber": number} | tags)
        )
    return folder


def write_series(folder: Path, scan: Volume, **tags: Any) -> None:
    """A classic file for each slice along the last axis, with no suffix."""
    folder.mkdir(parents=True, exist_ok=True)
    affine = LPS_TO_RAS @ scan.grid.affine
    spacing = scan.grid.spacing_mm
    series = generate_uid()

    def decimals(values: np.ndarray) -> list[str]:
        return [f"{value:.8g}" for value in values.ravel()]

    for index in range(scan.grid.shape[2]):
        file: Any = pydicom.Dataset()
        file.update(
            {
                "SpecificCharacterSet": "ISO_IR 192",
                "SOPClassUID": MRImageStorage,
                "SOPInstanceUID": generate_uid(),
                "SeriesInstanceUID": series,
                "Modality": "MR",
                "ImageType": ["ORIGINAL", "PRIMARY", "M"],
                "ScanningSequence": "SE",
                "StudyTime": "101500",
                "InstanceNumber": index + 1,
                "PixelSpacing": decimals(spacing[1::-1]),
                "SliceThickness": decimals(spacing[2:]),
                "ImageOrientationPatient": decimals((affine[:3, :2] / spacing[:2]).T),
                "ImagePositionPatient": decimals(affine[:3] @ [0, 0, index, 1]),
                **tags,
            }
        )
        file.set_pixel_data(
            np.ascontiguousarray(scan.data[:, :, index].T), "MONOCHROME2", 16, generate_instance_uid=False
        )
        file.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        file.save_as(folder / f"IM{index:04}", enforce_file_format=True)


def _rigid(rng: np.random.Generator, centre: np.ndarray, degrees: float, mm: float) -> np.ndarray:
    axis, direction = (vector / np.linalg.norm(vector) for vector in rng.normal(size=(2, 3)))
    motion = np.eye(4)
    motion[:3, :3] = Rotation.from_rotvec(axis * degrees, degrees=True).as_matrix()
    motion[:3, 3] = centre - motion[:3, :3] @ centre + direction * mm
    return motion
