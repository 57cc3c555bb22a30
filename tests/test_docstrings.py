"""Every public name explains itself. pytest runs the examples as doctests."""

import doctest
import inspect
import re

import pytest

import pgmpy_npbn
import pgmpy_npbn.pages
import pgmpy_npbn.plots

NAMES = {
    name: getattr(module, name)
    for module in (pgmpy_npbn, pgmpy_npbn.plots, pgmpy_npbn.pages)
    for name in module.__all__
}
METHODS = {
    f"{name}.{key}": method
    for name, public in NAMES.items()
    if inspect.isclass(public)
    for key, method in inspect.getmembers(public, inspect.isroutine)
    if not key.startswith("_") and getattr(method, "__module__", "").startswith("pgmpy_npbn")
}
PUBLIC = NAMES | METHODS


def test_every_public_name_has_an_example_that_is_not_skipped():
    def has_example(public):
        examples = doctest.DocTestParser().get_examples(public.__doc__ or "")
        return examples and not any(example.options.get(doctest.SKIP) for example in examples)

    assert [name for name, public in PUBLIC.items() if not has_example(public)] == []


@pytest.mark.parametrize("name", [name for name, public in PUBLIC.items() if not inspect.isclass(public)])
def test_a_call_that_returns_something_says_what(name):
    returns_nothing = inspect.signature(PUBLIC[name]).return_annotation in (None, "None")
    prose = PUBLIC[name].__doc__.partition("Examples\n")[0]
    assert returns_nothing or re.search(r"\b[Rr]eturns?\b", prose)
