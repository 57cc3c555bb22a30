"""The explorer's routes. Each only reads, and each page is whole, so that any address can be bookmarked."""

from dataclasses import replace
from http import HTTPStatus

from flask import Flask, Response, abort, redirect, request
from flask.typing import ResponseReturnValue

from warehouse.answers.explorer import drawing
from warehouse.answers.explorer.question import Question, answer, carried_over
from warehouse.answers.explorer.shelf import Shelf
from warehouse.answers.pages import render
from warehouse.errors import WarehouseError

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'unsafe-inline'; img-src 'self' data:; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def create_app(shelf: Shelf) -> Flask:
    app = Flask(__name__)
    # Without this, any web site could point a name of its own at 127.0.0.1 and read the pages.
    app.config["TRUSTED_HOSTS"] = ["127.0.0.1", "localhost"]

    @app.get("/")
    def monitors() -> ResponseReturnValue:
        question = Question.from_query(request.args)
        exhibit = shelf.exhibit(question.study, question.season)
        found, stored, model = answer(exhibit, question), shelf.seasons(), exhibit.subject.model
        page = render(
            "explorer/templates/explorer.html",
            exhibit=exhibit,
            subject=exhibit.subject,
            question=replace(question, season=model.season),
            stored=stored,
            edition=hash((model.study, model.season, model.input_hash, str(stored))),  # changes when the controls would
            answer=found,
            drawing=drawing,
        )
        return page, HTTPStatus.BAD_REQUEST if found.problems else HTTPStatus.OK

    @app.get("/pick")
    def pick() -> ResponseReturnValue:
        question = Question.from_query(request.args)
        has_season = question.season in shelf.seasons().get(question.study, [])
        exhibit = shelf.exhibit(question.study, question.season if has_season else None)
        return redirect(carried_over(exhibit, question).address)

    @app.get("/network.svg")
    def network() -> Response:
        question = Question.from_query(request.args)
        picture = shelf.exhibit(question.study, question.season).picture
        return Response(picture or abort(HTTPStatus.NOT_FOUND), mimetype="image/svg+xml")

    @app.errorhandler(WarehouseError)
    def nothing_to_show(error: WarehouseError) -> ResponseReturnValue:
        return render("explorer/templates/error.html", subject=None, message=str(error)), HTTPStatus.NOT_FOUND

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    return app
