"""The commands' names, and the dashboard that starts when none is given."""

import atexit
import gc
import importlib
import sys
from typing import Annotated

import typer

from engine.cli import (
    benchmark,
    diagnosis,
    features,
    files,
    library,
    masks,
    models,
    report,
    segment,
    study,
    supervoxels,
    upkeep,
)
from engine.cli.console import BAD_INPUT, Scheduler, tell
from engine.errors import InputError

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command("inspect")(files.inspect)
app.command("segment")(segment.segment)
app.command("score")(masks.score)
app.command("supervoxels")(supervoxels.supervoxels)
app.command("features")(features.features)
app.command("diagnose")(diagnosis.diagnose)
app.command("report")(report.report)
app.command("import")(library.import_cases)
app.command("download")(library.download)
app.command("key")(files.key)
app.command("import-masks")(masks.import_masks)
app.command("models")(models.models)
app.command("train")(models.train)
app.command("tune")(models.tune)
app.command("benchmark")(benchmark.benchmark)
app.command("study")(study.study)
app.command("backup")(upkeep.backup)
app.command("restore")(upkeep.restore)


@app.callback(invoke_without_command=True)
def dashboard(
    context: typer.Context,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Default: the first free from 8501.")
    ] = None,
    address: Annotated[str, typer.Option(help="Any but this machine's own needs a login.")] = "127.0.0.1",
    scheduler: Scheduler = None,
) -> None:
    """Segment brain tumours in MRI, and compare models. With no command, opens the dashboard."""
    if context.invoked_subcommand is None:
        # By name, since commands are below the pages, and all the others run without them.
        importlib.import_module("pages.serving.server").serve(address, port)


def main() -> None:
    # Collecting libraries' many objects, while importing and on exit, is a quarter of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        app()
    except (InputError, OSError) as error:
        tell("Error", error)
        sys.exit(BAD_INPUT)
