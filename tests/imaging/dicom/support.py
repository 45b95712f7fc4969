"""Tiny DICOM series whose headers are a real study's, and whose pixels are noise."""

import numpy as np
import pydicom

from benchmarks.support.degrading import PATIENT, write_series
from engine.imaging.grid import Grid
from engine.imaging.volume import Volume

STUDY = {"StudyInstanceUID": "1.2.3", "FrameOfReferenceUID": "1.2.4", "StudyDate": "20240131"}


def tiny_series(folder, number=1, description="AX T2", slices=8, step_mm=18.0, **tags):
    data = np.random.default_rng(number).integers(0, 4000, (16, 16, slices), np.int16)
    scan = Volume(data, Grid(data.shape, np.diag([-12.0, -12.0, step_mm, 1])))
    described = {"SeriesNumber": number, "SeriesDescription": description}
    write_series(folder / f"SE{number}", scan, **(PATIENT | STUDY | described | tags))
    return scan


def rewrite(folder, change):
    for path in sorted(folder.iterdir()):
        file = pydicom.dcmread(path)
        change(file)
        file.save_as(path, enforce_file_format=True)
