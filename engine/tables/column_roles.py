"""Columns of a table that are more than features: the split, the tumour's volume, and probabilities."""

import re
from collections.abc import Sequence

import numpy as np

from engine.errors import InputError
from engine.tables.feature_table import Column, Table
from engine.wording import listed

_SPLIT_NAME = re.compile(r"(data ?)?(split|partition)|train test( split)?")
_TRAINING = {"train", "training", "tr", "development", "derivation", "discovery"}
_VALIDATION = {"val", "valid", "validation", "dev", "tune", "tuning"}
_TEST = {"test", "testing", "ts", "holdout", "hold-out", "hold out", "held out", "held-out", "external"}

_VOLUME = re.compile(r"\b(vol|volumes?)\b")
_NO_TUMOUR_VOLUME = re.compile(
    r"\b(ratio|over|fraction|percent|brain|icv|intracranial|ventricles?|diagnostics)\b"
)
_WHOLE = re.compile(r"\b(wt|whole|total|entire)\b")
_PART = re.compile(r"\b(et|tc|ed|net|ncr|nec|ce|core|enhancing|o?edema|necros\w+|necrotic|cyst\w*|cavity)\b")


def split_column(columns: Sequence[Column]) -> Column | None:
    """The column that is named as a split, or whose values are the words for one."""
    for column in columns:
        if _SPLIT_NAME.fullmatch(column.words):
            return column
    for column in columns:
        if not column.is_numeric:
            words = {level.casefold() for level in column.levels}
            if len(words) > 1 and words & _TRAINING and words <= _TRAINING | _VALIDATION | _TEST:
                return column
    return None


def held_out_rows(column: Column, table_name: str) -> np.ndarray:
    """Which rows are held out. With no test rows, the validation rows are."""
    words = [(text or "").casefold() for text in column.texts]
    unknown = sorted(set(words) - _TRAINING - _VALIDATION - _TEST)
    if unknown:
        found = listed([f"'{word}'" if word else "blank cells" for word in unknown], 4)
        raise InputError(
            f"In {table_name}, '{column.name}' looks like a split, but has {found}. Give every row train, "
            f"val or test, or drop the column (--drop {column.name})."
        )
    held_out = _TEST if _TEST & set(words) else _VALIDATION
    return np.array([word in held_out for word in words])


def volume_feature(names: Sequence[str]) -> str | None:
    """The whole tumour's volume, or else one that names no part, or else a part's."""
    ranked = []
    for place, name in enumerate(names):
        words = Column(name, [], np.empty(0)).words
        if _VOLUME.search(words) and not _NO_TUMOUR_VOLUME.search(words):
            ranked.append((not _WHOLE.search(words), bool(_PART.search(words)), "voxel" not in words, place))
    return names[min(ranked)[-1]] if ranked else None


def probabilities_in(table: Table, column: Column, rows: np.ndarray) -> np.ndarray:
    """The column's numbers in these rows, all of which must lie from 0 to 1."""
    for row in rows:
        if not 0 <= column.numbers[row] <= 1:
            found = f"'{column.cells[row]}'" if column.cells[row] else "nothing"
            raise InputError(
                f"{table.name}, line {table.lines[row]}, has {found} in '{column.name}'. "
                "Give every patient a probability from 0 to 1, or a percentage with its sign."
            )
    return np.asarray(column.numbers[rows])
