"""Cuts a case into supervoxels and measures them, with no database."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from db.files import write_whole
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


@dataclass(frozen=True, eq=False)
class Supervoxels:
    case: PreparedCase
    cut: Cut
    labels: np.ndarray
    target_count: int
    seconds: float
    """Of the algorithm alone."""

    def measures(self) -> dict[str, float]:
        reference = self.case.reference
        return {
            "target_count": self.target_count,
            "count": int(self.labels.max()) + 1,
            "seconds": self.seconds,
            **(reference_measures(self.labels, reference) if reference else {}),
            **paper_measures(self.labels, _channels(self.case)),
        }

    def classes(self) -> np.ndarray | None:
        """The reference's commonest label in each supervoxel."""
        return tally(self.labels, self.case.reference.data).argmax(axis=1) if self.case.reference else None

    def graph_facts(self) -> dict[str, Any]:
        """As plain data: each node's values, and the graph's with binary and with Gaussian edges."""
        from engine.graphs import analysis

        started, graph = time.perf_counter(), build_graph(self.labels, _channels(self.case)[:1])
        edges, count = graph.edges[:, graph.edges[0] < graph.edges[1]], len(graph.sizes)
        paths, sources, components = analysis.path_centralities(edges, count)
        gaussian = analysis.gaussian_weights(edges, graph.centroids, seed_spacing_mm(self.cut.k))
        kinds = {}
        for kind, weights in (("binary", np.ones(len(gaussian))), ("weighted", gaussian)):
            matrix = analysis.adjacency(edges, weights, count)
            counts, walls = analysis.laplacian_histogram(matrix)
            by_node = analysis.local_measures(matrix) | paths
            kinds[kind] = {
                "by_node": {name: values.round(8).tolist() for name, values in by_node.items()},
                "eigenvalues": {"counts": counts.round(1).tolist(), "walls": walls.tolist()},
            }
        classes, affine = self.classes(), self.case.grid.affine
        return kinds | {
            "positions_mm": (graph.centroids @ affine[:3, :3].T + affine[:3, 3]).round(1).tolist(),
            "classes": None if classes is None else classes.tolist(),
            "edges": edges.tolist(),
            "components": components,
            "path_sources": sources,
            "exact_spectrum": count <= analysis.MOST_FOR_EXACT_SPECTRUM,
            "spy": analysis.spy_counts(analysis.adjacency(edges, np.ones(len(gaussian)), count)).tolist(),
            "seconds": time.perf_counter() - started,
        }


def cut_case(case: PreparedCase, cut: Cut) -> Supervoxels:
    load_kernels(cut.method)
    channels, count = _channels(case), max(cut.count or count_for(cut.k, case.brain), 1)
    started = time.perf_counter()
    labels = supervoxels(cut.method, channels, case.brain, Target(count, cut.alpha))
    return Supervoxels(case, cut, labels, round(count), time.perf_counter() - started)


def cut_files(
    found: FoundCase, cuts: Sequence[Cut], scheme: Scheme | None, out: Path | None
) -> tuple[list[dict[str, Any]], tuple[Caution, ...]]:
    """A row for each cut, and the warnings about the case's files. Label maps go to `out`."""
    case = read_found(found, scheme)
    prepared, rows = prepare(case), []
    for cut in cuts:
        result = cut_case(prepared, cut)
        if out:
            out.mkdir(parents=True, exist_ok=True)
            numbers = case.output.back(result.labels + 1, prepared.grid)
            write_whole(
                out / f"{found.name}_{cut.method}.nii.gz",
                encode_nifti(numbers, case.output.grid, "supervoxels"),
            )
        rows.append(
            {"case": found.name, "method": cut.method, **dict.fromkeys(MEASURES), **result.measures()}
        )
    return rows, case.warnings


def _channels(case: PreparedCase) -> np.ndarray:
    return case.shared("all channels", lambda: case.standardised(list(case.sequences)))


@cache
def load_kernels(method: str) -> None:
    """So that importing and compiling are not in an algorithm's time."""
    channels = np.random.default_rng(0).standard_normal((4, 12, 12, 12), np.float32)
    supervoxels(method, channels, np.ones(channels.shape[1:], bool), Target(8))
