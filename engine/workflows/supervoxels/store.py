"""What the supervoxel lab has stored. The web process reads this."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from db import cases
from engine.graphs.methods import METHODS, METHODS_VERSION, Cut
from engine.imaging.formats.maps import decode_arrays
from engine.imaging.preprocessing.preparation import PREPARATION_VERSION
from engine.imaging.volume import LabelMap
from engine.reporting.supervoxels.tables import METHOD_COLOURS, pane_caption
from engine.reporting.viewer_payload import Pane, viewer_payload
from engine.workflows.cases.results import ResultKey, Values, find_results, save_result
from engine.workflows.cases.store import StoredCase, load_case

MEASURES, PICTURE, GRAPH = "measures", "picture", "graph"
"""The kinds of result. A picture's voxels are in a file of the case's folder."""

Stored = dict[tuple[int, Cut], Values]


def inputs_of(row: StoredCase) -> str:
    """All that a result depends on, besides its settings."""
    return f"{row.scan_digest} {row.reference_digest} {PREPARATION_VERSION} {METHODS_VERSION}"


def stored(kind: str, rows: Sequence[StoredCase], cuts: Sequence[Cut]) -> Stored:
    """By the case's id and the cut, for cases of one cohort."""
    cut_of = {_key(row, cut): cut for row in rows for cut in cuts}
    found = find_results(kind, list(cut_of))
    return {(key.row.id, cut_of[key]): values for key, values in found.items()}


def save(kind: str, row: StoredCase, cut: Cut, values: Values) -> None:
    save_result(kind, _key(row, cut), values)


def _key(row: StoredCase, cut: Cut) -> ResultKey:
    return ResultKey(row, cut.key, inputs_of(row))


def picture_file(row: StoredCase, cut: Cut) -> Path:
    return cases.folder_of(row) / f"supervoxels-{cut.key}.npz.gz"


def borders_payload(row: StoredCase, measures: Mapping[Cut, Mapping[str, float]]) -> bytes:
    """A pane for each cut: its borders, and the reference as its supervoxels can best draw it."""
    case = load_case(row)
    panes = []
    if case.reference:
        title = "Reference (synthetic)" if row.synthetic else "Reference"
        panes.append(Pane(title, mask=case.reference, is_reference=True))
    for cut, values in measures.items():
        arrays = decode_arrays(picture_file(row, cut).read_bytes())
        mask = None
        if case.reference and "classes" in arrays:
            mask = LabelMap(arrays["classes"].data, arrays["classes"].grid, case.reference.regions)
        pane = Pane(
            METHODS[cut.method],
            METHOD_COLOURS[cut.method],
            pane_caption(values),
            mask,
            supervoxels=arrays["numbers"],
        )
        panes.append(pane)
    return viewer_payload(case, panes, identity=f"{row.folder} supervoxels", synthetic=row.synthetic)
