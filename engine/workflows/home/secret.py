"""The home's own random key, from which pseudonyms and login cookies are derived."""

import secrets

from filelock import FileLock

from db.files import room, write_whole

SECRET_FILE = "secret.key"


def home_secret() -> bytes:
    with FileLock(room() / "secret.lock"):
        if not (path := room() / SECRET_FILE).exists():
            write_whole(path, secrets.token_bytes(32))
        return path.read_bytes()
