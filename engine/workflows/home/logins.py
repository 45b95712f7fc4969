"""The logins that are in force. Each is a file of the home, so that a copied cookie ends with it."""

import datetime
import hashlib
import hmac
import time
from pathlib import Path

from db.files import data_dir

LIFETIME = datetime.timedelta(hours=12)


class Logins:
    """A token is whatever the browser holds. Only its digest is stored."""

    def __init__(self, secret: bytes, credentials: str) -> None:
        """End the logins that were made under other credentials, such as an earlier password."""
        self._folder = data_dir("logins")
        self._prefix = hmac.digest(secret, credentials.encode(), "sha256").hex()[:16]
        self._remove_ended()

    def begin(self, token: str) -> None:
        self._remove_ended()
        self._file(token).touch()

    def end(self, token: str) -> None:
        self._file(token).unlink(missing_ok=True)

    def is_live(self, token: str) -> bool:
        return _is_fresh(self._file(token))

    def _file(self, token: str) -> Path:
        return self._folder / f"{self._prefix}-{hashlib.sha256(token.encode()).hexdigest()}"

    def _remove_ended(self) -> None:
        for file in self._folder.iterdir():
            if not file.name.startswith(self._prefix) or not _is_fresh(file):
                file.unlink(missing_ok=True)


def _is_fresh(file: Path) -> bool:
    try:
        return time.time() - file.stat().st_mtime < LIFETIME.total_seconds()
    except FileNotFoundError:
        return False
