"""One try at one request: nba_api's HTTP layer, with the deadline, size limit and status check that it lacks.

No message here quotes an exception, a header or a body, since any of them can hold a proxy's password or a token.
"""

import io
import ssl
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from contextlib import suppress
from http.client import responses as status_phrases
from typing import Any

import requests
import urllib3
from nba_api.library.proxy import ProxyRequiredError
from nba_api.stats.library.http import NBAStatsHTTP

from ingest.errors import IngestError

MAX_RESPONSE_BYTES = 20_000_000  # After decompression. The largest real answer, the player index, has about 1 MB.


class NoAnswer(IngestError):
    """The connection failed, was reset or timed out."""


class CutOff(IngestError):
    """The answer began, and the connection broke before its end."""


class ErrorStatus(IngestError):
    """The server answered with another status than 200."""

    def __init__(self, status: int, retry_after: float) -> None:
        super().__init__(f"HTTP {status} {status_phrases.get(status, '')}".strip())
        self.status = status
        self.retry_after = retry_after


class SingleTry(NBAStatsHTTP):
    """One request through nba_api, with its own address and session, so other users of nba_api see no change."""

    def __init__(self, base_url: str, timeout: float, proxy: str | None, headers: Mapping[str, str]) -> None:
        self.base_url = requests.utils.requote_uri(base_url.rstrip("/")) + "/{endpoint}"
        self.headers = requests.structures.CaseInsensitiveDict(NBAStatsHTTP.headers)
        self.headers.pop("Host", None)  # It must follow the address.
        self.headers.update(headers)
        self._timeout = timeout
        self._proxy = proxy
        self._stream: urllib3.HTTPResponse | None = None
        self._http = requests.Session()
        self._http.hooks["response"].append(self._read_body)

    def get_session(self) -> requests.Session:
        return self._http

    def fetch(self, endpoint: str, parameters: Mapping[str, Any]) -> bytes:
        """Return the body, or raise an `IngestError` by the deadline."""
        # Socket time-outs restart with every byte and do not cover name look-ups. Only another thread can keep time.
        outcome: Future[bytes] = Future()
        threading.Thread(target=self._send, args=(endpoint, parameters, outcome), daemon=True).start()
        try:
            error = outcome.exception(self._timeout)
        except TimeoutError as late:
            error = late
            self._hang_up()
        if error is not None:
            raise self._explain(error) from None
        return outcome.result()

    def _send(self, endpoint: str, parameters: Mapping[str, Any], outcome: Future[bytes]) -> None:
        try:
            with self._http:
                response = self.send_api_request(endpoint, parameters, proxy=self._proxy, timeout=self._timeout)
            outcome.set_result(response.get_response().encode())
        except Exception as error:
            outcome.set_exception(error)

    def _read_body(self, response: requests.Response, **_: object) -> None:
        """Check the status, and read the body up to the size limit, before requests would follow a redirect."""
        body = io.BytesIO()
        with response:
            if response.status_code != 200:
                raise ErrorStatus(response.status_code, _retry_after(response))
            self._stream = response.raw
            for chunk in response.raw.stream(decode_content=True):
                body.write(chunk)
                if body.tell() > MAX_RESPONSE_BYTES:
                    raise IngestError(f"the response is too large, over the limit of {MAX_RESPONSE_BYTES // 10**6} MB")
        body.seek(0)
        response.raw, response.encoding = body, "utf-8"

    def _hang_up(self) -> None:
        if self._stream is not None:
            with suppress(OSError, RuntimeError, ValueError):  # The body may have ended this very moment.
                self._stream.shutdown()

    def _explain(self, error: BaseException) -> BaseException:
        causes = list(_chain(error))
        if isinstance(error, IngestError):
            return error
        if isinstance(error, ProxyRequiredError):
            return NoAnswer("NBA_API_REQUIRE_PROXY is set and no proxy is")
        if isinstance(error, requests.exceptions.ProxyError):
            return NoAnswer(f"the proxy failed or refused us ({_system_reason(causes)})")
        if any(isinstance(cause, TimeoutError) for cause in causes):
            return NoAnswer(f"timed out with no complete answer after {self._timeout:g} s")
        if isinstance(error, urllib3.exceptions.DecodeError):
            return IngestError("the response's compression is damaged")
        if isinstance(error, urllib3.exceptions.HTTPError) and self._stream is not None:
            return CutOff(f"the response was cut off ({_system_reason(causes)})")
        if isinstance(error, ValueError):
            return IngestError(
                f"the address, the proxy or a header in the settings is invalid ({type(error).__name__})"
            )
        if isinstance(error, OSError):
            return NoAnswer(_system_reason(causes))
        return error


def _retry_after(response: requests.Response) -> float:
    """The seconds that the server asks us to wait, whether it gives them as a number or as a date."""
    try:
        return urllib3.Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    except (urllib3.exceptions.InvalidHeader, ValueError, OverflowError):
        return 0


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _system_reason(causes: list[BaseException]) -> str:
    """The operating system's own words, such as 'connection refused'. They hold nothing of the request."""
    for cause in reversed(causes):
        if isinstance(cause, ssl.SSLError):
            return f"TLS failed with {cause.reason}"
        if isinstance(cause, OSError) and cause.strerror:
            return cause.strerror.lower()
    return "the connection was closed"
