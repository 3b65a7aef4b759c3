"""Serves one page to this machine's browser: its files, what it shows, and its commands."""

import contextlib
import logging
import secrets
import threading
from collections.abc import Callable, Iterator
from typing import Any

import flask
from werkzeug.serving import make_server

Json = dict[str, Any]

_HOST = "127.0.0.1"
_WAIT = 20  # seconds, after which a page that has heard nothing asks again
_POLICY = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'"


class Display:
    """What the page is to show. Requests wait here until it changes."""

    def __init__(self) -> None:
        self._changed, self._shown = threading.Condition(), Json(serial=0)
        self.file = "", b""  # the record's name and content

    def show(self, **changes: Any) -> None:
        """Changes some of it, and wakes all that wait."""
        with self._changed:
            self._shown = self._shown | changes | {"serial": self._shown["serial"] + 1}
            self._changed.notify_all()

    def after(self, serial: int) -> Json:
        """Returns all of it, once it is no longer that of a `serial` number."""
        with self._changed:
            self._changed.wait_for(lambda: self._shown["serial"] != serial, _WAIT)
            return self._shown


@contextlib.contextmanager
def serving(display: Display, obey: Callable[[Json], None], port: int) -> Iterator[str]:
    """Listens on the loopback address in other threads, and yields the page's address.

    The address holds a secret, so the machine's other users cannot open the page either.
    """
    secret = secrets.token_urlsafe(12)
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server(_HOST, port, _application(display, obey, f"/{secret}"), threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield f"http://{_HOST}:{server.port}/{secret}/"
    finally:
        server.shutdown()


def _application(display: Display, obey: Callable[[Json], None], root: str) -> flask.Flask:
    app = flask.Flask(__name__, static_url_path=root)
    # Another site may point a name of its own at this address.
    app.config.update(TRUSTED_HOSTS=[_HOST, "localhost"], MAX_CONTENT_LENGTH=4096)

    @app.before_request
    def refuse_other_sites() -> None:
        headers, own = flask.request.headers, flask.request.host_url.rstrip("/")
        is_ours = headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
        # A person may follow the printed address from a notebook, and the page holds no data.
        is_ours |= flask.request.endpoint == "page" and headers.get("Sec-Fetch-Mode") == "navigate"
        if not is_ours or headers.get("Origin", own) != own:
            flask.abort(403)

    @app.after_request
    def restrict(response: flask.Response) -> flask.Response:
        response.headers["Content-Security-Policy"] = _POLICY
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Cache-Control"] = "no-store"
        return response

    @app.get(f"{root}/")
    def page() -> flask.Response:
        return app.send_static_file("index.html")

    @app.get(f"{root}/state")
    def state() -> Json:
        return display.after(flask.request.args.get("after", 0, int))

    @app.get(f"{root}/record")
    def record() -> flask.Response:
        name, content = display.file
        response = flask.Response(content, mimetype="application/octet-stream")
        response.headers.set("Content-Disposition", "attachment", filename=name)
        return response

    @app.post(f"{root}/command")
    def command() -> tuple[str, int]:
        if not isinstance(sent := flask.request.get_json(), dict):
            flask.abort(400)
        obey(sent)
        return "", 204

    return app
