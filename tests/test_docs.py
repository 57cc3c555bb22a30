"""The manual stays true: its examples run, its links lead somewhere, and its reference is complete."""

import inspect
import re
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from pgmpy.base import DAG

import pgmpy_npbn
import pgmpy_npbn.plots
import warehouse
from tests.warehouse.conftest import _one_season, demo, demo_db  # noqa: F401

ROOT = Path(__file__).parents[1]
PAGES = {str(page.relative_to(ROOT)): page for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]}
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PGMPYS_OWN = set(dir(DAG)) - {"get_random"}
PUBLIC = {
    name: getattr(module, name) for module in (pgmpy_npbn, pgmpy_npbn.plots, warehouse) for name in module.__all__
}


def examples(page):
    """Each Python block, moved down to its place on the page so that a traceback shows the right line."""
    text = page.read_text(encoding="utf-8")
    blocks = [block for block in FENCE.finditer(text) if block[1] == "python"]
    return ["\n" * text.count("\n", 0, block.start(2)) + block[2] for block in blocks]


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if examples(page)])
def test_examples_run(name, tmp_path, monkeypatch, request):
    blocks = examples(PAGES[name])
    if any("warehouse" in block for block in blocks):
        monkeypatch.setenv("NPBN_DB", str(shutil.copy(request.getfixturevalue("demo_db"), tmp_path)))
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    request.addfinalizer(lambda: plt.close("all"))
    namespace = {"__name__": "__main__"}
    for block in blocks:
        exec(compile(block, PAGES[name], "exec"), namespace)


@pytest.mark.parametrize("name", PAGES)
def test_relative_links_resolve(name):
    page = PAGES[name]
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and target.suffix == ".md" and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


@pytest.mark.parametrize("name", PUBLIC)
def test_the_reference_covers(name):
    reference = prose(PAGES["docs/api.md"])
    public = PUBLIC[name]
    calls = {name: public}
    if inspect.isclass(public):
        methods = inspect.getmembers(public, inspect.isroutine)
        own = [(key, method) for key, method in methods if key not in PGMPYS_OWN and not key.startswith("_")]
        calls |= {key: method for key, method in own if (method.__module__ or "").startswith("pgmpy_npbn")}
    if public is pgmpy_npbn.Posterior:
        del calls[name]  # only `query` makes one
    for key, call in calls.items():
        parameters = set(inspect.signature(call).parameters) - {"self", "y"}
        listed = [set(re.findall(r"\w+", found)) for found in re.findall(rf"`[\w.]*\b{key}\(([^`]*)\)`", reference)]
        assert any(parameters <= words for words in listed), f"docs/api.md lacks {key}{inspect.signature(call)}"
