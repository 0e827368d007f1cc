"""The routes of the page, behind a token."""

import logging
import secrets
from typing import Annotated, Any, Literal

from flask import Flask, Response, abort, request
from pydantic import Field, StrictBool, StrictInt, StrictStr
from waitress.server import create_server

from lsgc_cli.errors import InputError, cause_of
from lsgc_cli.schema import Count, Section, validate
from lsgc_cli.tables.journal import AUDITED
from lsgc_cli.web.desk import Desk
from lsgc_cli.worksheet.keeper import Answer, Conflict, Query

HOST = "127.0.0.1"
_OWN_NAMES = (HOST, "localhost")
_LARGEST_REQUEST = 2**20
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class _Change(Section):
    row: StrictInt
    was: StrictStr
    label: StrictStr
    skipped: StrictBool = False


class _Answer(Section):
    changes: Annotated[list[_Change], Field(min_length=1)]
    meant: StrictBool = False
    audit: StrictBool = False
    how: Literal["asked", "reviewed", "grouped"] | None = None


class _Undo(Section):
    change: StrictInt


class _Missing(Section):
    restore: StrictBool


class _Review(Section):
    show: Literal["guesses", "given", "doubted"] = "guesses"
    name: str = ""
    search: str = ""
    start: Annotated[int, Field(ge=0)] = 0


class _Draw(Section):
    count: Count


def make_app(desk: Desk, token: str) -> Flask:
    app = Flask(__name__, static_url_path="/static")
    app.config["MAX_CONTENT_LENGTH"] = _LARGEST_REQUEST
    _guard(app, token)
    for kind, status in ((InputError, 400), (Conflict, 409), (Query, 422), (OSError, 500)):
        app.register_error_handler(kind, lambda error, s=status: ({"error": cause_of(error)}, s))

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/picture/<int:row>/<int:number>/<any(small, large):size>")
    def picture(row: int, number: int, size: str) -> Response:
        content, kind = desk.picture(row, number, size)
        return Response(content, mimetype=kind, headers={"Cache-Control": "private, max-age=3600"})

    @app.post("/api/answer")
    def answer() -> dict[str, Any]:
        given = validate(_Answer, request.get_json())
        answers = [Answer(**change.model_dump()) for change in given.changes]
        return desk.answer(answers, AUDITED if given.audit else given.how, given.meant)

    def route(name: str, work: Any, method: str = "GET") -> None:
        app.add_url_rule(f"/api/{name}", name, work, methods=[method])

    route("state", desk.state)
    route("questions", lambda: desk.questions("audit" in request.args))
    route("groups", lambda: desk.groups(request.args.get("count", type=int)))
    route("review", lambda: desk.review(**dict(validate(_Review, request.args.to_dict()))))
    route("result", desk.result)
    route("undo", lambda: desk.undo(validate(_Undo, request.get_json()).change), "POST")
    route(
        "missing",
        lambda: desk.settle_missing(validate(_Missing, request.get_json()).restore),
        "POST",
    )
    route("fill", desk.fill, "POST")
    route("sort", desk.sort, "POST")
    route("draw", lambda: desk.draw(validate(_Draw, request.get_json()).count), "POST")
    return app


def _guard(app: Flask, token: str) -> None:
    """Any port may be named, since `ssh -L` can forward another one."""

    def cookie_name() -> str:
        return f"lsgc-{request.environ['SERVER_PORT']}"  # Browsers share cookies among ports.

    def is_token(text: str) -> bool:
        return secrets.compare_digest(text.encode(errors="replace"), token.encode())

    @app.before_request
    def check() -> None:
        host = request.headers.get("Host", "")
        is_own = host.partition(":")[0] in _OWN_NAMES and host.partition(":")[2].isdecimal()
        is_own &= request.headers.get("Origin", f"http://{host}") == f"http://{host}"
        offered = (request.args.get("token", ""), request.cookies.get(cookie_name(), ""))
        if not (is_own and any(map(is_token, offered))):
            abort(403, "Open the whole address that `lsgc web` printed, with its token.")

    @app.after_request
    def finish(response: Response) -> Response:
        if response.status_code != 403 and is_token(request.args.get("token", "")):
            response.set_cookie(cookie_name(), token, httponly=True, samesite="Lax")
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response


def listen(desk: Desk, port: int) -> tuple[Any, str]:
    """A server that has yet to `run`, and its address. Port 0 takes a free one."""
    token = secrets.token_urlsafe(24)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # A grid's pictures must queue.
    try:
        server: Any = create_server(make_app(desk, token), host=HOST, port=port, threads=8)
    except OSError as error:
        raise InputError(f"port {port} cannot be used ({error.strerror}); give --port") from None
    return server, f"http://{HOST}:{server.effective_port}/?token={token}"
