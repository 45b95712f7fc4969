"""Opens a user's mask, in whichever format it is."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from engine.errors import InputError
from engine.imaging.formats.image_file import NamedFile
from engine.imaging.formats.images import open_image
from engine.imaging.formats.labels import Scheme
from engine.imaging.formats.masks import GivenMask, align_mask, mask_in_image, whole_numbers
from engine.imaging.grid import Grid
from engine.imaging.masks.segments import Segment, mask_of_segments
from engine.imaging.masks.slicer import slicer_segments
from engine.imaging.naming import is_image, read_file_name
from engine.imaging.volume import LabelMap


def open_mask(file: NamedFile, scheme: Scheme | None, scans: Sequence[Grid] = ()) -> GivenMask:
    """`scans` are the grids that it may have been drawn on, likeliest first. DICOM's masks need them."""
    if file.parts:
        return _mask_of_label_files(file.parts, file.name, scheme)
    if file.path.is_dir():
        return _mask_of_label_files(_label_files_in(file), file.name, scheme)
    if not file.path.exists():
        raise InputError(f"{file.name} does not exist. Check the path.")
    if not is_image(file.path.name):
        from engine.imaging.masks.dicom import dicom_mask  # pydicom is slow to load

        return dicom_mask(file.path, file.name, scheme, scans)

    image = open_image(file.path, file.name)
    segments = slicer_segments(file.path, image)
    if segments:
        given = mask_of_segments(segments, image.grid, file.name, scheme)
        return replace(given, warnings=image.warnings + given.warnings, is_cropped=True)
    given = mask_in_image(image, scheme)
    is_binary = given.guess is not None and len(given.guess.values) == 1
    is_empty = scheme is None and not given.mask.data.any()
    label = file.label or read_file_name(file.path.name).label
    if label and (is_binary or is_empty):
        return _mask_of_label_files([replace(file, label=label)], file.name, None)
    return given


def _label_files_in(folder: NamedFile) -> list[NamedFile]:
    """They are named by their labels, since their own names may hold the patient's."""
    labels = {path: read_file_name(path.name).label for path in sorted(folder.path.iterdir())}
    files = [
        NamedFile(path, f"{folder.name} ({label})", label=label)
        for path, label in labels.items()
        if label and is_image(path.name) and not path.name.startswith(".")
    ]
    if not files or len({file.label for file in files}) < len(files):
        raise InputError(
            f"{folder.name} is a folder, but does not hold one file for each label of one mask, "
            "such as mask_oedema.nii.gz and mask_enhancing.nii.gz. Name the mask's file."
        )
    return files


def joined_files(files: Sequence[NamedFile]) -> NamedFile:
    """One mask, from one file or from a file for each label."""
    if len(files) == 1:
        return files[0]
    return NamedFile(files[0].path, " + ".join(file.name for file in files), parts=tuple(files))


def _mask_of_label_files(files: Sequence[NamedFile], name: str, scheme: Scheme | None) -> GivenMask:
    images = [open_image(file.path, file.name) for file in files]
    largest = max(images, key=lambda image: np.prod(image.grid.shape))

    def voxels(index: int) -> np.ndarray:
        image = images[index]
        labels = whole_numbers(image.voxels()[0], image.name)
        marked = labels != 0
        if marked.any() and np.ptp(labels[marked]):
            raise InputError(
                f"{image.name} is named as the mask of one label, and holds several. "
                "Give one file with all labels, or a binary file for each."
            )
        binary = LabelMap(marked.astype(np.uint8), image.grid)
        return np.asarray(align_mask(binary, image.name, largest.grid, largest.name).data != 0)

    segments = [
        Segment(index + 1, file.label or file.name, partial(voxels, index))
        for index, file in enumerate(files)
    ]
    given = mask_of_segments(segments, largest.grid, name, scheme)
    warnings = tuple(warning for image in images for warning in image.warnings)
    return replace(given, warnings=warnings + given.warnings)
