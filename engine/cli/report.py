"""The report command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from engine.cli.console import Labels, Uses, tell
from engine.errors import InputError
from engine.segmenters.registry import REPORT_MODELS

if TYPE_CHECKING:
    from engine.imaging.discovery.found import FoundCase


def _file(text: str, *names: str) -> Any:
    return typer.Option(*names, dir_okay=False, help=text)


def report(
    case: Annotated[Path, typer.Argument(help="One case's folder or zip.")],
    mask: Annotated[Path | None, _file("Report on this mask. Default: the first model's.")] = None,
    models: Annotated[
        list[str] | None,
        typer.Option(
            "--model",
            help="The models that ranges are over. Repeatable. Default: three, or none with --mask.",
        ),
    ] = None,
    pdf: Annotated[Path | None, _file("The report.")] = None,
    json: Annotated[Path | None, _file("All that it says, as data.")] = None,
    csv: Annotated[Path | None, _file("A row of measurements for each mask.")] = None,
    nifti: Annotated[Path | None, _file("The mask as .nii.gz, on the input's own grid.")] = None,
    seg: Annotated[Path | None, _file("The mask as DICOM SEG, if the case is DICOM.")] = None,
    earlier: Annotated[
        Path | None, typer.Option(help="An earlier scan of the patient, to compare with.")
    ] = None,
    earlier_mask: Annotated[Path | None, _file("Its mask. Default: the first model's.")] = None,
    tumour_type: Annotated[str | None, typer.Option("--type", help="Such as glioma or metastasis.")] = None,
    post_operative: Annotated[
        bool, typer.Option("--post-operative", help="The scan is from after treatment.")
    ] = False,
    confirmed: Annotated[bool, typer.Option("--confirmed", help="Someone has checked the masks.")] = False,
    labels: Labels = None,
    uses: Uses = None,
) -> None:
    """Measure a case's tumour, and write a report for clinicians. It is for research use."""
    from dataclasses import replace

    from engine.imaging.formats.labels import parse_scheme
    from engine.reporting.case import words as report_words
    from engine.workflows.home.outputs import save_bytes
    from engine.workflows.models.runnable import find_model
    from engine.workflows.reports import compute as case_reports
    from engine.workflows.reports import files as report_files
    from engine.workflows.reports.parts import with_change

    if nifti and not nifti.name.lower().endswith(".nii.gz"):
        raise InputError(f"The mask is written compressed, so {nifti.name} must end in .nii.gz.")
    if earlier_mask and not earlier:
        raise InputError("--earlier-mask needs the scans that it is of. Name them with --earlier.")
    chosen = [find_model(name) for name in dict.fromkeys(models or REPORT_MODELS)]
    request = case_reports.ReportRequest(
        chosen if models or not mask else [], parse_scheme(labels), tumour_type, post_operative, confirmed
    )
    with case_reports.estimating(tumour_type) as estimate:
        found = case_reports.report_of_files(_one_case(case, uses), mask, request)
        if earlier:
            alone = replace(request, models=[] if earlier_mask else chosen[:1])
            found = with_change(
                found, case_reports.report_of_files(_one_case(earlier, uses), earlier_mask, alone)
            )
        found = estimate(found)
    tell("Warning", *found.warnings)
    for path, (_, make) in zip((pdf, json, csv, nifti, seg), report_files.FILES.values(), strict=True):
        if path:
            save_bytes(path, make(found))
    print(f"{found.case.name}: {report_words.headline(found)}")
    for title, lines in report_words.sections(found).items():
        print(f"{title}: {lines[0]}")


def _one_case(path: Path, uses: list[str] | None) -> "FoundCase":
    from engine.imaging.discovery.found import parse_uses
    from engine.workflows.cases.finding import find_cases

    first, *others = find_cases(path)
    if others:
        raise InputError(f"{path} holds {len(others) + 1} cases, and a report is of one. Name its folder.")
    return first.corrected(parse_uses(uses))
