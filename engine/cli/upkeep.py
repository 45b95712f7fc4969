"""Commands on the whole home."""

from pathlib import Path
from typing import Annotated

import typer

from engine.cli.console import Batch, progress_bar


def backup(file: Annotated[Path, typer.Argument(dir_okay=False, help="The zip file to write.")]) -> None:
    """Check the cases, and save them with the database and models. The dashboard may be running."""
    from engine.workflows.backups import back_up

    with progress_bar() as progress:
        saved = back_up(file, progress)
    batch = Batch()
    batch.fail(*saved.damage)
    without = ", without the damaged ones" if saved.damage else ""
    print(f"Saved {saved.file_count:,} files in {file}{without}.", end=" ")
    print("It holds patients' scans, and is not encrypted.")
    batch.finish()


def restore(
    file: Annotated[Path, typer.Argument(dir_okay=False, exists=True, help="What backup wrote.")],
) -> None:
    """Bring a backup into an empty TUMORBOARD_HOME, and into TUMORBOARD_DATABASE_URL if that is set."""
    from engine.workflows import backups

    with progress_bar() as progress:
        backups.restore(file, progress)
    print(f"Restored {file}.")


def new_key() -> None:
    """Go on after secret.key is lost for good. DICOM patients get new pseudonyms from now on."""
    from engine.workflows.home.secret import replace_lost_secret

    replace_lost_secret()
    print(
        "Made a new key. Stored cases keep their pseudonyms. A patient who is imported again gets another, "
        "so set the patient in such a case's details."
    )
