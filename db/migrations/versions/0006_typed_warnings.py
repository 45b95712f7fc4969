"""Each warning of a case gets its concern."""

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


def upgrade() -> None:
    cases = sa.table("cases", sa.column("id", sa.Integer()), sa.column("warnings", sa.JSON()))
    connection = op.get_bind()
    with_warnings = sa.select(cases).where(sa.cast(cases.c.warnings, sa.Text()).like('["%'))
    for case_id, texts in connection.execute(with_warnings).all():
        warnings = [{"concern": _concern_of(text), "text": text} for text in texts]
        connection.execute(sa.update(cases).where(cases.c.id == case_id).values(warnings=warnings))


def _concern_of(text: str) -> str:
    return next((concern for wording, concern in _CONCERN_OF_WORDING.items() if wording in text), "other")
