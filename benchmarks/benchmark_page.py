"""Times the Benchmark page over a cohort of made-up scores: python -m benchmarks.benchmark_page CASES"""

import os
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import typer
from playwright.sync_api import Page

from benchmarks.support.browser import chromium, dashboard, wait_for
from db.benchmarks import replace_cohort
from db.predictions import IMPORTED
from engine.evaluation.registry import SCORES_VERSION
from engine.imaging.naming import SEQUENCES
from engine.imaging.preprocessing.preparation import PREPARATION_VERSION
from engine.imaging.volume import REGIONS, STRUCTURES
from engine.workflows.benchmark.store import SCORE_COLUMNS
from engine.workflows.models.runnable import runnable_models

_MODELS = 12
_WARMING_SECONDS = 15
_MEASURES = ("HD95 (mm)", "Surface Dice", "Precision", "Lesion-wise Dice", "IoU")


def _case_row(number: int, rng: np.random.Generator) -> dict[str, Any]:
    name = f"synthetic-{number}"
    return {
        "cohort": "synthetic",
        "name": name,
        "patient": name,
        "synthetic": True,
        "folder": name,
        "files": {
            role: {"stored": f"{role}.nii.gz", "uploaded": f"{name}_{role}.nii.gz"} for role in SEQUENCES
        },
        "scan_digest": name,
        "reference_digest": name,
        "scan_group": name,
        "warnings": [],
        "fingerprint": {role: rng.bytes(64).hex() for role in SEQUENCES},
        "attributes": {"site": f"site {number % 5}"},
        "reference_volumes_ml": dict.fromkeys(REGIONS, rng.uniform(5, 200)),
    }


def store_synthetic_scores(count: int) -> None:
    rng = np.random.default_rng(0)
    keys = [model.key for model in runnable_models().values()]
    keys += [(f"imported-{number}", IMPORTED) for number in range(_MODELS)]
    tables: dict[str, list[dict[str, Any]]] = {"cases": [], "predictions": [], "scores": [], "lesions": []}
    for number in range(count):
        case = _case_row(number, rng)
        tables["cases"].append(case)
        quality = rng.beta(8, 2)
        for position, (model, version) in enumerate(keys[:_MODELS]):
            prediction_id = len(tables["predictions"])
            for region in STRUCTURES:
                key = {"prediction_id": prediction_id, "reference_digest": case["name"], "region": region}
                drawn = rng.normal(quality - position / 200, 0.05, len(SCORE_COLUMNS)).clip(0, 1)
                values = dict(zip(SCORE_COLUMNS, drawn.tolist(), strict=True))
                tables["scores"].append(
                    key | {"rules": "glioma", "version": SCORES_VERSION, "values": values}
                )
                lesion = {"outcome": "found", "volume_ml": 9.0, "dice": quality, "hd95_mm": 3.0}
                tables["lesions"].append(key | lesion)
            tables["predictions"].append(
                {
                    "case_id": number,
                    "scan_digest": case["scan_digest"],
                    "preparation_version": PREPARATION_VERSION,
                    "file": "",
                    "model": model,
                    "model_version": version,
                    "sequences": SEQUENCES,
                    "volumes_ml": {},
                    "seconds": rng.uniform(0.3, 1),
                    "memory_gb": 1.0,
                    "device": "none",
                }
            )
    replace_cohort("synthetic", tables)


def seconds_until_drawn(page: Page, action: Callable[[], object], measure: str) -> float:
    """Until both charts name the measure."""
    started = time.perf_counter()
    action()
    wait_for(page, page.locator(".xtitle", has_text=f"Whole tumour {measure}").nth(1))
    return time.perf_counter() - started


def main(cases: int) -> None:
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        home = Path(scratch, "home")
        os.environ["TUMORBOARD_HOME"] = str(home)
        store_synthetic_scores(cases)
        with dashboard(home) as (address, _):
            page = browser.new_page(viewport={"width": 1600, "height": 1000})
            page.goto(address)
            time.sleep(_WARMING_SECONDS)
            opening = []
            changing = []
            for _turn in range(5):
                opening.append(
                    seconds_until_drawn(
                        page, page.get_by_role("link", name="Benchmark", exact=True).click, "Dice"
                    )
                )
                page.get_by_role("link", name="Models", exact=True).click()
                time.sleep(2)
            linked = seconds_until_drawn(page, partial(page.goto, f"{address}/benchmark"), "Dice")
            for measure in _MEASURES:
                page.get_by_role("combobox", name="Measure").fill(measure)
                option = page.get_by_role("option", name=measure, exact=True)
                wait_for(page, option)
                changing.append(seconds_until_drawn(page, option.click, measure))
    print(f"{cases:,} cases x {_MODELS} models. Opened by its address: {linked:.2f} s")
    for what, times in (("Opened from the menu", opening), ("Change of measure", changing)):
        print(f"{what}: median {statistics.median(times):.2f} s, most {max(times):.2f} s")


if __name__ == "__main__":
    typer.run(main)
