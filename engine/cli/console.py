"""What commands share: options, messages, progress, and batches in which a bad case fails alone."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from engine.errors import InputError
from engine.workflows.progress import Progress, quietly

if TYPE_CHECKING:
    from engine.imaging.discovery.found import FoundCase

BAD_INPUT = 2

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Cases = Annotated[list[Path], typer.Argument(help="A case's folder or zip, or a folder of those.")]
Cohort = Annotated[str, typer.Option(help="The cohort's name.")]
Labels = Annotated[
    str | None,
    typer.Option(
        help="What the masks' values mean: a scheme (brats2015, brats2021, brats2023, brats2024, decathlon, "
        "hd-glio, brats-ped, "
        "whole-tumour, tumour-core, enhancing), a mapping such as 1=core,2=oedema,4=enhancing, "
        "or an ITK-SNAP label file."
    ),
]

Uses = Annotated[
    list[str] | None,
    typer.Option(
        "--use",
        help="Settle what is open: t1=401 or t1ce=post (a series' number, a part of a name, or none), "
        "grid=flair (whose grid masks go back to), drawn-on=t2 (of the reference mask), "
        "extractor=deepbet, hd-bet or none, or trust=scans, mask or earlier (to overrule a check). "
        "Repeatable.",
    ),
]

TumourTypeName = Annotated[
    str | None, typer.Option("--type", help="Such as glioma or metastasis. Default: what cases.csv says.")
]
PostOperative = Annotated[bool, typer.Option("--post-operative", help="The scan is from after treatment.")]
Confirmed = Annotated[bool, typer.Option("--confirmed", help="Someone has checked the masks.")]


def _use_scheduler(address: str | None) -> None:
    if address:
        os.environ["TUMORBOARD_SCHEDULER"] = address  # workers that the dashboard starts inherit it


Scheduler = Annotated[
    str | None,
    typer.Option(callback=_use_scheduler, help="A Dask scheduler's address, to work on its cluster."),
]

T = TypeVar("T")
R = TypeVar("R")


def tell(kind: str, *messages: object) -> None:
    for message in messages:
        print(f"{kind}: {message}", file=sys.stderr)


def write_rows(rows: Sequence[dict[str, Any]], path: Path | None) -> None:
    """As CSV, to the file or else to standard output. With no rows, nothing is written."""
    from engine.reporting.tables import to_csv
    from engine.workflows.home.outputs import save_text

    if rows and path:
        save_text(path, to_csv(rows))
    elif rows:
        sys.stdout.write(to_csv(rows))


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
        if problems:
            self.failed = True

    def each(self, doing: str, items: Sequence[T], work: Callable[[T], object]) -> None:
        with progress_bar() as progress:
            for index, item in enumerate(items):
                progress(index / len(items), f"{doing} {index + 1} of {len(items)}")
                try:
                    work(item)
                except InputError as error:
                    self.fail(error)

    def spread(
        self, doing: str, items: Sequence[Any], work: Callable[[Any, Progress], R], **options: int
    ) -> Iterator[tuple[Any, R]]:
        """The items that went well, with their results. Items have a `name`, and `work` pickles."""
        from engine.workflows.jobs.parallel import spread

        with progress_bar() as progress:
            for item, outcome in spread(work, items, attrgetter("name"), doing, progress, **options):
                if isinstance(outcome, InputError):
                    self.fail(outcome)
                else:
                    yield item, outcome

    def find(self, paths: Sequence[Path], uses: list[str] | None) -> list["FoundCase"]:
        """Results are named after cases, so each name may come once."""
        from engine.imaging.discovery.found import left_over_notes, parse_uses
        from engine.workflows.cases.finding import find_cases

        choices = parse_uses(uses)
        by_name: dict[str, FoundCase] = {}

        def find_at(path: Path) -> None:
            for case in find_cases(path):
                if case.name.casefold() in by_name:
                    self.fail(
                        f"A second case is named {case.name}, and its results "
                        "would replace the first's. Rename it."
                    )
                else:
                    by_name[case.name.casefold()] = case.corrected(choices)

        self.each("Finding", paths, find_at)
        cases = list(by_name.values())
        tell("Warning", *left_over_notes(cases))
        self.note_pseudonyms(cases)
        return cases

    def each_case(
        self,
        doing: str,
        cases: Sequence["FoundCase"],
        work: Callable[["FoundCase"], tuple[R, Sequence[object]]],
        **options: int,
    ) -> Iterator[tuple[str, R]]:
        """Each case's name and result. `work` gives a result and warnings."""
        for case, (result, warnings) in self.spread(doing, cases, partial(quietly, work), **options):
            tell("Warning", *(f"{case.name}: {warning}" for warning in warnings))
            yield case.name, result

    def note_pseudonyms(self, found: Sequence["FoundCase"]) -> None:
        if any(case.identity for case in found):
            self.note("DICOM patients get pseudonyms. `tumorboard key PATH` lists who is who.")

    def finish(self) -> None:
        if self.failed:
            raise typer.Exit(BAD_INPUT)


def repeatable(name: str, text: str) -> Any:
    return typer.Option(name, help=f"{text} Repeatable.")
