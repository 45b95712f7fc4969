"""Times every feature by command and in the browser: python -m benchmarks.speed [CASE...] [--only PART]

Its own inputs are synthetic: tumours of 2 and 300 ml, 0.5 mm voxels, a raw DICOM study, 10 and 1,000 cases,
and a table of 5,000 x 4,000. Each CASE is a folder of real, ready scans with a reference, to time as well.
"""

import os
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated

import numpy as np
import psutil
import typer
from playwright.sync_api import Page

from benchmarks import benchmark_page, crowd, features, segmentation, supervoxels
from benchmarks.support.browser import chromium, dashboard, drop_files, settle, wait_for, wait_for_panes
from benchmarks.support.degrading import degrade, write_study
from benchmarks.support.phantoms import write_phantom
from benchmarks.support.timing import time_command, timed, warm_seconds
from engine.imaging.loading.reading import read_found
from engine.imaging.phantom import make_phantom
from engine.segmenters.registry import DEFAULT_COMPARISON, DEFAULT_MODEL
from engine.workflows.cases.finding import find_cases
from engine.workflows.models.runnable import find_model
from engine.workflows.reports import compute as case_reports
from engine.workflows.reports import files as report_files
from engine.workflows.segmentation.files import MaskFolder, segment_to_file
from pages.widgets.page import PAGES

_WARMING_SECONDS = 12


class Inputs:
    def __init__(self, scratch: Path, real: list[Path]) -> None:
        self.scratch, self.real = scratch, real

    @cached_property
    def cases(self) -> list[Path]:
        made = {
            "2-ml": make_phantom(seed=101, lesions=(((30, -20, 25), 0.29),)),
            "300-ml": make_phantom(seed=102, lesions=(((-26, -8, 18), 1.85),)),
            "half-mm": make_phantom(seed=103, spacing_mm=0.5),
        }
        return [*(write_phantom(self.scratch / name, case) for name, case in made.items()), *self.real]

    @cached_property
    def raw(self) -> Path:
        scans = {role: scan for role, (scan, _) in degrade(make_phantom(seed=104), 104).items()}
        return Path(
            shutil.make_archive(str(self.scratch / "raw"), "zip", write_study(self.scratch / "dicom", scans))
        )

    def cohort(self, count: int) -> Path:
        """Links to ten phantoms at 1 mm."""
        (folder := self.scratch / f"cohort-{count}").mkdir()
        for number in range(count):
            if not (source := self.scratch / f"phantom-{number % 10}").exists():
                write_phantom(source, make_phantom(seed=200 + number))
            (folder / f"case-{number}").symlink_to(source)
        return folder

    @cached_property
    def table(self) -> Path:
        rng = np.random.default_rng(105)
        values, classes = rng.normal(size=(5000, 4000)), rng.integers(2, size=5000)
        values[:, :10] += 0.4 * classes[:, None]
        header = ",".join(["kind", *(f"feature{number}" for number in range(4000))])
        np.savetxt(
            path := self.scratch / "table.csv",
            np.column_stack([classes, values]),
            "%.4g",
            ",",
            header=header,
            comments="",
        )
        return path


def commands(inputs: Inputs) -> None:
    out = inputs.scratch / "out"
    time_command("--help", ["--help"])
    for case in inputs.cases:
        every: dict[str, list[str | Path]] = {
            "inspect": [next(case.glob("*flair*"))],
            "segment": [case, "--out", out],
            "score": [next(case.glob("*seg*")), out / f"{case.name}.nii.gz"],
            "supervoxels": [case],
            "features": [case],
            "diagnose": [case],
            "report": [case, "--pdf", out / "report.pdf"],
        }
        for name, arguments in every.items():
            time_command(f"{name} of {case.name}", [name, *arguments])
        time_command(
            f"report --mask of {case.name}",
            ["report", *every["report"], "--mask", out / f"{case.name}.nii.gz"],
        )
    time_command("segment of the raw study", ["segment", inputs.raw, "--out", out])


def reports(inputs: Inputs) -> None:
    def make(path: Path) -> None:
        visit = case_reports.Visit(read_found(find_cases(path)[0], with_mask=False))
        report_files.as_pdf(case_reports.compute_report(visit, case_reports.ReportRequest()))

    for case in inputs.cases:
        print(f"Files to PDF of {case.name}, warm: {warm_seconds(partial(make, case), 3):.1f} s")


def cohorts(inputs: Inputs) -> None:
    for count in (10, 1000):
        folder, cohort = inputs.cohort(count), ["--cohort", f"of-{count}"]
        time_command(f"import of {count:,}", ["import", folder, *cohort])
        time_command(f"import of {count:,} again", ["import", folder, *cohort])
        time_command(f"backup with {count:,} more", ["backup", inputs.scratch / f"{count}.zip"])
    time_command("segment of 10", ["segment", inputs.scratch / "cohort-10", "--out", inputs.scratch / "out"])
    time_command(
        "benchmark of 10, three models",
        ["benchmark", "--cohort", "of-10", *(f"--model={one}" for one in DEFAULT_COMPARISON)],
    )
    time_command("features of 10", ["features", "--cohort", "of-10"])
    time_command("train of 10, one epoch", ["train", "unet-2d", "--cohort", "of-10", "--epochs", "1"])


def table(inputs: Inputs) -> None:
    time_command(
        "study of 5,000 x 4,000", ["study", inputs.table, "--target", "kind", "--kind", "radiomics-ensemble"]
    )


def memory(inputs: Inputs) -> None:
    found, sizes = [find_cases(case)[0] for case in inputs.cases if case.name != "half-mm"], []
    for turn in range(200):
        segment_to_file(
            found[turn % len(found)], find_model(DEFAULT_MODEL), MaskFolder(inputs.scratch / "out")
        )
        sizes.append(psutil.Process().memory_info().rss / 1e9)
    print("Most memory in each 50 segmentations (GB):", *np.reshape(sizes, (4, 50)).max(axis=1).round(2))


def browser(inputs: Inputs) -> None:
    """With whatever the parts before it have stored."""
    with chromium() as started, dashboard(Path(os.environ["TUMORBOARD_HOME"])) as (address, _):
        page = started.new_page(viewport={"width": 1920, "height": 1080})
        page.goto(f"{address}/cases")
        time.sleep(_WARMING_SECONDS)
        for case in [inputs.raw, *inputs.cases]:
            _through_the_pages(page, case)
        times: dict[str, list[float]] = {name: [] for name in PAGES}
        for name in [*PAGES] * 4:
            times[name].append(crowd.switch_seconds(page, name))
            time.sleep(0.7)
        print(
            "Page switch, first and then median (s):",
            *(
                f"{name} {first:.2f} {statistics.median(later):.2f};"
                for name, (first, *later) in times.items()
            ),
        )


def _through_the_pages(page: Page, case: Path) -> None:
    def press(name: str, role: str = "button") -> None:
        page.get_by_role(role, name=name, exact=True).first.click()  # type: ignore[arg-type]

    def open_page(name: str) -> None:
        crowd.switch_seconds(page, name)
        settle(page)

    open_page("Cases")
    with timed(f"{case.name}: dropped to three models' masks drawn"):
        if case.is_dir():
            drop_files(page, case.glob("*.nii*"))
        else:
            page.locator("input[type=file]").set_input_files(case)
        page.get_by_label("Case name").fill(case.name)
        press("Segment")
        wait_for_panes(page, 3)
    with timed("  Present, with its estimate"):
        press("Present", "link")
        wait_for(
            page, page.locator(".cards", has_text="Leans to").or_(page.get_by_text("no tumour to estimate"))
        )
        wait_for_panes(page, 3)
    press("Download")
    with timed("  Its PDF"), page.expect_download():
        press("Report as PDF")
    page.keyboard.press("Escape")
    open_page("Correct")
    wait_for_panes(page, 2)
    time.sleep(3)  # as long as it takes to find the place
    box = page.locator("canvas").first.bounding_box()
    assert box is not None
    for share in (0.42, 0.5, 0.58):
        page.mouse.move(x := box["x"] + share * box["width"], y := box["y"] + 0.4 * box["height"])
        page.mouse.down()
        page.mouse.move(x, y + 60, steps=5)
        with timed("  A stroke answered"):
            page.mouse.up()
            wait_for(page, page.locator(".viewer[data-waiting=false]"))
    for name in ("Supervoxels", "Features"):
        open_page(name)
        with timed(f"  {name}"):
            page.get_by_test_id("stBaseButton-primary").first.click()
            wait_for(page, page.locator(".scores, [data-testid=stDataFrame], .js-plotly-plot").first)


def peers(inputs: Inputs) -> None:
    segmentation.main(inputs.cases)
    supervoxels.main([case for case in inputs.cases if case.name != "half-mm"], algorithms=False)


PARTS: dict[str, Callable[[Inputs], None]] = {
    **{part.__name__: part for part in (commands, reports, peers, memory, cohorts, browser, table)},
    "benchmark-page": lambda _: benchmark_page.main(1251),
    "crowd": lambda _: crowd.main(),
}


def main(
    cases: Annotated[list[Path] | None, typer.Argument()] = None,
    only: list[str] | None = None,
    pyradiomics: Path | None = None,
    pictologics: Path | None = None,
) -> None:
    """The last two are interpreters that have those peers, which do not install beside Tumorboard."""
    with tempfile.TemporaryDirectory() as scratch:
        inputs = Inputs(Path(scratch), [case.absolute() for case in cases or ()])
        for name in only or PARTS:
            os.environ["TUMORBOARD_HOME"] = str(Path(scratch, "home"))
            print(f"== {name}", flush=True)
            PARTS[name](inputs)
        if pyradiomics or pictologics:
            features.main(inputs.cases, pyradiomics, pictologics)


if __name__ == "__main__":
    typer.run(main)
