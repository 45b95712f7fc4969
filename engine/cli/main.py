"""The commands' names, and the dashboard that starts when none is given."""

import atexit
import contextlib
import gc
import runpy
import sys
import threading
import time
from pathlib import Path
from typing import Annotated

import typer

import engine
from engine.cli import benchmark, diagnosis, features, files, library, models, report, supervoxels
from engine.cli.console import BAD_INPUT, tell
from engine.errors import InputError

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command("inspect")(files.inspect)
app.command("segment")(files.segment)
app.command("score")(files.score)
app.command("supervoxels")(supervoxels.supervoxels)
app.command("features")(features.features)
app.command("diagnose")(diagnosis.diagnose)
app.command("report")(report.report)
app.command("import")(library.import_cases)
app.command("download")(library.download)
app.command("key")(files.key)
app.command("import-masks")(library.import_masks)
app.command("models")(models.models)
app.command("train")(models.train)
app.command("tune")(models.tune)
app.command("benchmark")(benchmark.benchmark)
app.command("study")(diagnosis.study)


@app.callback(invoke_without_command=True)
def dashboard(
    context: typer.Context,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Default: the first free from 8501.")
    ] = None,
) -> None:
    """Segment brain tumours in MRI, and compare models. With no command, opens the dashboard."""
    if context.invoked_subcommand is None:
        script = Path(engine.__file__).parents[1] / "app.py"
        sys.argv = ["streamlit", "run", str(script), *([f"--server.port={port}"] if port else [])]
        threading.Thread(target=_open_database_early, daemon=True).start()
        runpy.run_module("streamlit", run_name="__main__")


def _open_database_early() -> None:
    """The server is idle while the browser loads its front end, so the first page's work is done then."""
    import psutil

    while not any(socket.status == psutil.CONN_LISTEN for socket in psutil.Process().net_connections()):
        time.sleep(0.05)
    from engine.workflows.cohort_results import list_cohorts

    with contextlib.suppress(InputError, OSError):  # the page will meet it too, and show it
        list_cohorts()


def main() -> None:
    # Collecting libraries' many objects, while importing and on exit, is a quarter of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        app()
    except (InputError, OSError) as error:
        tell("Error", error)
        sys.exit(BAD_INPUT)
