"""Each case's way back to its uploads, and the mask that someone has confirmed."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("cases", sa.Column("origin_file", sa.String(), nullable=True))
    op.add_column("cases", sa.Column("confirmed_mask", sa.String(), nullable=True))
