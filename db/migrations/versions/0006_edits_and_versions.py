"""Warnings get a concern and scores a version, corrections stop being models, and edits are remembered."""

import math
import re

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

# All the wordings that schema 0005 could hold.
_CONCERN_OF_WORDING = {
    "states no orientation": "geometry",
    "has sheared axes": "geometry",
    "sform that disagree": "geometry",
    "NaN or infinite voxels": "missing voxels",
    "Small lesions may be missed": "thick slices",
    "Tumour beyond it may be missed": "partial coverage",
    "There is only a T1 scan": "few sequences",
    "Check that they are not swapped": "sequence in doubt",
    "lies outside the brain that was extracted": "mask outside brain",
    "drawn with a model's help": "assisted reference",
}
_SCORE_COLUMNS = (
    "dice hd95_mm accuracy precision sensitivity specificity reference_ml predicted_ml iou hausdorff_mm "
    "average_hausdorff_mm surface_dice f_measure volume_error_ml absolute_volume_error_ml lesion_dice "
    "lesion_hd95_mm calibration_error brier_score lesions_found lesions_missed lesions_false"
)
_RELEASED_SCORES_VERSION = "calibration1 lesions1 overlap1 surface1 volumes1"


def upgrade() -> None:
    _give_warnings_a_concern()
    _pack_scores()
    _mark_corrections()
    op.add_column("cases", sa.Column("edited", sa.JSON()))
    op.add_column("cases", sa.Column("former_cohorts", sa.JSON()))
    op.add_column("cases", sa.Column("damage", sa.String()))
    op.create_table(
        "meanings",
        *(sa.Column(name, sa.String(), nullable=False) for name in ("detail", "words", "meaning")),
        sa.PrimaryKeyConstraint("detail", "words", name=op.f("pk_meanings")),
    )


def _give_warnings_a_concern() -> None:
    cases = sa.table("cases", sa.column("id", sa.Integer()), sa.column("warnings", sa.JSON()))
    connection = op.get_bind()
    with_warnings = sa.select(cases).where(sa.cast(cases.c.warnings, sa.Text()).like('["%'))
    for case_id, texts in connection.execute(with_warnings).all():
        warnings = [{"concern": _concern_of(text), "text": text} for text in texts]
        connection.execute(sa.update(cases).where(cases.c.id == case_id).values(warnings=warnings))


def _concern_of(text: str) -> str:
    return next((concern for wording, concern in _CONCERN_OF_WORDING.items() if wording in text), "other")


def _pack_scores() -> None:
    """One JSON column takes the place of a column for each metric."""
    connection = op.get_bind()
    metrics = _SCORE_COLUMNS.split()
    keys = ("prediction_id", "reference_digest", "region", "rules")
    old = sa.table("scores", *map(sa.column, (*keys, *metrics)))
    rows = []
    for row in connection.execute(sa.select(old)).mappings():
        values = {name: row[name] for name in metrics if row[name] is not None and math.isfinite(row[name])}
        version = _RELEASED_SCORES_VERSION if row["rules"] else ""
        rows.append({key: row[key] for key in keys} | {"version": version, "values": values})
    op.drop_table("scores")
    scores = op.create_table(
        "scores",
        sa.Column("prediction_id", sa.Integer(), nullable=False),
        sa.Column("reference_digest", sa.String(), nullable=False),
        sa.Column("region", sa.String(), nullable=False),
        sa.Column("rules", sa.String()),
        sa.Column("version", sa.String(), nullable=False),
        sa.Column("values", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["prediction_id"], ["predictions.id"], name=op.f("fk_scores_prediction_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("prediction_id", "reference_digest", "region", name=op.f("pk_scores")),
    )
    op.bulk_insert(scores, rows)


def _mark_corrections() -> None:
    """They were kept as imported masks, and only their names tell them apart."""
    masks = sa.table("predictions", sa.column("model"), sa.column("model_version"))
    imported = masks.c.model_version == "imported"
    connection = op.get_bind()
    names = connection.scalars(sa.select(masks.c.model).where(imported).distinct())
    corrections = [name for name in names if re.fullmatch(r"(corrected|earlier-reference)-\d+", name)]
    connection.execute(
        sa.update(masks).where(imported, masks.c.model.in_(corrections)).values(model_version="correction")
    )
