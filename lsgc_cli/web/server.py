"""The page's HTTP server: its routes, the requests that they accept, and the check of the token."""

import logging
import mimetypes
import secrets
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Literal

from flask import Flask, Response, abort, request
from pydantic import Field, StrictBool, StrictInt, StrictStr
from waitress.server import create_server

from lsgc_cli.errors import InputError, cause_of
from lsgc_cli.tables.journal import AUDITED
from lsgc_cli.tables.layout import LabelKind
from lsgc_cli.validation import Section, validate
from lsgc_cli.web.backend import Backend
from lsgc_cli.web.cards import Json
from lsgc_cli.web.result import result_of
from lsgc_cli.web.views import MAX_COLUMNS, ROWS_PER_PAGE, Views
from lsgc_cli.worksheet.answers import Answer, Conflict
from lsgc_cli.worksheet.listing import ListName
from lsgc_cli.worksheet.target import NeedsConfirmation

HOST = "127.0.0.1"
"""The server listens on the loopback address alone, so other machines cannot reach it."""
_LOCAL_HOST_NAMES = (HOST, "localhost")
"""The host names under which requests are accepted."""
_SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
"""Sent with every reply, so that the page loads nothing foreign and no other site can embed it."""
_MIME_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
"""The types of the static files. Windows' registry, which Python asks, may call a script text."""
_STATUS_OF_ERROR = {InputError: 400, Conflict: 409, OSError: 500}
"""The HTTP status for each error whose message is sent to the page."""
_NEEDS_CONFIRMATION = 422
"""The HTTP status for an answer that is kept only if it is sent again with `meant`."""

# These three were set by judgement, and not tuned.
_LARGEST_REQUEST = 2**20
"""The most bytes in the body of a request."""
_TOKEN_BYTES = 24
"""The number of random bytes in the secret token."""
_THREADS = 8
"""The number of requests that are handled at once."""


class _Change(Section):
    """A new label for one row, or an empty one to remove its label or to skip it."""

    row: StrictInt
    was: StrictStr
    """The label that the tab showed. If the row now has another, the change is refused."""
    label: StrictStr
    skipped: StrictBool = False


class _Answer(Section):
    """The body of /api/answer: changes that are made, and can be undone, together."""

    changes: Annotated[list[_Change], Field(min_length=1)]
    meant: StrictBool = False
    """Whether the person has confirmed a label that looked like a slip."""
    audit: StrictBool = False
    """Whether these are answers in an audit. If so, `how` is ignored."""
    how: Literal["asked", "reviewed", "grouped"] | None = None
    """The way in which the answers were given, for the journal."""
    partly: StrictBool = False
    """Whether to keep the other changes if some are refused."""


class _Undo(Section):
    """The body of /api/undo, with the number that the reply to a change gave."""

    change: StrictInt


class _Missing(Section):
    """The body of /api/missing: whether to restore answers that are gone from the output."""

    restore: StrictBool


class _Review(Section):
    """The URL parameters of /api/review, which are the arguments of `Views.review`."""

    show: ListName = "guesses"
    name: str = ""
    search: str = ""
    start: Annotated[int, Field(ge=0)] = 0


class _Cards(Section):
    """The body of /api/cards: the rows of one page of a list, and the columns that it shows."""

    rows: Annotated[list[StrictInt], Field(max_length=ROWS_PER_PAGE)]
    columns: Annotated[list[StrictStr], Field(max_length=MAX_COLUMNS)]


class _Draw(Section):
    """The body of /api/draw: the number of guesses to draw for an audit."""

    count: StrictInt


class _Kind(Section):
    """The body of /api/kind: the kind of label, and any names of classes or tags."""

    kind: LabelKind
    classes: list[StrictStr] = Field(default_factory=list)


class _Columns(Section):
    """The body of /api/columns: the new kind of each column that is to change."""

    kinds: dict[StrictStr, StrictStr]


class _NewClass(Section):
    """The body of /api/add-class."""

    name: StrictStr


class _Replacement(Section):
    """The body of /api/replace-class, with the arguments of `Views.replace_class`."""

    old: StrictStr
    new: StrictStr
    meant: StrictBool = False


def listen(backend: Backend, port: int) -> tuple[Any, str]:
    """Bind a port, and return the server and the page's address with a new secret token.

    The caller starts the server with its `run`. Port 0 stands for any free port.
    """
    token = secrets.token_urlsafe(_TOKEN_BYTES)
    # The pictures of a page of rows always outnumber the threads, and that needs no warning.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    try:
        app = make_app(backend, token)
        server: Any = create_server(app, host=HOST, port=port, threads=_THREADS)
    except OSError as error:
        raise InputError(f"port {port} cannot be used ({error.strerror}); give --port") from None
    return server, f"http://{HOST}:{server.effective_port}/?token={token}"


def make_app(backend: Backend, token: str) -> Flask:
    """Return the application that serves the page, to requests that carry the token."""
    for suffix, mime_type in _MIME_TYPES.items():
        mimetypes.add_type(mime_type, suffix)
    app = Flask(__name__, static_url_path="/static")
    app.config["MAX_CONTENT_LENGTH"] = _LARGEST_REQUEST
    _require_token(app, token)
    for error_class, status in _STATUS_OF_ERROR.items():
        app.register_error_handler(error_class, partial(_error_reply, status))
    app.register_error_handler(NeedsConfirmation, _confirmation_reply)

    @app.get("/")
    def page() -> Response:
        backend.is_visited.set()
        return app.send_static_file("index.html")

    @app.get("/picture/<int:row>/<int:number>/<any(small, large):size>")
    def picture(row: int, number: int, size: str) -> Response:
        content, mime_type = backend.views.cards.picture(row, number, size)
        headers = {"Cache-Control": "private, max-age=3600"}
        return Response(content, mimetype=mime_type, headers=headers)

    _add_api_routes(app, backend)
    return app


def _error_reply(status: int, error: Exception) -> tuple[Json, int]:
    return {"error": cause_of(error)}, status


def _confirmation_reply(warning: NeedsConfirmation) -> tuple[Json, int]:
    """Return the reply that asks for confirmation. `near` is the label that may have been meant."""
    return {"error": str(warning), "near": warning.alternative}, _NEEDS_CONFIRMATION


def _add_api_routes(app: Flask, backend: Backend) -> None:
    """Add the routes under /api/, which take and return JSON."""

    def views() -> Views:
        """Return the backend's views, unless the request names an earlier run in `X-Run`.

        A tab from before a restart may mean other rows by the same numbers.
        """
        if request.headers.get("X-Run", backend.views.run_id) != backend.views.run_id:
            raise Conflict("lsgc has started anew meanwhile, so that was not kept")
        return backend.views

    def get(name: str, handler: Callable[..., Json]) -> None:
        app.add_url_rule(f"/api/{name}", name, handler)

    def post(name: str, handler: Callable[..., Json], body: type[Section] | None = None) -> None:
        """Add a route whose handler takes the views, and the validated body's fields by name."""

        def handle() -> Json:
            fields = dict(validate(body, request.get_json())) if body else {}
            return handler(views(), **fields)

        app.add_url_rule(f"/api/{name}", name, handle, methods=["POST"])

    def review_parameters() -> dict[str, Any]:
        return dict(validate(_Review, request.args.to_dict()))

    get("state", backend.state)
    get("questions", lambda: views().questions("audit" in request.args))
    get("groups", lambda: views().groups(request.args.get("count", type=int)))
    get("review", lambda: views().review(**review_parameters()))
    get("row/<int:row>", lambda row: views().row(row))
    get("classes", lambda: views().classes())
    get("setup", lambda: views().setup())
    get("result", lambda: result_of(views().session))
    post("cards", Views.listed_cards, _Cards)
    post("answer", _answer, _Answer)
    post("undo", Views.undo, _Undo)
    post("missing", Views.settle_missing, _Missing)
    post("kind", Views.declare_kind, _Kind)
    post("columns", lambda _views, kinds: backend.take_columns_as(kinds), _Columns)
    post("add-class", Views.add_class, _NewClass)
    post("replace-class", Views.replace_class, _Replacement)
    post("fill", Views.fill)
    post("sort", Views.sort)
    post("draw", Views.draw, _Draw)


def _answer(
    views: Views, changes: list[_Change], meant: bool, audit: bool, how: str | None, partly: bool
) -> Json:
    """Pass the fields of an `_Answer` on to `Views.answer`."""
    answers = [Answer(**change.model_dump()) for change in changes]
    return views.answer(answers, AUDITED if audit else how, meant, partly)


def _require_token(app: Flask, token: str) -> None:
    """Make the app refuse any request that lacks the token or comes from another site.

    The token first arrives in the address, and the reply stores it in a cookie for later requests.
    Every reply also gets the security headers.
    """

    def cookie_name() -> str:
        return f"lsgc-{request.environ['SERVER_PORT']}"  # Browsers share cookies among ports.

    def is_token(text: str) -> bool:
        return secrets.compare_digest(text.encode(errors="replace"), token.encode())

    @app.before_request
    def check_request() -> None:
        host = request.headers.get("Host", "")
        host_name, _, port = host.partition(":")
        # Any port may be named, since `ssh -L` can forward another one.
        is_local = host_name in _LOCAL_HOST_NAMES and port.isdecimal()
        is_same_origin = request.headers.get("Origin", f"http://{host}") == f"http://{host}"
        offered = (request.args.get("token", ""), request.cookies.get(cookie_name(), ""))
        if not (is_local and is_same_origin and any(map(is_token, offered))):
            abort(403, "Open the whole address that `lsgc web` printed, with its token.")

    @app.after_request
    def add_headers(response: Response) -> Response:
        if response.status_code != 403 and is_token(request.args.get("token", "")):
            response.set_cookie(cookie_name(), token, httponly=True, samesite="Lax")
        response.headers.update(_SECURITY_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response
