"""A pickle holds one release's private classes, so any other release refuses it at loading and says what to do."""

from functools import cache
from importlib import metadata
from pickle import UnpicklingError
from typing import Any, NoReturn, TypeVar

Pickled = TypeVar("Pickled")


@cache
def running_release() -> str:
    return metadata.version("pgmpy-npbn")


def new_instance(release: str, cls: type[Pickled]) -> Pickled:
    """The empty object that a pickle fills. Pickles name this function, so it must never move."""
    if release != running_release():
        _refuse(release)
    return cls.__new__(cls)


def refuse_unversioned(module: str, name: str, pickled_names: tuple[str, ...]) -> Any:
    """A module's ``__getattr__``, for the classes that releases up to 0.2.0 kept there."""
    if name in pickled_names:
        _refuse("0.2.0 or earlier")
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


def _refuse(release: str) -> NoReturn:
    raise UnpicklingError(
        f"This model was pickled by pgmpy-npbn {release}, and a pickle opens only in the release that wrote it. "
        'Fit it again, or open it in that release and call save("model.json") on the network: '
        "CopulaBayesianNetwork.load() reads that file in every later release."
    )
