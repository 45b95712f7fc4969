"""The report command."""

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
    from engine.imaging.discovery.found import parse_uses
    from engine.imaging.formats.labels import parse_scheme
    from engine.imaging.loading.reading import read_found
    from engine.reporting.case import words
    from engine.workflows.cases.stated import Stated, find_one_case
    from engine.workflows.home.outputs import save_bytes
    from engine.workflows.reports import compute
    from engine.workflows.reports.files import FILES

    if nifti and not nifti.name.lower().endswith(".nii.gz"):
        raise InputError(f"The mask is written compressed, so {nifti.name} must end in .nii.gz.")
    if earlier_masks and len(earlier_masks) != len(earlier or ()):
        raise InputError(
            f"There are {len(earlier_masks)} of --earlier-mask and {len(earlier or ())} of --earlier. "
            "Name the scans that each mask is of with --earlier, in the same order."
        )
    stated = Stated(tumour_type, post_operative)
    scheme = parse_scheme(labels)
    request = compute.ReportRequest(models or (), confirmed)

    def visit(path: Path, mask_path: Path | None) -> compute.Visit:
        found = stated.applied_to(find_one_case(path).corrected(parse_uses(uses)))
        return compute.Visit.of(read_found(found, with_mask=False), found, mask_path, scheme)

    with compute.estimating() as estimate:
        present = visit(case, mask)
        earlier_visits = [visit(*paths) for paths in zip_longest(earlier or (), earlier_masks or ())]
        result = compute.compute_report(present, request, earlier_visits, estimate)
    tell("Warning", *result.warnings)
    for suffix, path in {".pdf": pdf, ".json": json, ".csv": csv, ".nii.gz": nifti, ".dcm": seg}.items():
        if path:
            save_bytes(path, FILES[suffix].encode(result))
    print(f"{result.case.name}: {words.headline(result)}")
    for section in words.sections(result):
        print(f"{section.title}: {section.answer}")
