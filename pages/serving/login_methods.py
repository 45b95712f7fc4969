"""The two ways to log in: a shared password, and OpenID Connect."""

import asyncio
import hmac
import json
import secrets
from abc import ABC, abstractmethod
from functools import partial
from http.cookies import SimpleCookie
from pathlib import Path
from urllib.parse import parse_qs

from starlette.datastructures import Headers
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import request_response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit.user_info import generate_login_redirect_url
from streamlit.web.server.starlette.starlette_server_config import USER_COOKIE_NAME
from streamlit.web.server.starlette.starlette_websocket import _get_signed_cookie_with_chunks

from engine.workflows.home.access import Access
from engine.workflows.home.logins import LIFETIME, Logins
from pages.widgets.address import PAGES

_COOKIE = "tumorboard-login"
_WRONG_PASSWORD_SECONDS = 1
_MOST_FORM_BYTES = 4096
_FORM = Path(__file__).with_name("login.html").read_text("utf-8")
_PASSWORD_FIELD = (
    '<label for="password">Password</label>'
    '<input id="password" name="password" type="password" autocomplete="current-password" autofocus required>'
)
_PAGE_PATHS = {"", *map(str.lower, PAGES)}


class LoginMethod(ABC):
    def __init__(self, access: Access, secret: bytes) -> None:
        self.access = access
        self.logins = Logins(secret, json.dumps([access.password, access.oidc]))

    @abstractmethod
    def token(self, connection: HTTPConnection) -> str:
        """Return what tells this browser's login from all others, or ''."""

    def admits(self, connection: HTTPConnection) -> bool:
        return self.logins.is_live(self.token(connection))

    @abstractmethod
    def app_for(self, connection: HTTPConnection, dashboard: ASGIApp) -> ASGIApp:
        """Return what answers an HTTP request: the dashboard, or a step of logging in or out."""


class PasswordLogin(LoginMethod):
    def __init__(self, access: Access, secret: bytes) -> None:
        super().__init__(access, secret)
        self._one_try_at_a_time = asyncio.Lock()

    def token(self, connection: HTTPConnection) -> str:
        return connection.cookies.get(_COOKIE, "")

    def app_for(self, connection: HTTPConnection, dashboard: ASGIApp) -> ASGIApp:
        if _path(connection) == "logout":
            self.logins.end(self.token(connection))
            response = RedirectResponse("/", 303)
            response.delete_cookie(_COOKIE)
            return response
        if _is_sent_form(connection):
            return request_response(self._log_in)
        return dashboard if self.admits(connection) else _form(_PASSWORD_FIELD)

    async def _log_in(self, request: Request) -> Response:
        """The form is sent to the page that was asked for, which then opens."""
        typed = await _typed_password(request)
        async with self._one_try_at_a_time:
            if not hmac.compare_digest(typed.encode(), self.access.password.encode()):
                await asyncio.sleep(_WRONG_PASSWORD_SECONDS)
                return _form(_PASSWORD_FIELD, "That is not the password.")
        self.logins.end(self.token(request))  # logging out could not end it later
        token = secrets.token_urlsafe()
        self.logins.begin(token)
        response = RedirectResponse(f"/{_path(request)}?{request.url.query}".rstrip("?"), 303)
        is_https = self.access.url.startswith("https") or request.url.scheme == "https"
        response.set_cookie(_COOKIE, token, int(LIFETIME.total_seconds()), httponly=True, secure=is_https)
        return response


class OpenIdLogin(LoginMethod):
    """Streamlit talks to the provider, and signs the user's claims into a cookie. They are the token."""

    def token(self, connection: HTTPConnection) -> str:
        return _claims(connection.cookies)

    def admits(self, connection: HTTPConnection) -> bool:
        return super().admits(connection) and self.access.allows(json.loads(self.token(connection)))

    def app_for(self, connection: HTTPConnection, dashboard: ASGIApp) -> ASGIApp:
        path = _path(connection)
        if path == "oauth2callback":
            return partial(self._finish_login, dashboard)
        if path == "auth/logout":
            self.logins.end(self.token(connection))
            return dashboard
        if _is_sent_form(connection):
            return RedirectResponse(generate_login_redirect_url("default"), 303)
        if path == "auth/login" or self.admits(connection):
            return dashboard
        if self.logins.is_live(self.token(connection)):
            return _form("", "This account is not among the allowed users. Ask whoever runs this Tumorboard.")
        return _form("")

    async def _finish_login(self, dashboard: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
        """A login begins only here, where the provider has just vouched for the user."""

        async def watched_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                cookies = SimpleCookie()
                for header in Headers(raw=message["headers"]).getlist("set-cookie"):
                    cookies.load(header)
                claims = _claims({name: cookie.value for name, cookie in cookies.items()})
                if claims:
                    self.logins.end(self.token(HTTPConnection(scope)))
                    self.logins.begin(claims)
            await send(message)

        await dashboard(scope, receive, watched_send)


def login_method(access: Access, secret: bytes) -> LoginMethod | None:
    if access.oidc:
        return OpenIdLogin(access, secret)
    if access.password:
        return PasswordLogin(access, secret)
    return None


def _claims(cookies: dict[str, str]) -> str:
    """They hold a nonce, so no two logins have the same."""
    return (_get_signed_cookie_with_chunks(cookies, USER_COOKIE_NAME) or b"").decode()


def _path(connection: HTTPConnection) -> str:
    return str(connection.scope["path"]).strip("/")


def _is_sent_form(connection: HTTPConnection) -> bool:
    return connection.scope["method"] == "POST" and _path(connection) in _PAGE_PATHS


def _form(fields: str, problem: str = "") -> Response:
    return HTMLResponse(_FORM.replace("{fields}", fields).replace("{problem}", problem), 401)


async def _typed_password(request: Request) -> str:
    length = request.headers.get("content-length", "")
    if not length.isdecimal() or int(length) > _MOST_FORM_BYTES:
        return ""
    form = parse_qs((await request.body()).decode("latin-1"))
    return form.get("password", [""])[0]
