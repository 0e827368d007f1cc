"""The routes of the page, behind a token."""

import logging
import mimetypes
import secrets
from collections.abc import Callable
from typing import Annotated, Any, Literal

from flask import Flask, Response, abort, request
from pydantic import Field, StrictBool, StrictInt, StrictStr
from waitress.server import create_server

from lsgc_cli.errors import InputError, cause_of
from lsgc_cli.schema import Section, validate
from lsgc_cli.tables.journal import AUDITED
from lsgc_cli.tables.layout import LabelKind
from lsgc_cli.web.cards import Plain
from lsgc_cli.web.desk import Desk
from lsgc_cli.web.result import result_of
from lsgc_cli.web.views import MOST_COLUMNS, PAGE, Views
from lsgc_cli.worksheet.keeper import Answer, Conflict
from lsgc_cli.worksheet.listing import ListName
from lsgc_cli.worksheet.target import NeedsConfirmation

HOST = "127.0.0.1"
_OWN_NAMES = (HOST, "localhost")
_LARGEST_REQUEST = 2**20
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
"""Python would ask Windows' registry, which may say that a script is plain text."""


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
    partly: StrictBool = False


class _Undo(Section):
    change: StrictInt


class _Missing(Section):
    restore: StrictBool


class _Review(Section):
    show: ListName = "guesses"
    name: str = ""
    search: str = ""
    start: Annotated[int, Field(ge=0)] = 0


class _Cards(Section):
    rows: Annotated[list[StrictInt], Field(max_length=PAGE)]
    columns: Annotated[list[StrictStr], Field(max_length=MOST_COLUMNS)]


class _Draw(Section):
    count: StrictInt


class _Kind(Section):
    kind: LabelKind
    classes: list[StrictStr] = Field(default_factory=list)


class _Columns(Section):
    kinds: dict[StrictStr, StrictStr]


class _NewClass(Section):
    name: StrictStr


class _Replacement(Section):
    old: StrictStr
    new: StrictStr
    meant: StrictBool = False


def make_app(desk: Desk, token: str) -> Flask:
    for suffix, kind in _TYPES.items():
        mimetypes.add_type(kind, suffix)
    app = Flask(__name__, static_url_path="/static")
    app.config["MAX_CONTENT_LENGTH"] = _LARGEST_REQUEST
    _guard(app, token)
    for error_kind, status in ((InputError, 400), (Conflict, 409), (OSError, 500)):
        app.register_error_handler(error_kind, lambda e, s=status: ({"error": cause_of(e)}, s))
    app.register_error_handler(
        NeedsConfirmation, lambda query: ({"error": str(query), "near": query.alternative}, 422)
    )

    @app.get("/")
    def page() -> Response:
        desk.is_visited.set()
        return app.send_static_file("index.html")

    @app.get("/picture/<int:row>/<int:number>/<any(small, large):size>")
    def picture(row: int, number: int, size: str) -> Response:
        content, kind = desk.views.cards.picture(row, number, size)
        return Response(content, mimetype=kind, headers={"Cache-Control": "private, max-age=3600"})

    def views() -> Views:
        """A tab from before a restart may mean other rows by the same numbers."""
        if request.headers.get("X-Run", desk.views.run) != desk.views.run:
            raise Conflict("lsgc has started anew meanwhile, so that was not kept")
        return desk.views

    def get(name: str, work: Callable[..., Plain]) -> None:
        app.add_url_rule(f"/api/{name}", name, work)

    def post(name: str, work: Callable[..., Plain], body: type[Section] | None = None) -> None:
        """`work` takes the views, and then the fields of the body."""

        def handle() -> Plain:
            fields = dict(validate(body, request.get_json())) if body else {}
            return work(views(), **fields)

        app.add_url_rule(f"/api/{name}", name, handle, methods=["POST"])

    def choice() -> dict[str, Any]:
        return dict(validate(_Review, request.args.to_dict()))

    get("state", desk.state)
    get("questions", lambda: views().questions("audit" in request.args))
    get("groups", lambda: views().groups(request.args.get("count", type=int)))
    get("review", lambda: views().review(**choice()))
    get("row/<int:row>", lambda row: views().row(row))
    get("classes", lambda: views().classes())
    get("setup", lambda: views().setup())
    get("result", lambda: result_of(views().session))
    post("cards", Views.listed_cards, _Cards)
    post("answer", _answer, _Answer)
    post("undo", Views.undo, _Undo)
    post("missing", Views.settle_missing, _Missing)
    post("kind", Views.declare, _Kind)
    post("columns", lambda _, kinds: desk.take_columns_as(kinds), _Columns)
    post("add-class", Views.add_class, _NewClass)
    post("replace-class", Views.replace_class, _Replacement)
    post("fill", Views.fill)
    post("sort", Views.sort)
    post("draw", Views.draw, _Draw)
    return app


def _answer(
    views: Views, changes: list[_Change], meant: bool, audit: bool, how: str | None, partly: bool
) -> Plain:
    answers = [Answer(**change.model_dump()) for change in changes]
    return views.answer(answers, AUDITED if audit else how, meant, partly)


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
