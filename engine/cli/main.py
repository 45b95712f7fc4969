"""The commands' names, and the dashboard that starts when none is given."""

import atexit
import gc
import importlib
import sys
from collections.abc import Callable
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
from engine.cli.guard import guarded
from engine.errors import InputError

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
_COMMANDS: dict[str, Callable[..., None]] = {
    "inspect": files.inspect,
    "segment": segment.segment,
    "score": masks.score,
    "supervoxels": supervoxels.supervoxels,
    "features": features.features,
    "diagnose": diagnosis.diagnose,
    "report": report.report,
    "import": library.import_cases,
    "download": library.download,
    "key": files.key,
    "words": library.words,
    "import-masks": masks.import_masks,
    "models": models.models,
    "train": models.train,
    "tune": models.tune,
    "benchmark": benchmark.benchmark,
    "study": study.study,
    "validate": study.validate,
    "backup": upkeep.backup,
    "restore": upkeep.restore,
    "new-key": upkeep.new_key,
}
for name, command in _COMMANDS.items():
    app.command(name)(guarded(command))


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
    from engine.workflows.home.scratch import private_temp

    context.with_resource(private_temp())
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
