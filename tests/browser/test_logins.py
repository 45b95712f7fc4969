import http.server
import json
import os
import threading
import time
from urllib.parse import parse_qs, urlsplit

import pytest
from joserfc import jwk, jwt
from playwright.sync_api import expect

from benchmarks.support.browser import dashboard, free_port
from engine.errors import InputError
from engine.workflows.home.logins import LIFETIME, Logins
from engine.workflows.uploads.staging import Staging
from pages.widgets.page import PAGES
from tests.browser.actions import click
from tests.support import store_phantom, write_case

PASSWORD = "corrêct horse battery"
OPENS_A_SOCKET = """url => new Promise(done => Object.assign(
    window.socket = new WebSocket(url.replace("http", "ws") + "/_stcore/stream"),
    {onopen: () => done(true), onerror: () => done(false)}))"""


def address_of_a_download(page):
    with page.expect_download() as started:
        click(page, "Download list")
    return started.value.url


def test_on_loopback_other_host_names_and_other_sites_are_refused(page, shared_address):
    address = shared_address
    statuses = [
        page.request.get(f"{address}/_stcore/health", headers=headers).status
        for headers in ({}, {"Host": "localhost"}, {"Host": "lab.example"}, {"Origin": "http://localhost:1"})
    ]
    assert statuses == [200, 200, 403, 403]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({}, "needs a login"),
        ({"PASSWORD": "short"}, "at least 12"),
        ({"OIDC_CLIENT_ID": "x"}, "TUMORBOARD_ALLOWED_USERS"),
    ],
)
def test_another_address_does_not_start_without_a_login(run, monkeypatch, settings, words):
    for name, value in settings.items():
        monkeypatch.setenv(f"TUMORBOARD_{name}", value)
    assert words in run("--address", "0.0.0.0", status=2).err


def require_ending(page, browser, address, end_login):
    """In another tab, on a socket that stays open whatever the page does, and for a copy of the cookies."""
    second = page.context.new_page()
    second.goto(f"{address}/_stcore/health")
    assert second.evaluate(OPENS_A_SOCKET, address)
    with browser.new_context() as copy:
        copy.add_cookies(page.context.cookies())
        assert copy.request.get(f"{address}/cases").status == 200
        end_login()
        second.wait_for_function("socket.readyState === WebSocket.CLOSED")
        assert copy.request.get(f"{address}/cases").status == 401
        copied = copy.new_page()
        copied.goto(f"{address}/cases")
        assert not copied.evaluate(OPENS_A_SOCKET, address)
    second.close()
    expect(page.get_by_role("button", name="Log in")).to_be_visible()


def expire_logins(home):
    long_ago = time.time() - LIFETIME.total_seconds()
    for file in home.glob("logins/*"):
        os.utime(file, (long_ago, long_ago))


@pytest.fixture
def page(browser):
    """In a context that can have a second tab."""
    with browser.new_context() as context:
        yield context.new_page()


def test_a_password_gates_every_page_download_and_socket(page, browser, home, tmp_path, monkeypatch):
    def log_in(password):
        page.get_by_label("Password").fill(password)
        click(page, "Log in")

    store_phantom(tmp_path, "private-case")
    monkeypatch.setenv("TUMORBOARD_PASSWORD", PASSWORD)
    with dashboard(home) as (address, _), browser.new_context() as stranger:
        assert {page.request.get(f"{address}/{name.lower()}").status for name in PAGES} == {401}
        page.goto(f"{address}/cases?from=link")
        assert not page.evaluate(OPENS_A_SOCKET, address)
        log_in("wrong")
        expect(page.get_by_role("alert")).to_have_text("That is not the password.")
        log_in(PASSWORD)
        url = address_of_a_download(page)
        assert page.url.endswith("/cases?from=link")
        expect(page.get_by_text("A folder on this machine")).to_have_count(0)
        assert "private-case" in page.request.get(url).text()
        assert stranger.request.get(url).status == 401
        require_ending(page, browser, address, page.get_by_role("link", name="Log out").click)
        assert page.request.get(url).status == 401

        log_in(PASSWORD)
        expect(page.get_by_role("link", name="Log out")).to_be_visible()
        require_ending(page, browser, address, lambda: expire_logins(home))


def test_a_login_outlasts_a_restart_but_not_a_new_password():
    Logins(b"secret", "first password").begin("token")
    assert Logins(b"secret", "first password").is_live("token")
    assert not Logins(b"secret", "second password").is_live("token")
    assert not Logins(b"secret", "first password").is_live("token")


@pytest.fixture
def provider():
    """A small OpenID Connect provider, which logs in whoever `claims` says."""
    key, claims = jwk.RSAKey.generate_key(auto_kid=True), {}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked = {name: value for name, [value] in parse_qs(urlsplit(self.path).query).items()}
            if self.path.startswith("/authorize"):
                claims["nonce"] = asked["nonce"]
                self.send_response(302)
                self.send_header("Location", f"{asked['redirect_uri']}?code=1&state={asked['state']}")
                return self.end_headers()
            endpoints = {"authorization_endpoint": "authorize", "token_endpoint": "token", "jwks_uri": "keys"}
            return self.answer(
                {"issuer": url, "keys": [key.as_dict(private=False)]}
                | {name: f"{url}/{path}" for name, path in endpoints.items()}
            )

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            standard = {
                "iss": url,
                "sub": "1",
                "aud": "board",
                "iat": int(time.time()),
                "exp": int(time.time()) + 600,
            }
            self.answer(
                {
                    "access_token": "a",
                    "token_type": "Bearer",
                    "id_token": jwt.encode({"alg": "RS256", "kid": key.kid}, standard | claims, key),
                }
            )

        def answer(self, content):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(content).encode())

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield url, claims
        server.shutdown()


def test_openid_connect_lets_in_only_the_listed_users(page, browser, home, tmp_path, monkeypatch, provider):
    store_phantom(tmp_path, "private-case")
    (issuer, claims), port = provider, free_port()
    settings = {
        "OIDC_METADATA_URL": f"{issuer}/metadata",
        "OIDC_CLIENT_ID": "board",
        "OIDC_CLIENT_SECRET": "s",
    }
    for name, value in (
        settings | {"URL": f"http://127.0.0.1:{port}", "ALLOWED_USERS": "Listed@lab.example"}
    ).items():
        monkeypatch.setenv(f"TUMORBOARD_{name}", value)
    with dashboard(home, port) as (address, _), browser.new_context() as stranger:
        other = stranger.new_page()
        for name in ("compare", "present"):
            other.goto(f"{address}/{name}?case=1")
            expect(other.get_by_role("button", name="Log in")).to_be_visible()
            assert "private-case" not in other.content()
        claims["email"] = "unlisted@lab.example"
        click(other, "Log in")
        expect(other.get_by_text("not among the allowed users")).to_be_visible()

        claims["email"] = "listed@lab.example"
        page.goto(f"{address}/cases")
        click(page, "Log in")
        page.get_by_role("link", name="Cases", exact=True).click()
        url = address_of_a_download(page)
        assert (page.request.get(url).status, stranger.request.get(url).status) == (200, 401)
        require_ending(page, browser, address, page.get_by_role("link", name="Log out").click)

        click(page, "Log in")
        expect(page.get_by_role("link", name="Log out")).to_be_visible()
        require_ending(page, browser, address, lambda: expire_logins(home))


def test_folders_are_confined_to_the_roots_links_included(tmp_path, monkeypatch):
    inside, outside = write_case(tmp_path / "root/a"), write_case(tmp_path / "elsewhere")
    monkeypatch.setenv("TUMORBOARD_IMPORT_ROOTS", str(tmp_path / "root"))
    (staging := Staging.new()).use_folder(inside)
    assert len(staging.plan().cases) == 1
    with pytest.raises(InputError, match="outside the folders"):
        staging.use_folder(inside / "../../elsewhere")
    (inside / "more").symlink_to(outside)
    with pytest.raises(InputError, match="outside the folders"):
        staging.plan()
