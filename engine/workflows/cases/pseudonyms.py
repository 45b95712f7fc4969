"""Keeps a patient's pseudonym the same when a later export spells the name with or without middle names."""

from collections.abc import Sequence

from db.files import data_dir, write_whole

PSEUDONYMS_FOLDER = "pseudonyms"


def settled_pseudonym(person: str, pseudonyms: Sequence[str]) -> str:
    """The one that this person had before, else the first. Only keyed hashes are stored."""
    path = data_dir(PSEUDONYMS_FOLDER) / person
    if not path.exists():
        from db import cases

        stored = {row.patient for row in cases.list_all()}
        known = [pseudonym for pseudonym in pseudonyms if pseudonym in stored]
        write_whole(path, (known or pseudonyms)[0].encode())
    return path.read_text()
