"""What the supervoxel lab has stored. The web process reads this."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from db import case_results, cases
from engine.graphs.methods import METHODS, METHODS_VERSION, Cut
from engine.imaging.formats.maps import decode_arrays
from engine.imaging.preprocessing.preparation import PREPARATION_VERSION
from engine.imaging.volume import LabelMap
from engine.reporting.supervoxels.tables import METHOD_COLOURS, pane_caption
from engine.reporting.viewer_payload import Pane, viewer_payload
from engine.workflows.cases.store import StoredCase, load_case

MEASURES, PICTURE, GRAPH = "measures", "picture", "graph"
"""The kinds of result. A picture's voxels are in a file of the case's folder."""

Stored = dict[tuple[int, Cut], dict[str, Any]]


def inputs_of(row: StoredCase) -> str:
    """All that a result depends on, besides its settings."""
    return f"{row.scan_digest} {row.reference_digest} {PREPARATION_VERSION} {METHODS_VERSION}"


def stored(kind: str, rows: Sequence[StoredCase], cuts: Sequence[Cut]) -> Stored:
    """By the case's id and the cut, for cases of one cohort."""
    inputs, by_key = {row.id: inputs_of(row) for row in rows}, {cut.key: cut for cut in cuts}
    found = case_results.find(kind, list(by_key), rows[0].cohort, rows[0].id if len(rows) == 1 else None)
    return {
        (one.case_id, by_key[one.settings]): one.values
        for one in found
        if inputs.get(one.case_id) == one.inputs
    }


def picture_file(row: StoredCase, cut: Cut) -> Path:
    return cases.folder_of(row) / f"supervoxels-{cut.key}.npz.gz"


def borders_payload(row: StoredCase, measures: Mapping[Cut, Mapping[str, float]]) -> bytes:
    """A pane for each cut: its borders, and the reference as its supervoxels can best draw it."""
    case, panes = load_case(row), []
    if case.reference:
        panes.append(
            Pane(
                "Reference (synthetic)" if row.synthetic else "Reference",
                mask=case.reference,
                is_reference=True,
            )
        )
    for cut, values in measures.items():
        arrays = decode_arrays(picture_file(row, cut).read_bytes())
        drawn = arrays.get("classes")
        mask = LabelMap(drawn.data, drawn.grid, case.reference.regions) if drawn and case.reference else None
        panes.append(
            Pane(
                METHODS[cut.method],
                METHOD_COLOURS[cut.method],
                pane_caption(values),
                mask,
                supervoxels=arrays["numbers"],
            )
        )
    return viewer_payload(case, panes, identity=f"{row.folder} supervoxels", synthetic=row.synthetic)
