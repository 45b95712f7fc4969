"""Cuts a case into supervoxels and measures them, with no database."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from engine.graphs.methods import Cut, Target, count_for, seed_spacing_mm, supervoxels
from engine.graphs.quality import paper_measures, reference_measures, tally
from engine.graphs.region_graph import build_graph
from engine.imaging.cautions import Caution
from engine.imaging.discovery.found import FoundCase
from engine.imaging.formats.labels import Scheme
from engine.imaging.formats.nifti import encode_nifti
from engine.imaging.loading.reading import read_found
from engine.imaging.preprocessing.preparation import PreparedCase, prepare
from engine.reporting.supervoxels.tables import MEASURES
from engine.workflows.home.outputs import save_bytes


@dataclass(frozen=True, eq=False)
class Supervoxels:
    case: PreparedCase
    cut: Cut
    labels: np.ndarray
    target_count: int
    seconds: float
    """Of the algorithm alone."""

    def measures(self) -> dict[str, float]:
        measures = {
            "target_count": self.target_count,
            "count": int(self.labels.max()) + 1,
            "seconds": self.seconds,
        }
        if self.case.reference:
            measures |= reference_measures(self.labels, self.case.reference)
        return measures | paper_measures(self.labels, _channels(self.case))

    def classes(self) -> np.ndarray | None:
        """The reference's commonest label in each supervoxel."""
        if self.case.reference is None:
            return None
        return np.asarray(tally(self.labels, self.case.reference.data).argmax(axis=1))

    def graph_facts(self) -> dict[str, Any]:
        """As plain data: each node's values, and the graph's with binary and with Gaussian edges."""
        from engine.graphs import analysis

        started = time.perf_counter()
        graph = build_graph(self.labels, _channels(self.case)[:1])
        node_count = len(graph.sizes)
        edges = graph.edges[:, graph.edges[0] < graph.edges[1]]
        centralities, path_sources, components = analysis.path_centralities(edges, node_count)
        gaussian_weights = analysis.gaussian_weights(edges, graph.centroids, seed_spacing_mm(self.cut.k))
        matrices = {
            "binary": analysis.adjacency(edges, np.ones_like(gaussian_weights), node_count),
            "weighted": analysis.adjacency(edges, gaussian_weights, node_count),
        }
        facts: dict[str, Any] = {}
        for kind, matrix in matrices.items():
            counts, walls = analysis.laplacian_histogram(matrix)
            by_node = analysis.local_measures(matrix) | centralities
            facts[kind] = {
                "by_node": {name: values.round(8).tolist() for name, values in by_node.items()},
                "eigenvalues": {"counts": counts.round(1).tolist(), "walls": walls.tolist()},
            }
        affine = self.case.grid.affine
        positions_mm = graph.centroids @ affine[:3, :3].T + affine[:3, 3]
        classes = self.classes()
        return facts | {
            "positions_mm": positions_mm.round(1).tolist(),
            "classes": None if classes is None else classes.tolist(),
            "edges": edges.tolist(),
            "components": components,
            "path_sources": path_sources,
            "exact_spectrum": node_count <= analysis.MOST_FOR_EXACT_SPECTRUM,
            "spy": analysis.spy_counts(matrices["binary"]).tolist(),
            "seconds": time.perf_counter() - started,
        }


def cut_case(case: PreparedCase, cut: Cut) -> Supervoxels:
    load_kernels(cut.method)
    channels = _channels(case)
    count = max(cut.count or count_for(cut.k, case.brain), 1)
    started = time.perf_counter()
    labels = supervoxels(cut.method, channels, case.brain, Target(count, cut.alpha))
    return Supervoxels(case, cut, labels, round(count), time.perf_counter() - started)


def label_map_path(folder: Path, case: str, cut: Cut) -> Path:
    return folder / f"{case}_{cut.method}.nii.gz"


def cut_files(
    found: FoundCase, cuts: Sequence[Cut], scheme: Scheme | None, out: Path | None
) -> tuple[list[dict[str, Any]], tuple[Caution, ...]]:
    """A row for each cut, and the warnings about the case's files. Label maps go to `out`."""
    case = read_found(found, scheme)
    prepared = prepare(case)
    rows = []
    for cut in cuts:
        result = cut_case(prepared, cut)
        if out:
            numbers = case.output.back(result.labels + 1, prepared.grid)
            content = encode_nifti(numbers, case.output.grid, "supervoxels")
            save_bytes(label_map_path(out, case.name, cut), content)
        row = {"case": case.name, "method": cut.method, **dict.fromkeys(MEASURES), **result.measures()}
        rows.append(row)
    return rows, case.warnings


def _channels(case: PreparedCase) -> np.ndarray:
    return case.shared("all channels", lambda: case.standardised(list(case.sequences)))


@cache
def load_kernels(method: str) -> None:
    """So that importing and compiling are not in an algorithm's time."""
    channels = np.random.default_rng(0).standard_normal((4, 12, 12, 12), np.float32)
    supervoxels(method, channels, np.ones(channels.shape[1:], bool), Target(8))
