"""Predictions get probability maps, and may be masks that were made elsewhere."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    with op.batch_alter_table("predictions") as table:
        table.add_column(sa.Column("maps_file", sa.String()))
        table.add_column(sa.Column("saw_case", sa.Boolean()))
        table.alter_column("seconds", existing_type=sa.Double(), nullable=True)
        table.alter_column("device", existing_type=sa.String(), nullable=True)
    op.create_index(op.f("ix_predictions_model_version"), "predictions", ["model_version", "model"])
