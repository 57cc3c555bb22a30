"""A stand-in for stats.nba.com on loopback: generated seasons, a log of requests, and faults on demand.

    with NbaServer() as nba:
        nba.seasons["2019-20"] = generated_season("2019-20", n_players=60, games=5)  # its first weeks
        nba.seasons["2020-21"] = generated_season("2020-21", n_players=0)  # not started
        nba.fail(faults.status(503), season="2018-19", times=2)
        run(NPBN_BASE_URL=nba.url)

A season that no test has set is generated when it is first asked for.
"""

import json
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from operator import attrgetter
from urllib.parse import parse_qsl, urlsplit

from tests.support.nba_seasons import generated_index, generated_season, response

_TABLES = {
    "Advanced": attrgetter("advanced"),
    "Base": attrgetter("base"),
    "teams Advanced": attrgetter("teams_advanced"),
    "teams Four Factors": attrgetter("teams_four_factors"),
    "playoffs Advanced": attrgetter("playoffs.advanced"),
    "playoffs Base": attrgetter("playoffs.base"),
}


@dataclass(frozen=True)
class Request:
    table: str  # a key of _TABLES, or 'index'
    season: str | None
    query: dict
    headers: dict
    target: str  # a whole URL when the server is used as a proxy
    time: float


@dataclass
class _Rule:
    fault: object
    season: str | None
    table: str | None
    times: float

    def matches(self, request):
        return self.times > 0 and self.season in (None, request.season) and self.table in (None, request.table)


class NbaServer:
    def __init__(self, n_players=150):
        self.n_players = n_players
        self.seasons = {}
        self.index = generated_index()
        self.requests = []
        self.closing = threading.Event()
        self._rules = []
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.nba = self
        self.address = f"127.0.0.1:{self._server.server_port}"
        self.url = f"http://{self.address}/stats"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def season(self, season):
        """The season as it will be served. Change its `advanced` and `base` frames in place."""
        if season not in self.seasons:
            self.seasons[season] = generated_season(season, self.n_players)
        return self.seasons[season]

    def fail(self, fault, *, season=None, table=None, times=float("inf")):
        """Answer matching requests with one of `tests.support.nba_faults`. Earlier rules come first."""
        self._rules.append(_Rule(fault, season, table, times))

    def heal(self):
        self._rules.clear()

    def seasons_requested(self):
        return [request.season for request in self.requests if request.table == "Advanced"]

    def _prepare(self, request):
        """Log the request, and return the right answer with the fault, if any, that is to spoil it."""
        with self._lock:
            self.requests.append(request)
            rule = next((rule for rule in self._rules if rule.matches(request)), None)
            if rule:
                rule.times -= 1
            table = self.index if request.table == "index" else _TABLES[request.table](self.season(request.season))
            return response(table, **request.query), rule and rule.fault


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        if url.path.endswith("playerindex"):
            table, season = "index", None
        else:
            kind = "teams" if url.path.endswith("teamstats") else "playoffs" * (query["SeasonType"] == "Playoffs")
            table, season = f"{kind} {query['MeasureType']}".strip(), query["Season"]
        request = Request(table, season, query, dict(self.headers), self.path, time.monotonic())
        payload, fault = self.server.nba._prepare(request)
        with suppress(ConnectionError):  # The client hangs up on many faults.
            if fault:
                fault(self, payload)
            else:
                self.send(payload)

    def send(self, body, status=200, headers=None):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def replay(reference_data):
    """Serve the real seasons that come with the reference data, and yield the base URL."""
    command = [sys.executable, reference_data.parent / "tools" / "replay_nba.py", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            yield process.stdout.readline().strip().removeprefix("NPBN_BASE_URL=")
        finally:
            process.terminate()
