"""The report: one HTML file, with no script and no outside request."""

from __future__ import annotations

import os
from collections.abc import Hashable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pgmpy_npbn.network.files import write_whole
from pgmpy_npbn.pages.templating import render
from pgmpy_npbn.pages.view import ModelView

if TYPE_CHECKING:
    from pgmpy_npbn.network.model import Network

_SUFFIXES = (".html", ".htm")


def report(
    model: Network,
    path: str | os.PathLike[str],
    data: Any = None,
    target: Hashable | None = None,
    **options: Any,
) -> Path:
    """Write what goes with the target, the network, and how well it fits, to one HTML file.

    Parameters
    ----------
    model : CopulaBayesianNetwork
    path : str or Path
        Ends in ``.html``. A file that is there is replaced.
    data : DataFrame, optional
        The table that the network was fitted to. Without it, the page has the network's estimates alone.
    target : hashable, optional
        By default the network's outcome, a column named like ``target``, or a column that the others explain.
    explain : optional
        Which label of the target to explain. By default the yes of yes/no, the top of a scale, the rarer of two
        labels, or the commonest of more.
    labels : dict, optional
        For any variable a name, a `Label`, or a dict of a Label's fields.
    title : str, optional
        What the table is of.
    nouns : (str, str), optional
        What to call one row and several, such as ``("patient", "patients")``.
    notes : list of str, optional
        Sentences to show under the title.
    row_names : array-like, optional
        For the explorer's list of rows. By default the index.
    groups : array-like, optional
        A label per row, if rows come in groups that resemble each other. The intervals then allow for that.
        A network that was fitted with groups needs them.
    sample_weight : array-like, optional
        The weights that the network was fitted with.

    Returns
    -------
    Path
        The file.

    Examples
    --------
    >>> import tempfile
    >>> from pgmpy_npbn import CopulaBayesianNetwork
    >>> model = CopulaBayesianNetwork.get_random(2, edge_prob=1, node_names=["rain", "flow"], seed=1)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     "What goes with flow" in report(model, f"{folder}/flow.html", target="flow").read_text("utf-8")
    True
    """
    check_report_path(path)
    view = ModelView.of(model, data, target, **options)
    return save_report(render_report(view), path)


def render_report(view: ModelView, template: Path | None = None, **context: object) -> str:
    """Return the report's HTML.

    ``template`` is a Jinja file that extends ``report.html`` and fills its blocks from ``context``.

    Examples
    --------
    >>> from pgmpy_npbn import CopulaBayesianNetwork
    >>> render_report(ModelView.of(CopulaBayesianNetwork.get_random(2, seed=1)))[:15]
    '<!doctype html>'
    """
    return render(template or "report.html", view=view, target=view.outcome.variable, outcome=view.outcome, **context)


def check_report_path(path: str | os.PathLike[str]) -> None:
    """Raise a ValueError if a report should not or cannot be written there, before any work is done. Returns nothing.

    Examples
    --------
    >>> check_report_path("report.html")
    """
    path = Path(path)
    if path.suffix.lower() not in _SUFFIXES:
        raise ValueError(
            f"A report is a web page, so it cannot be saved as {path.name}. Name a file that ends in .html. "
            "For a PDF, print that page from a browser."
        )
    if not path.parent.is_dir():
        raise ValueError(f"There is no folder {path.parent} to write {path.name} in. Create it, or name another.")


def save_report(html: str, path: str | os.PathLike[str]) -> Path:
    """Write a report and return its path. If that fails, an earlier file stays as it was.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_report("<!doctype html>", f"{folder}/report.html").name
    'report.html'
    """
    check_report_path(path)
    write_whole(path, html)
    return Path(path)
