"""The commands' names, and the dashboard that starts when none is given."""

import atexit
import gc
import runpy
import sys
from pathlib import Path
from typing import Annotated

import typer

import engine
from engine.cli import files, library
from engine.cli.console import BAD_INPUT, tell
from engine.errors import InputError

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command("inspect")(files.inspect)
app.command("segment")(files.segment)
app.command("score")(files.score)
app.command("import")(library.import_cases)
app.command("models")(library.models)
app.command("train")(library.train)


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
        runpy.run_module("streamlit", run_name="__main__")
    else:
        # Collecting PyTorch's many objects, while importing and on exit, is a quarter of a short command.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)


def main() -> None:
    try:
        app()
    except (InputError, OSError) as error:
        tell("Error", error)
        sys.exit(BAD_INPUT)
