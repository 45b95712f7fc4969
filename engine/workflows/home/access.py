"""Who may use the dashboard, and which of the machine's folders it may read. It is set in the environment."""

import ipaddress
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from engine.errors import InputError

LEAST_PASSWORD_LENGTH = 12
_OIDC = {
    "server_metadata_url": "OIDC_METADATA_URL",
    "client_id": "OIDC_CLIENT_ID",
    "client_secret": "OIDC_CLIENT_SECRET",
}


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


@dataclass(frozen=True)
class Access:
    password: str = field(repr=False)
    oidc: dict[str, str] = field(repr=False)
    users: tuple[str, ...]
    url: str
    """As users type it."""
    roots: tuple[Path, ...]

    @classmethod
    def current(cls) -> "Access":
        def setting(name: str) -> str:
            return os.environ.get(f"TUMORBOARD_{name}", "")

        oidc = {key: setting(name) for key, name in _OIDC.items()}
        roots = filter(None, setting("IMPORT_ROOTS").split(os.pathsep))
        return cls(
            password=setting("PASSWORD"),
            oidc=oidc if any(oidc.values()) else {},
            users=tuple(setting("ALLOWED_USERS").replace(",", " ").lower().split()),
            url=setting("URL").rstrip("/"),
            roots=tuple(Path(root).expanduser().resolve() for root in roots),
        )

    @property
    def needs_login(self) -> bool:
        return bool(self.password or self.oidc)

    def require_safe(self, address: str | None) -> None:
        if not self.needs_login and (self.url or not is_loopback(address)):
            raise InputError(
                f"Others could reach the dashboard at {self.url or address}, so it needs a login. Set "
                "TUMORBOARD_PASSWORD, or OpenID Connect as docs/lab.md describes."
            )
        if self.password and self.oidc:
            raise InputError("Both a password and OpenID Connect are set. Keep one.")
        if self.password and len(self.password) < LEAST_PASSWORD_LENGTH:
            raise InputError(f"TUMORBOARD_PASSWORD needs at least {LEAST_PASSWORD_LENGTH} characters.")
        given = {name: self.oidc.get(key) for key, name in _OIDC.items()} | {
            "ALLOWED_USERS": self.users,
            "URL": self.url,
        }
        missing = [f"TUMORBOARD_{name}" for name, value in given.items() if not value]
        if self.oidc and missing:
            raise InputError(f"OpenID Connect also needs {', '.join(missing)}.")
        if self.url and (urlsplit(self.url).scheme not in ("http", "https") or urlsplit(self.url).path):
            raise InputError(f"TUMORBOARD_URL is '{self.url}'. Give it as https://host or http://host:port.")

    def allows(self, user: Any) -> bool:
        """Return whether the claims of an OpenID Connect login are those of an allowed user."""
        unverified = str(user.get("email_verified")).lower() == "false"
        return (
            bool(user.get("is_logged_in")) and not unverified and str(user.get("email")).lower() in self.users
        )

    @property
    def may_import_folders(self) -> bool:
        return bool(self.roots) or not self.needs_login

    def may_read(self, path: Path) -> bool:
        """Links are followed. With no login and no roots, the user is at their own machine."""
        if not self.roots and not self.needs_login:
            return True
        return any(map(path.resolve().is_relative_to, self.roots))

    def require_inside_roots(self, path: Path) -> None:
        if not self.may_read(path):
            allowed = ", ".join(map(str, self.roots)) or "none"
            raise InputError(
                f"That is, or links to, a place outside the folders that may be imported from ({allowed})."
            )
