"""Commands that say what files hold."""

import json
from pathlib import Path
from typing import Annotated

import typer

from engine.cli.console import Cases, Json, tell, write_rows
from engine.errors import InputError


def inspect(file: Path, as_json: Json = False) -> None:
    """Show a file's geometry as stored, or that of each file and DICOM series of a folder or zip."""
    from engine.workflows.cases.inspecting import inspect_path

    inspection = inspect_path(file)
    tell("Warning", *inspection.notes)
    listed = inspection.files
    if as_json:
        print(json.dumps(listed[0] if len(listed) == 1 else listed))
        return
    for facts in listed:
        tell("Warning", *facts.pop("warnings"))
        for name, value in facts.items():
            print(f"{name:<12} {' x '.join(map(str, value)) if isinstance(value, list) else value}")
        print()


def key(
    cases: Cases,
    csv: Annotated[Path | None, typer.Option(dir_okay=False, help="Default: standard output.")] = None,
) -> None:
    """List who the pseudonyms of DICOM cases stand for. Keep the list apart from the results."""
    from engine.workflows.cases.finding import find_cases, key_rows

    rows = [row for path in cases for row in key_rows(find_cases(path))]
    if not rows:
        raise InputError("There is no DICOM among these files, and only DICOM patients get pseudonyms.")
    write_rows(rows, csv)
