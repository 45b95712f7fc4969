"""Several models' results on one case, as a sentence and a table."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from statistics import mean
from typing import Any

from engine.evaluation.metrics import Metric
from engine.evaluation.registry import METRICS
from engine.imaging.naming import ROLE_TITLES
from engine.imaging.volume import REGION_TITLES, REGIONS
from engine.reporting import palette

NOT_ASSESSABLE = "not assessable"
OVERLAP_UNKNOWN = "training overlap unknown"
_TIE = 0.005
_LEAST_TUMOUR_ML = 0.05
_UNKNOWN_TAG = f'<span class="tag">{OVERLAP_UNKNOWN}</span>'


SCORE_COLUMNS = {
    name: METRICS[name] for name in ("dice", "hd95_mm", "precision", "sensitivity", "specificity", "accuracy")
}
_OTHER_COLUMNS = {"volume_ml": Metric("volume", 1, unit="ml"), "seconds": METRICS["seconds"]}


@dataclass(frozen=True)
class ModelResult:
    model: str
    version: str
    colour: str
    seconds: float | None
    device: str | None
    volumes_ml: Mapping[str, float]
    scores: Mapping[str, Mapping[str, float]]
    """By region, then by a key of `SCORE_COLUMNS`. Empty where there is no reference."""
    sequences: Sequence[str]
    """Those that it used. Not known of an imported mask."""
    saw_case: bool | None
    """Whether the model learnt from this patient. None is unknown."""
    mask_file: str
    maps_file: str | None = None

    @property
    def caption(self) -> str:
        dice = "  ".join(f"{name} {self.scores[name]['dice']:.2f}" for name in REGIONS if name in self.scores)
        figures = f"Dice  {dice}" if dice else volumes_caption(self.volumes_ml)
        return figures + unassessed_note(self.volumes_ml)


def unassessed_note(regions: Collection[str]) -> str:
    missing = [region for region in REGIONS if region not in regions]
    return f"; {' and '.join(missing)} {NOT_ASSESSABLE}" if missing else ""


def volumes_caption(volumes_ml: Mapping[str, float]) -> str:
    return "  ".join(f"{region} {ml:.1f}" for region, ml in volumes_ml.items()) + " ml"


def headline(results: Sequence[ModelResult]) -> str:
    if not results:
        return "No model has segmented this case yet."
    # A mean over fewer regions would flatter the model that leaves out the hard ones.
    regions = [region for region in REGIONS if all(region in result.scores for result in results)]
    if not regions:
        return _volumes_headline(results)
    dice = {result.model: mean(result.scores[region]["dice"] for region in regions) for result in results}
    first, *others = sorted(dice, key=lambda model: -dice[model])
    measure = "mean Dice" if len(regions) > 1 else f"{REGION_TITLES[regions[0]].lower()} Dice"
    if not others:
        return f"On this case {first} has a {measure} of {dice[first]:.3f}."
    second = others[0]
    level = [first, *(model for model in others if dice[first] - dice[model] < _TIE)]
    if len(level) > 1:
        who = f"{', '.join(level[:-1])} and {level[-1]}"
        standing = "level" if len(level) == len(dice) else "jointly closest to the reference"
        return f"On this case {who} are {standing}, at a {measure} of about {dice[first]:.2f}."
    return (
        f"On this case {first} is closest to the reference: {measure} {dice[first]:.3f}, "
        f"against {dice[second]:.3f} for {second}."
    )


def _volumes_headline(results: Sequence[ModelResult]) -> str:
    results = [result for result in results if "WT" in result.volumes_ml]
    if not results:
        return "None of these masks marks the whole tumour."
    volumes = [result.volumes_ml["WT"] for result in results]
    who = f"{results[0].model} finds" if len(results) == 1 else f"The {len(results)} models find"
    if max(volumes) < _LEAST_TUMOUR_ML:
        return f"{who} no tumour."
    extent = " to ".join(dict.fromkeys(f"{ml:.1f}" for ml in (min(volumes), max(volumes))))
    return f"{who} {extent} ml of tumour, oedema included."


def result_rows(results: Sequence[ModelResult], reference_ml: Mapping[str, float]) -> list[dict[str, Any]]:
    return [
        {
            "model": result.model,
            "model_version": result.version,
            "region": region,
            "assessable": region in result.volumes_ml,
            **result.scores.get(region, {}),
            "volume_ml": result.volumes_ml.get(region),
            "reference_ml": reference_ml.get(region),
            "seconds": result.seconds,
            "sequences": " ".join(result.sequences),
            "training_overlap": {True: "yes", False: "no", None: "unknown"}[result.saw_case],
        }
        for region in REGIONS
        for result in results
    ]


def regions_table_html(results: Sequence[ModelResult], reference_ml: Mapping[str, float]) -> str:
    """A block of rows for each region, with the best of each score in bold."""
    columns = (SCORE_COLUMNS if reference_ml else {}) | _OTHER_COLUMNS
    colours = {result.model: result.colour for result in results} | {"Reference": palette.REFERENCE}
    head = "".join(f"<th>{column.label}</th>" for column in columns.values())
    head += '<th class="words">Sequences used</th>'
    all_rows = result_rows(results, reference_ml)
    blocks = []
    for region in REGIONS:
        rows = [row for row in all_rows if row["region"] == region]
        if region in reference_ml:
            rows.append({"model": "Reference", "volume_ml": reference_ml[region]})
        lines = [_model_cell(row, colours[row["model"]]) + _cells(columns, row, rows) for row in rows]
        title = f'<th scope="rowgroup" rowspan="{len(rows)}">{REGION_TITLES[region]} ({region})</th>'
        blocks.append(f"<tbody><tr>{title}{'</tr><tr>'.join(lines)}</tr></tbody>")
    return (
        f'<table class="scores"><thead><tr><th>Region</th><th>Model</th>{head}</tr></thead>'
        f"{''.join(blocks)}</table>"
    )


def _is_reference(row: Mapping[str, Any]) -> bool:
    return "region" not in row


def _model_cell(row: Mapping[str, Any], colour: str) -> str:
    tag = _UNKNOWN_TAG if row.get("training_overlap") == "unknown" else ""
    return f'<th scope="row"><i style="background:{colour}"></i>{escape(row["model"])}{tag}</th>'


def _cells(columns: Mapping[str, Metric], row: Mapping[str, Any], rows: Sequence[Mapping[str, Any]]) -> str:
    if row.get("assessable", True):
        numbers = "".join(_cell(key, column, row, rows) for key, column in columns.items())
    else:
        numbers = f'<td colspan="{len(columns)}" class="absent">{NOT_ASSESSABLE}</td>'
    sequences = ", ".join(ROLE_TITLES[name] for name in row.get("sequences", "").split())
    if not sequences and not _is_reference(row):
        sequences = "not known"
    return f'{numbers}<td class="words">{sequences}</td>'


def _cell(key: str, column: Metric, row: Mapping[str, Any], rows: Sequence[Mapping[str, Any]]) -> str:
    if row.get(key) is None:
        return "<td></td>" if _is_reference(row) else "<td>n/a</td>"
    shown = {round(other[key], column.digits) for other in rows if other.get(key) is not None}
    best = max(shown) if column.higher_is_better else min(shown)
    wins = key in SCORE_COLUMNS and len(shown) > 1 and round(row[key], column.digits) == best
    text = column.text(row[key])
    return f"<td><b>{text}</b></td>" if wins else f"<td>{text}</td>"
