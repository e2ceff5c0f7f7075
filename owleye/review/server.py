"""The web server, which answers only this machine, and only the browser that has its token."""

import logging
import secrets
import socket
from collections.abc import Callable
from typing import Any

import waitress
from flask import Flask, Response, abort, jsonify, request
from werkzeug.exceptions import HTTPException

from owleye.review.session import Session

LOOPBACK = "127.0.0.1"
MAX_REQUEST = 16 << 20  # bytes
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",  # the page carries the rest of its policy
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def listen(port: int) -> socket.socket:
    """Port 0 is any free one."""
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise ValueError(f"port {port} cannot be used: {error.strerror}; give another with --port") from None


def serve(session: Session, listening: socket.socket, announce: Callable[[str], None]) -> None:
    """Until the process is interrupted. `announce` gets the address to open."""
    port, token = listening.getsockname()[1], secrets.token_urlsafe(32)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # requests wait whenever it ranks
    app = create_app(session, token, f"owleye-{port}")
    server = waitress.create_server(app, sockets=[listening], threads=8, max_request_body_size=MAX_REQUEST)
    announce(f"http://{LOOPBACK}:{port}/?token={token}")
    server.run()


def create_app(session: Session, token: str, cookie: str) -> Flask:
    app = Flask(__name__, static_folder=None)
    calls: dict[str, Callable[..., Any]] = {
        each.__name__: each
        for each in (
            session.queue,
            session.node,
            session.group,
            session.search,
            session.marks,
            session.change,
        )
    }

    @app.before_request
    def admit() -> None:
        # Another site's name may be made to point at this machine. Any port will do, as an SSH tunnel needs.
        if request.host.partition(":")[0].lower() not in (LOOPBACK, "localhost"):
            abort(403, f"OwlEye answers only to {LOOPBACK} and localhost.")
        foreign = request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
        linked = request.headers.get("Sec-Fetch-Dest") == "document" and request.method == "GET"
        if request.origin not in (None, request.host_url.rstrip("/")) or (foreign and not linked):
            abort(403, "OwlEye refuses requests from other sites.")
        header = request.headers.get("Authorization", "").removeprefix("token ")
        given = request.args.get("token") or header or request.cookies.get(cookie, "")
        if not secrets.compare_digest(given.encode(), token.encode()):
            abort(403, "Open the address that `owleye review` printed. Its token is new at every start.")

    @app.get("/")
    def page() -> Response:
        response = Response(session.page(), mimetype="text/html")
        response.set_cookie(cookie, token, httponly=True, samesite="Strict")
        return response

    @app.post("/api/<name>")
    def call(name: str) -> Response:
        """The body holds the arguments of a `Session` method. No form on another site can send JSON."""
        try:
            return jsonify((calls.get(name) or abort(404))(**request.get_json()))
        except (ValueError, OSError) as error:
            abort(400, str(error))
        except (TypeError, KeyError) as error:
            abort(400, f"This is not a request that the page makes: {error!r}")

    @app.errorhandler(HTTPException)
    def refuse(error: HTTPException) -> Response:
        return Response(error.description, error.code, mimetype="text/plain")

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    return app
