"""Loading one patient's scans."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import nibabel as nib

from engine.errors import InputError
from engine.imaging import case as engine_case
from engine.imaging.discovery.found import Entry, FoundCase, parse_uses
from engine.imaging.formats.archives import Member
from engine.imaging.formats.labels import Scheme, parse_scheme
from engine.imaging.formats.masks import encode_mask
from engine.imaging.loading.reading import read_found
from engine.imaging.naming import REFERENCE
from engine.workflows.cases.stated import Stated, find_one_case
from engine.workflows.home.scratch import private_temp
from engine.workflows.reports.compute import Visit
from tumorboard._inputs import Image, PathLike, as_file, image_of, path_of, warn


@dataclass(frozen=True, eq=False, repr=False)
class LoadedCase:
    """One study of one patient, checked and ready for the models. `load` makes it."""

    _loaded: engine_case.Case
    _found: FoundCase
    _scheme: Scheme | None

    @property
    def name(self) -> str:
        """Its folder's name or, where that would give a DICOM patient away, a pseudonym."""
        return self._loaded.name

    @property
    def sequences(self) -> list[str]:
        """Those that it has, of t1, t1ce, t2 and flair."""
        return list(self._loaded.sequences)

    @property
    def reference(self) -> nib.Nifti1Image | None:
        """Its reference mask, if it has one, in Tumorboard's labels and on the input's own grid."""
        mask = self._loaded.reference
        return image_of(encode_mask(self._loaded.output.returned(mask))) if mask else None

    @property
    def warnings(self) -> list[str]:
        """What was doubtful about its files. They also go into its report."""
        return [warning.text for warning in self._loaded.warnings]

    def __repr__(self) -> str:
        held = [*self.sequences, REFERENCE] if self._loaded.reference else self.sequences
        return f"<Case {self.name}: {', '.join(held)}>"


def load(
    path: PathLike | None = None,
    *,
    t1: Image | None = None,
    t1ce: Image | None = None,
    t2: Image | None = None,
    flair: Image | None = None,
    reference: Image | None = None,
    name: str = "case",
    tumour_type: str | None = None,
    post_operative: bool = False,
    labels: str | None = None,
    use: Mapping[str, str | int] | None = None,
) -> LoadedCase:
    """Read and check one case. Raw scans are aligned, skull-stripped and bias-corrected.

    Args:
        path: A folder or archive of DICOM, NIfTI, NRRD or MetaImage files. A `cases.csv` beside it is read.
        t1, t1ce, t2, flair: In place of `path`, one or more scans, as paths or nibabel images.
        reference: With those, an expert's mask.
        name: With those, what to call the case.
        tumour_type: Such as "glioma" or "metastasis". It sets the rules of measurement.
        post_operative: Whether the scan is from after treatment.
        labels: What masks' values mean, as for `--labels`.
        use: Choices as for `--use`, such as `{"t1ce": 401, "extractor": "none"}`.

    Example:
        case = tb.load("patient/")
        case = tb.load(t1ce=nibabel.load("post.nii.gz"), flair="flair.nrrd")
    """
    given = {"t1": t1, "t1ce": t1ce, "t2": t2, "flair": flair, REFERENCE: reference}
    images = {role: image for role, image in given.items() if image is not None}
    if (path is not None) == bool(images):
        raise InputError("Give either a case's folder, or its scans by name, such as t1ce=... and flair=...")
    stated = Stated(tumour_type, post_operative)
    choices = choices_of(use)
    scheme = parse_scheme(labels)
    with private_temp(), ExitStack() as stack:
        if path is not None:
            found = find_one_case(path_of(path))
        else:
            files = {role: stack.enter_context(as_file(image, role)) for role, image in images.items()}
            found = FoundCase(name, tuple(_entry(role, file) for role, file in files.items()))
        found = stated.applied_to(found.corrected(choices))
        loaded = read_found(found, scheme)
    warn([*found.left_over, *loaded.warnings])
    return LoadedCase(loaded, found, scheme)


def choices_of(use: Mapping[str, str | int] | None) -> dict[str, str]:
    return parse_uses([f"{key}={value}" for key, value in (use or {}).items()])


def as_case(case: LoadedCase | PathLike) -> LoadedCase:
    if isinstance(case, LoadedCase):
        return case
    return load(path_of(case))


def visit_of(case: LoadedCase, mask: Image | None) -> Visit:
    """With the mask, if there is one, in place of the case's reference."""
    if mask is None:
        return Visit(case._loaded)
    with as_file(mask, "mask") as file:
        return Visit.of(case._loaded, case._found, file, case._scheme)


def _entry(role: str, file: Path) -> Entry:
    return Entry(file.name, role, Member(PurePosixPath(file.name), file.absolute()))
