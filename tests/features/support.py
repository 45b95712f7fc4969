"""Tumours made of arrays, and features by name."""

import numpy as np

from engine.features.registry import FeatureRequest
from engine.imaging.case import Case
from engine.imaging.grid import Grid
from engine.imaging.volume import LabelMap, Volume
from engine.workflows.features.compute import extract


def case_of(inside, spacing_mm=(1, 1, 1), **scans):
    """Arrays and spacing are (z, y, x), towards superior, posterior and left."""
    z, y, x = spacing_mm
    grid = Grid(inside.shape, np.array([[0, 0, -x, 0], [0, -y, 0, 0], [z, 0, 0, 0], [0, 0, 0, 1.0]]))
    sequences = {name: Volume(data, grid) for name, data in scans.items()}
    return Case("case", sequences, LabelMap(inside.astype(np.uint8), grid))


def random_case(seed, shape=(16, 20, 20), sequences=("t1", "t1ce", "t2", "flair")):
    """Smooth noise, and a ragged ball that touches no edge."""
    rng = np.random.default_rng(seed)
    distances = np.linalg.norm(np.moveaxis(np.indices(shape), 0, -1) / shape - 0.5, axis=-1)
    scans = {name: 50 + rng.normal(size=shape).cumsum(seed % 3) for name in sequences}
    return case_of((distances < 0.33) & (rng.random(shape) < 0.9), **scans)


def features(case, feature_set, sequences=(), **changes):
    request = FeatureRequest(feature_set, "WT", sequences, changes)
    columns = request.settings.columns(request.sequences_of(case.sequences))
    return dict(zip(columns, extract(case, case.reference, request).values, strict=True))


def z_scores(scan):
    return (scan.data - scan.data.mean()) / scan.data.std()
