"""Probability maps, imported masks, fingerprints, more scores, and lesions."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_NEW_SCORES = (
    *("iou", "hausdorff_mm", "average_hausdorff_mm", "surface_dice", "f_measure", "volume_error_ml"),
    *("absolute_volume_error_ml", "lesion_dice", "lesion_hd95_mm", "calibration_error", "brier_score"),
)


def upgrade() -> None:
    op.add_column("cases", sa.Column("fingerprint", sa.JSON()))
    op.add_column("cases", sa.Column("scan_group", sa.String()))
    op.add_column("cases", sa.Column("failures", sa.JSON()))
    with op.batch_alter_table("predictions") as table:
        table.add_column(sa.Column("maps_file", sa.String()))
        table.add_column(sa.Column("saw_case", sa.Boolean()))
        table.add_column(sa.Column("memory_gb", sa.Double()))
        table.alter_column("seconds", existing_type=sa.Double(), nullable=True)
        table.alter_column("device", existing_type=sa.String(), nullable=True)
    op.create_index(op.f("ix_predictions_model_version"), "predictions", ["model_version", "model"])
    op.add_column("scores", sa.Column("rules", sa.String()))
    for name in _NEW_SCORES:
        op.add_column("scores", sa.Column(name, sa.Double()))
    for outcome in ("found", "missed", "false"):
        op.add_column("scores", sa.Column(f"lesions_{outcome}", sa.Integer()))
    op.create_table(
        "lesions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("prediction_id", sa.Integer(), nullable=False),
        *(sa.Column(name, sa.String(), nullable=False) for name in ("reference_digest", "region", "outcome")),
        *(sa.Column(name, sa.Double(), nullable=False) for name in ("volume_ml", "dice", "hd95_mm")),
        sa.ForeignKeyConstraint(
            ["prediction_id"], ["predictions.id"], name=op.f("fk_lesions_prediction_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_lesions")),
    )
    op.create_index(op.f("ix_lesions_prediction_id"), "lesions", ["prediction_id", "region"])
    state = op.create_table(
        "state",
        sa.Column("token", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("token", name=op.f("pk_state")),
    )
    op.bulk_insert(state, [{"token": ""}])
