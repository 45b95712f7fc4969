"""Stands before every request: Streamlit itself serves downloads and takes uploads with no login."""

import asyncio
import hmac
import json
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from itsdangerous import TimestampSigner
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose
from streamlit.web.server.starlette.starlette_server_config import USER_COOKIE_NAME
from streamlit.web.server.starlette.starlette_websocket import _get_signed_cookie_with_chunks

from engine.workflows.home.access import Access, is_loopback
from pages.widgets import login
from pages.widgets.page import PAGES

_COOKIE, _COOKIE_SECONDS = "tumorboard-login", 12 * 3600
_WRONG_PASSWORD_SECONDS = 1
_MOST_FORM_BYTES = 4096
_FORM = Path(__file__).with_name("login.html").read_text("utf-8")
# What `st.login` needs before anyone has logged in. The pages then show nothing but its button.
_BEFORE_LOGIN = {"", "favicon.png", "oauth2callback", "auth/login", "auth/logout", *map(str.lower, PAGES)}
_BEFORE_LOGIN_ENDINGS = ("_stcore/stream", "_stcore/health", "_stcore/host-config")


class Gate:
    def __init__(self, app: ASGIApp, access: Access, secret: bytes) -> None:
        self.app, self.access = app, access
        self.signer = TimestampSigner(secret, salt=access.password)  # so a new password ends all logins
        self.one_try_at_a_time = asyncio.Lock()
        login.gate_is_up.set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = None if scope["type"] == "lifespan" else await self._own_answer(scope, receive)
        if answer is None:
            await self.app(scope, receive, send)
        else:
            await (answer if scope["type"] == "http" else WebSocketClose(1008))(scope, receive, send)

    async def _own_answer(self, scope: Scope, receive: Receive) -> Response | None:
        connection, access = HTTPConnection(scope), self.access
        host, origin, path = (
            connection.headers.get("host", ""),
            connection.headers.get("origin"),
            scope["path"].strip("/"),
        )
        if not access.needs_login and not is_loopback(
            host.rpartition(":")[0].strip("[]") if ":" in host else host
        ):
            return PlainTextResponse("Without a login, Tumorboard answers only as localhost.", 403)
        if origin and origin != access.url and urlsplit(origin).netloc != host:
            return PlainTextResponse("Other sites cannot use Tumorboard.", 403)
        if access.oidc:
            is_open = (
                path in _BEFORE_LOGIN
                or path.startswith("static/")
                or path in _with_pages(_BEFORE_LOGIN_ENDINGS)
            )
            cookie = None if is_open else _get_signed_cookie_with_chunks(connection.cookies, USER_COOKIE_NAME)
            return (
                None
                if is_open or (cookie and access.allows(json.loads(cookie)))
                else PlainTextResponse("Log in first.", 401)
            )
        if not access.password:
            return None
        if path == "logout":
            (leaving := RedirectResponse("/", 303)).delete_cookie(_COOKIE)
            return leaving
        if self.signer.validate(connection.cookies.get(_COOKIE, ""), _COOKIE_SECONDS):
            return None
        if scope.get("method") == "POST" and path in _BEFORE_LOGIN:
            return await self._log_in(Request(scope, receive), path)
        return HTMLResponse(_FORM.replace("{problem}", ""), 401)

    async def _log_in(self, request: Request, page: str) -> Response:
        """The form is sent to the page that was asked for, which then opens."""
        length = request.headers.get("content-length", "")
        form = (
            parse_qs((await request.body()).decode("latin-1"))
            if length.isdecimal() and int(length) <= _MOST_FORM_BYTES
            else {}
        )
        async with self.one_try_at_a_time:
            if not hmac.compare_digest(form.get("password", [""])[0].encode(), self.access.password.encode()):
                await asyncio.sleep(_WRONG_PASSWORD_SECONDS)
                return HTMLResponse(_FORM.replace("{problem}", "That is not the password."), 401)
        response = RedirectResponse(f"/{page}?{request.url.query}".rstrip("?"), 303)
        secure = self.access.url.startswith("https") or request.url.scheme == "https"
        response.set_cookie(
            _COOKIE, self.signer.sign("in").decode(), _COOKIE_SECONDS, httponly=True, secure=secure
        )
        return response


def _with_pages(endings: tuple[str, ...]) -> set[str]:
    """From a cold link, the front end first looks for the server below the page's own path."""
    return {f"{page}/{ending}".lstrip("/") for page in ("", *map(str.lower, PAGES)) for ending in endings}
