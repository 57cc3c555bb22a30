"""The explorer's routes. Each only reads, and each page is whole, so that any address can be bookmarked."""

from http import HTTPStatus

from flask import Flask, Response, request
from flask.typing import ResponseReturnValue

from pgmpy_npbn.pages.explorer.answer import answer
from pgmpy_npbn.pages.explorer.question import Chooser, NothingToShow, Question
from pgmpy_npbn.pages.explorer.rows import explain_row, list_rows
from pgmpy_npbn.pages.templating import render

# A notebook on this computer may show the page in a frame. Other sites may not.
_NOTEBOOKS = "http://127.0.0.1:* http://localhost:* vscode-webview: vscode-file:"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'unsafe-inline'; img-src 'self' data:; "
    f"frame-ancestors {_NOTEBOOKS}",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def create_app(choose: Chooser) -> Flask:
    app = Flask(__name__)
    # Without this, any web site could point a name of its own at 127.0.0.1 and read the pages.
    app.config["TRUSTED_HOSTS"] = ["127.0.0.1", "localhost"]

    @app.get("/")
    def monitors() -> ResponseReturnValue:
        question = Question.read(choose, request.args)
        found = answer(question)
        page = render("explorer.html", **_context(question), answer=found)
        return page, HTTPStatus.BAD_REQUEST if found.problems else HTTPStatus.OK

    @app.get("/network")
    def network() -> ResponseReturnValue:
        return render("network.html", **_context(Question.read(choose, request.args)))

    @app.get("/rows")
    def rows() -> ResponseReturnValue:
        question, fields = Question.read(choose, request.args), request.args
        found = list_rows(question, fields.get("find", ""), "lowest" in fields, fields.get("pages", 1, int))
        return render("rows.html", **_context(question), listing=found)

    @app.get("/why")
    def why() -> ResponseReturnValue:
        question = Question.read(choose, request.args)
        return render("why.html", **_context(question), reasons=explain_row(question))

    @app.errorhandler(NothingToShow)
    def nothing_to_show(error: NothingToShow) -> ResponseReturnValue:
        return render("error.html", view=None, message=str(error)), HTTPStatus.NOT_FOUND

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    return app


def _context(question: Question) -> dict[str, object]:
    outcome = question.outcome
    return {"question": question, "view": question.view, "target": outcome.variable, "outcome": outcome}
