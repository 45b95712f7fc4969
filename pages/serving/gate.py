"""Stands before every request: Streamlit itself serves downloads and takes uploads with no login."""

import asyncio
from collections.abc import Callable
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from engine.workflows.home.access import Access, is_loopback
from pages.serving.login_methods import LoginMethod
from pages.widgets import login

_POLICY_VIOLATION = 1008
_CHECK_SECONDS = 0.5


class Gate:
    def __init__(self, app: ASGIApp, access: Access, method: LoginMethod | None) -> None:
        self._app = app
        self._access = access
        self._method = method
        login.gate_is_up.set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app if scope["type"] == "lifespan" else self._app_for(HTTPConnection(scope))
        await app(scope, receive, send)

    def _app_for(self, connection: HTTPConnection) -> ASGIApp:
        is_socket = connection.scope["type"] == "websocket"
        refusal = self._refusal(connection)
        if refusal:
            return WebSocketClose(_POLICY_VIOLATION) if is_socket else PlainTextResponse(refusal, 403)
        method = self._method
        if method is None:
            return self._app
        if not is_socket:
            return method.app_for(connection, self._app)
        if not method.admits(connection):
            return WebSocketClose(_POLICY_VIOLATION)
        token = method.token(connection)
        return _GuardedSocket(self._app, lambda: method.logins.is_live(token))

    def _refusal(self, connection: HTTPConnection) -> str | None:
        host = connection.headers.get("host", "")
        host_name = host.rpartition(":")[0].strip("[]") if ":" in host else host
        if not self._access.needs_login and not is_loopback(host_name):
            return "Without a login, Tumorboard answers only as localhost."
        origin = connection.headers.get("origin")
        if origin and origin != self._access.url and urlsplit(origin).netloc != host:
            return "Other sites cannot use Tumorboard."
        return None


class _GuardedSocket:
    """A WebSocket that is closed when its login ends. No later message passes, in either direction."""

    def __init__(self, app: ASGIApp, is_live: Callable[[], bool]) -> None:
        self._app = app
        self._is_live = is_live

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def guarded_receive() -> Message:
            arrival = asyncio.ensure_future(receive())
            try:
                while True:
                    await asyncio.wait([arrival], timeout=_CHECK_SECONDS)
                    if not self._is_live():
                        break
                    if arrival.done():
                        return arrival.result()
                if not arrival.done() or arrival.result()["type"] != "websocket.disconnect":
                    await send({"type": "websocket.close", "code": _POLICY_VIOLATION})
                return {"type": "websocket.disconnect", "code": _POLICY_VIOLATION}
            finally:
                arrival.cancel()

        async def guarded_send(message: Message) -> None:
            if self._is_live():
                await send(message)

        await self._app(scope, guarded_receive, guarded_send)
