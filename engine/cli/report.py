"""The report command."""

from collections.abc import Callable
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Annotated, Any

import typer

from engine.cli.console import Confirmed, Labels, PostOperative, TumourTypeName, Uses, tell
from engine.errors import InputError


def _output(text: str) -> Any:
    return typer.Option(dir_okay=False, help=text)


def report(
    case: Annotated[Path, typer.Argument(help="One case's folder or zip.")],
    mask: Annotated[
        Path | None, typer.Option(help="Report on this mask. Default: the first model's.")
    ] = None,
    models: Annotated[
        list[str] | None,
        typer.Option(
            "--model",
            help="The models that ranges are over. Repeatable. Default: three, or none with --mask.",
        ),
    ] = None,
    pdf: Annotated[Path | None, _output("The report.")] = None,
    json: Annotated[Path | None, _output("All that it says, as data.")] = None,
    csv: Annotated[Path | None, _output("A row of measurements for each mask.")] = None,
    nifti: Annotated[Path | None, _output("The mask as .nii.gz, on the input's own grid.")] = None,
    seg: Annotated[Path | None, _output("The mask as DICOM SEG, if the case is DICOM.")] = None,
    rtstruct: Annotated[Path | None, _output("The mask as DICOM RTSTRUCT, if the case is DICOM.")] = None,
    nrrd: Annotated[Path | None, _output("The mask as .seg.nrrd, for 3D Slicer.")] = None,
    join_study: Annotated[
        bool,
        typer.Option(
            "--join-study", help="File the SEG and RTSTRUCT in the patient's own study, with their name."
        ),
    ] = False,
    earlier: Annotated[
        list[Path] | None,
        typer.Option(
            help="An earlier visit of the patient. Repeatable, oldest first: the first is the baseline."
        ),
    ] = None,
    earlier_masks: Annotated[
        list[Path] | None,
        typer.Option(
            "--earlier-mask", help="One for each earlier visit, in order. Default: the first model's."
        ),
    ] = None,
    tumour_type: TumourTypeName = None,
    post_operative: PostOperative = False,
    confirmed: Confirmed = False,
    labels: Labels = None,
    uses: Uses = None,
) -> None:
    """Measure a case's tumour, and write a report for clinicians. It is for research use."""
    from engine.imaging.discovery.found import FoundCase, parse_uses
    from engine.imaging.formats.labels import parse_scheme
    from engine.imaging.loading.reading import read_found
    from engine.reporting.case import words
    from engine.reporting.case.report import CaseReport
    from engine.workflows.cases.stated import Stated, find_one_case
    from engine.workflows.home.outputs import save_bytes
    from engine.workflows.reports import compute, files

    if nifti and not nifti.name.lower().endswith(".nii.gz"):
        raise InputError(f"The mask is written compressed, so {nifti.name} must end in .nii.gz.")
    if nrrd and not nrrd.name.lower().endswith(".seg.nrrd"):
        raise InputError(f"3D Slicer knows a segmentation by its name, so {nrrd.name} must end in .seg.nrrd.")
    if join_study and not (seg or rtstruct):
        raise InputError("--join-study is for a DICOM export. Name one with --seg or --rtstruct.")
    if earlier_masks and len(earlier_masks) != len(earlier or ()):
        raise InputError(
            f"There are {len(earlier_masks)} of --earlier-mask and {len(earlier or ())} of --earlier. "
            "Name the scans that each mask is of with --earlier, in the same order."
        )
    stated = Stated(tumour_type, post_operative)
    scheme = parse_scheme(labels)
    request = compute.ReportRequest(models or (), confirmed)

    def find(path: Path) -> FoundCase:
        found = stated.applied_to(find_one_case(path).corrected(parse_uses(uses)))
        tell("Warning", *found.left_over)
        return found

    def read(found: FoundCase, mask_path: Path | None) -> compute.Visit:
        return compute.Visit.of(read_found(found, with_mask=False), found, mask_path, scheme)

    with compute.estimating() as estimate:
        found = find(case)
        present = read(found, mask)
        original = files.original_header(found, present.case) if join_study else None
        paths = zip_longest(earlier or (), earlier_masks or ())
        earlier_visits = [read(find(path), mask_path) for path, mask_path in paths]
        result = compute.compute_report(present, request, earlier_visits, estimate)
    tell("Warning", *result.warnings)
    encoders: dict[Path | None, Callable[[CaseReport], bytes]] = {
        pdf: files.as_pdf,
        json: files.as_json,
        csv: files.as_csv,
        nifti: files.as_nifti,
        nrrd: files.as_seg_nrrd,
        seg: partial(files.as_seg, original=original),
        rtstruct: partial(files.as_rtstruct, original=original),
    }
    for path, encode in encoders.items():
        if path:
            save_bytes(path, encode(result))
    print(f"{result.case.name}: {words.headline(result)}")
    for section in words.sections(result):
        print(f"{section.title}: {section.answer}")
