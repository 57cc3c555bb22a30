"""Expected failures. Each message names the cause and, where there is one, the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager


class IngestError(Exception):
    """Statistics or a file could not be fetched, read or used."""


class Unreachable(IngestError):
    """The network is dead or NBA.com has shut us out, so asking for other seasons is pointless."""


class SeasonEmpty(IngestError):
    """The answer has headers and no rows, as it does for a season that has not started."""


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Start the message of any `IngestError` raised inside with what it concerns."""
    try:
        yield
    except IngestError as error:
        raise type(error)(f"{subject}: {error}") from None
