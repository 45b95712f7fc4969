"""Commands on the whole home."""

from pathlib import Path
from typing import Annotated

import typer

from engine.cli.console import progress_bar


def backup(file: Annotated[Path, typer.Argument(dir_okay=False, help="The zip file to write.")]) -> None:
    """Save the database, scans, masks and trained models in one file. The dashboard may be running."""
    from engine.workflows.home.backups import back_up

    with progress_bar() as progress:
        count = back_up(file, progress)
    print(f"Saved {count:,} files in {file}. It holds patients' scans, and is not encrypted.")


def restore(
    file: Annotated[Path, typer.Argument(dir_okay=False, exists=True, help="What backup wrote.")],
) -> None:
    """Bring a backup into an empty TUMORBOARD_HOME, and into TUMORBOARD_DATABASE_URL if that is set."""
    from engine.workflows.home import backups

    with progress_bar() as progress:
        backups.restore(file, progress)
    print(f"Restored {file}.")
