"""The home's own random key, from which pseudonyms and login cookies are derived."""

import hashlib
import os
import re
import secrets

from filelock import FileLock

from db.files import data_dir, home, write_whole
from engine.errors import InputError

SECRET_FILE = "secret.key"
CHECK_FILE = "secret.check"
"""A digest of the key, by which its loss or damage is noticed."""
_KEY_BYTES = 32
_PSEUDONYM = re.compile(r"P-[0-9A-F]{8}(-[0-9A-F]{4})?")


def home_secret() -> bytes:
    """Makes one for a new home. It never replaces a lost one, since every pseudonym would change."""
    with FileLock(data_dir() / "secret.lock"):
        if problem := secret_problem():
            raise InputError(problem)
        if not (home() / SECRET_FILE).exists():
            _write_key(secrets.token_bytes(_KEY_BYTES))
        key = (home() / SECRET_FILE).read_bytes()
        if not (home() / CHECK_FILE).exists():
            write_whole(home() / CHECK_FILE, _digest(key))
        return key


def secret_problem() -> str | None:
    path = home() / SECRET_FILE
    check = home() / CHECK_FILE
    if path.exists():
        key = path.read_bytes()
        if len(key) == _KEY_BYTES and (not check.exists() or check.read_bytes() == _digest(key)):
            return None
        found = "is damaged, or is another home's"
    elif check.exists() or _has_pseudonyms():
        found = "is missing"
    else:
        return None
    return (
        f"{path} {found}. Without it, every DICOM patient would get another pseudonym. Copy it back from "
        "a backup's zip. If there is none, `tumorboard new-key` goes on with new pseudonyms."
    )


def replace_lost_secret() -> None:
    with FileLock(data_dir() / "secret.lock"):
        if secret_problem() is None:
            raise InputError("The key is not lost, and a new one would change every pseudonym. It was kept.")
        _write_key(secrets.token_bytes(_KEY_BYTES))


def _write_key(key: bytes) -> None:
    write_whole(home() / SECRET_FILE, key)
    write_whole(home() / CHECK_FILE, _digest(key))


def _digest(key: bytes) -> bytes:
    return hashlib.sha256(b"check" + key).hexdigest().encode()


def _has_pseudonyms() -> bool:
    """A released home has no digest of its key, but its cases show whether one was used."""
    if not os.environ.get("TUMORBOARD_DATABASE_URL") and not any(home().glob("cases/*")):
        return False
    from db import cases  # commands on files load the database only if they must

    return any(_PSEUDONYM.fullmatch(name) for row in cases.list_all() for name in (row.patient, row.name))
