"""What commands share: options, messages, progress, and batches in which a bad case fails alone."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, TypeVar

import typer

from engine.errors import InputError
from engine.workflows.progress import Progress

BAD_INPUT = 2

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Cohort = Annotated[str, typer.Option(help="The cohort's name.")]
Labels = Annotated[
    str | None,
    typer.Option(
        help="What the masks' values mean: a scheme (brats2021, brats2023, brats2024, decathlon, "
        "whole-tumour, tumour-core, enhancing), a mapping such as 1=core,2=oedema,4=enhancing, "
        "or an ITK-SNAP label file."
    ),
]

T = TypeVar("T")


def tell(kind: str, *messages: object) -> None:
    for message in messages:
        print(f"{kind}: {message}", file=sys.stderr)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on a terminal, and nothing in a log."""
    from rich import console, progress

    screen = console.Console(stderr=True)
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(
        *columns,
        console=screen,
        transient=True,
        disable=not screen.is_terminal,
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        task = bar.add_task("", total=1)
        yield lambda share, message: bar.update(task, completed=share, description=message)


class Batch:
    """Reports each item's bad input as it comes, and ends the command with status 2 if there was any."""

    def __init__(self) -> None:
        self.failed = False
        self._noted: set[str] = set()

    def note(self, *notes: str) -> None:
        """Each is said once, however many items it applies to."""
        tell("Note", *(note for note in notes if note not in self._noted))
        self._noted.update(notes)

    def fail(self, *problems: object) -> None:
        tell("Error", *problems)
        self.failed |= bool(problems)

    def each(self, doing: str, items: Sequence[T], work: Callable[[T], object]) -> None:
        with progress_bar() as progress:
            for index, item in enumerate(items):
                progress(index / len(items), f"{doing} {index + 1} of {len(items)}")
                try:
                    work(item)
                except InputError as error:
                    self.fail(error)

    def finish(self) -> None:
        if self.failed:
            raise typer.Exit(BAD_INPUT)
