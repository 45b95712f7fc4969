"""The home's own random key, from which pseudonyms and login cookies are derived."""

import secrets

from filelock import FileLock

from db.files import data_dir, write_whole

SECRET_FILE = "secret.key"


def home_secret() -> bytes:
    with FileLock(data_dir() / "secret.lock"):
        if not (path := data_dir() / SECRET_FILE).exists():
            write_whole(path, secrets.token_bytes(32))
        return path.read_bytes()
