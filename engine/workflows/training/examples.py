"""Training examples on disk, so that memory does not grow with the cohort."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.torch import load_file, save

from db import cases
from db.files import write_whole
from engine.imaging.preprocessing.preparation import PREPARATION_VERSION, prepare
from engine.learning.loop import Example
from engine.segmenters.protocol import TrainableSegmenter
from engine.workflows.cases.store import StoredCase, load_case


class ExampleFiles(Sequence[Example]):
    """Each is read when it is used."""

    def __init__(self, paths: list[Path]) -> None:
        self.paths = paths

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: Any) -> Any:
        return load_file(self.paths[index])


def cached_examples(row: StoredCase, segmenter: TrainableSegmenter, views: int, seed: int) -> ExampleFiles:
    """The case as it is, then augmented views. They lie in its folder, and are deleted with it."""
    paths = []
    prepared = None
    for view in range(views):
        is_augmented = view > 0
        key = digest(
            [
                segmenter.example_settings,
                seed if is_augmented else 0,
                row.scan_digest,
                row.reference_digest,
                PREPARATION_VERSION,
            ]
        )
        path = cases.folder_of(row) / f"example-{key}-{view}.safetensors"
        if not path.exists():
            prepared = prepared or prepare(load_case(row))
            rng = np.random.default_rng([seed, view, int(row.scan_digest, 16)]) if is_augmented else None
            example = segmenter.example(prepared, rng)
            write_whole(path, save({name: tensor.contiguous() for name, tensor in example.items()}))
        paths.append(path)
    return ExampleFiles(paths)


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]
