"""Computes what the supervoxel lab has not stored yet."""

from collections.abc import Sequence

import numpy as np

from db.files import write_whole
from engine.graphs.methods import Cut
from engine.imaging.formats.maps import encode_arrays
from engine.imaging.preprocessing.preparation import prepare
from engine.imaging.volume import Volume
from engine.workflows.cases.store import StoredCase, load_case
from engine.workflows.progress import Progress
from engine.workflows.supervoxels.compute import Supervoxels, cut_case
from engine.workflows.supervoxels.store import GRAPH, MEASURES, PICTURE, picture_file, save, stored


def ensure_stored(kind: str, cuts: Sequence[Cut], row: StoredCase, progress: Progress) -> None:
    """The measures are stored with any kind of result."""
    held = stored(kind, [row], cuts)
    missing = [cut for cut in cuts if (row.id, cut) not in held]
    if not missing:
        return
    progress(0, f"Reading {row.name}")
    case = prepare(load_case(row))
    for index, cut in enumerate(missing):
        progress(index / len(missing), f"Cutting {row.name} with {cut.method}, K = {cut.k:,}")
        result = cut_case(case, cut)
        measures = result.measures()
        save(MEASURES, row, cut, measures)
        if kind == PICTURE:
            write_whole(picture_file(row, cut), _picture(result))
            save(PICTURE, row, cut, measures)
        elif kind == GRAPH:
            progress((index + 0.3) / len(missing), f"Analysing the graph of {row.name}")
            save(GRAPH, row, cut, result.graph_facts())


def _picture(result: Supervoxels) -> bytes:
    arrays = {"numbers": result.labels + 1}
    classes = result.classes()
    if classes is not None:
        arrays["classes"] = np.append(classes, 0).astype(np.uint8)[result.labels]
    return encode_arrays({name: Volume(data, result.case.grid) for name, data in arrays.items()})
