import base64
import email.utils
import gzip
import itertools
import json
import logging
import socket
import threading
import time
import traceback
import zlib
from types import SimpleNamespace

import brotli
import pytest
from nba_api.stats.library.http import NBAStatsHTTP

from ingest.checks import check_index, check_playoffs, check_season, check_teams
from ingest.client import StatsClient
from ingest.errors import IngestError, Unreachable
from tests.support import nba_faults as faults
from tests.support.nba_server import NbaServer
from warehouse.settings import load_settings

SECRET = "hunter2-s3cret"


def client(url, timeout=60, retries=0, request_gap=0, **options):
    return StatsClient(url, timeout, retries, request_gap, **options)


@pytest.fixture
def pauses(monkeypatch):
    """The seconds of each back-off, which passes at once."""
    seconds = []
    monkeypatch.setattr("tenacity.nap.time", SimpleNamespace(sleep=seconds.append))
    return seconds


@pytest.fixture
def closed_address():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}"


def test_a_season_is_two_requests_with_the_headers_of_nba_api(nba):
    raw = client(nba.url + "/").season("2019-20")
    assert (raw.source, len(check_season(raw).players)) == ("nba.com", 150)
    asked = [[request.query[name] for name in ("Season", "SeasonType", "MeasureType")] for request in nba.requests]
    assert asked == [["2019-20", "Regular Season", "Advanced"], ["2019-20", "Regular Season", "Base"]]
    assert nba.requests[1].query["PerMode"] == "Totals"
    assert nba.requests[1].target.startswith("/stats/leaguedashplayerstats?")
    assert nba.requests[0].headers["User-Agent"] == NBAStatsHTTP.headers["User-Agent"]


def test_teams_and_playoffs_are_two_requests_each(nba):
    stats = client(nba.url)
    assert len(check_teams(stats.teams("2019-20"))) == 30
    assert check_playoffs(stats.playoffs("2019-20")).players["team"].nunique() == 16
    tables = ["teams Advanced", "teams Four Factors", "playoffs Advanced", "playoffs Base"]
    assert [(request.table, request.query["LeagueID"]) for request in nba.requests] == [(name, "00") for name in tables]


def test_the_index_includes_past_players(nba):
    assert check_index(client(nba.url).player_index()).set_index("player_id")["position"][1003] == "C"
    assert nba.requests[0].query["Historical"] == "1"


def test_other_users_of_nba_api_see_no_change(nba):
    before = NBAStatsHTTP.base_url, dict(NBAStatsHTTP.headers), NBAStatsHTTP.get_session()
    client(nba.url, headers={"X-Key": "1"}).player_index()
    assert (NBAStatsHTTP.base_url, NBAStatsHTTP.headers, NBAStatsHTTP.get_session()) == before


def test_requests_keep_their_distance(nba):
    paced = client(nba.url, request_gap=0.1)
    paced.season("2019-20")
    paced.player_index()
    assert [later.time - earlier.time >= 0.1 for earlier, later in itertools.pairwise(nba.requests)] == [True, True]


@pytest.mark.parametrize(("name", "codec"), [("gzip", gzip), ("deflate", zlib), ("br", brotli)])
def test_every_compression_that_we_offer_is_read(nba, name, codec):
    plain = client(nba.url).season("2019-20")
    nba.fail(
        lambda http, answer: http.send(codec.compress(json.dumps(answer).encode()), 200, {"Content-Encoding": name})
    )
    assert client(nba.url).season("2019-20") == plain
    assert name in nba.requests[0].headers["Accept-Encoding"]


@pytest.mark.parametrize(
    "fault",
    [
        *map(faults.status, [500, 503, 429]),
        *map(faults.body, [b"{}", b'{"Message":"An error has occurred."}', b'{"resultSets":[]}', b""]),
        faults.error_page,
        faults.cut_off_json,
        faults.reset,
        faults.dropped_connection,
    ],
)
def test_a_passing_fault_is_retried_with_back_off(nba, pauses, fault):
    nba.fail(fault, times=3)
    assert len(check_index(client(nba.url, retries=3).player_index())) == 700
    assert pauses == [1, 2, 4]


def test_a_time_out_is_retried(nba, pauses):
    nba.fail(faults.hang, times=1)
    assert len(check_index(client(nba.url, timeout=0.5, retries=20).player_index())) == 700
    assert pauses[0] == 1


def test_retry_after_is_honoured_as_seconds_or_as_a_date(nba, pauses):
    for value in (17, email.utils.formatdate(time.time() + 55, usegmt=True), "soon"):
        nba.fail(faults.status(429, retry_after=value), times=1)
    client(nba.url, retries=3).player_index()
    assert pauses == [17, pytest.approx(45, abs=10), 4]


@pytest.mark.parametrize(
    ("fault", "requests", "kind", "cause"),
    [
        (faults.status(503), 3, IngestError, "HTTP 503 Service Unavailable, on the last of 3 tries"),
        (faults.dropped_connection, 3, IngestError, "cut off"),
        (faults.body(b"{}"), 3, IngestError, "not one of NBA.com's tables .*, on the last of 3 tries"),
        (faults.status(404), 1, IngestError, "Advanced table of 2019-20 .* HTTP 404"),
        (faults.status(403), 1, IngestError, "HTTP 403 .*npbn import"),
        (faults.endless_body, 1, IngestError, "limit of 20 MB"),
        (faults.compression_bomb, 1, IngestError, "limit of 20 MB"),
        (lambda http, _: http.send(b"plain", headers={"Content-Encoding": "gzip"}), 1, IngestError, "compression"),
        (lambda http, _: http.send(b"", 302, {"Location": "/stats/playerindex"}), 1, IngestError, "HTTP 302"),
        (faults.status(407), 1, Unreachable, "proxy refused"),
        (faults.status(429), 3, Unreachable, "HTTP 429"),
        (faults.status(429, retry_after=3600), 1, Unreachable, "wait 3600 s"),
        (faults.reset, 3, Unreachable, "connection reset"),
    ],
)
def test_a_lasting_fault_is_named(nba, pauses, fault, requests, kind, cause):
    nba.fail(fault)
    with pytest.raises(IngestError, match=cause) as caught:
        client(nba.url, retries=2).season("2019-20")
    assert (caught.type, len(nba.requests)) == (kind, requests)


@pytest.mark.parametrize("fault", [faults.hang, faults.trickle_headers, faults.trickle_body])
def test_the_deadline_covers_the_whole_response(nba, fault):
    nba.fail(fault)
    with pytest.raises(Unreachable, match=r"timed out .* after 0.3 s"):
        client(nba.url, timeout=0.3).season("2019-20")


def test_a_late_body_is_hung_up_on(nba):
    hung_up = threading.Event()

    def trickle(http, payload):
        try:
            faults.trickle_body(http, payload)
        except ConnectionError:
            hung_up.set()

    nba.fail(trickle)
    with pytest.raises(Unreachable):
        client(nba.url, timeout=1).player_index()
    assert hung_up.wait(60)


def test_a_dead_network_points_to_the_ways_round_it(closed_address):
    with pytest.raises(Unreachable, match=r"cannot be reached: connection refused.*npbn import.*npbn demo"):
        client(f"http://{closed_address}/stats").season("2019-20")


def test_the_defaults_give_up_within_two_minutes(closed_address, pauses):
    defaults = load_settings()
    with pytest.raises(Unreachable):
        client(f"http://{closed_address}/stats", retries=defaults.retries).season("2019-20")
    assert (len(pauses) + 1) * (defaults.timeout + defaults.request_gap) + sum(pauses) < 120


def test_silence_ends_the_run_only_when_it_comes_twice_running(nba):
    stats = client(nba.url)
    for silent in ("2001-02", "2003-04", "2004-05"):
        nba.fail(faults.reset, season=silent)
    outcomes = []
    for season in ("2000-01", "2001-02", "2002-03", "2003-04", "2004-05"):
        try:
            outcomes.append(stats.season(season).season)
        except IngestError as error:
            outcomes.append(type(error))
    assert outcomes == ["2000-01", IngestError, "2002-03", IngestError, Unreachable]


def test_the_proxy_and_extra_headers_are_used(nba):
    with NbaServer() as proxy:
        options = {"proxy": f"http://me:{SECRET}@{proxy.address}", "headers": {"X-Key": "k", "user-agent": "mine"}}
        client(nba.url, **options).player_index()
    [request] = proxy.requests
    headers = {name.lower(): value for name, value in request.headers.items()}
    assert request.target.startswith(nba.url)
    assert not nba.requests
    assert headers["proxy-authorization"] == "Basic " + base64.b64encode(f"me:{SECRET}".encode()).decode()
    assert (headers["x-key"], headers["user-agent"], headers["host"]) == ("k", "mine", nba.address)


def echo(status):
    return lambda http, _: http.send(str(http.headers).encode(), status)


@pytest.mark.parametrize(
    ("settings", "fault", "cause"),
    [
        ({"proxy": f"http://me:{SECRET}@CLOSED"}, None, "proxy failed"),
        ({"proxy": f"http://me:{SECRET}@127.0.0.1:port"}, None, "invalid"),
        ({"proxy": f"gopher://me:{SECRET}@CLOSED"}, None, "invalid"),
        ({"url": f"http://me:{SECRET}@CLOSED/stats"}, None, "refused"),
        ({"url": "http://CLOSED/{braces}/stats"}, None, "refused"),
        ({"headers": {"X-Key": f"{SECRET}\nX-Other: 1"}}, None, "invalid"),
        ({"headers": {"X-Key": f"{SECRET}€"}}, None, "invalid"),
        ({"headers": {"X-Key": SECRET}}, echo(500), "HTTP 500"),
        ({"headers": {"X-Key": SECRET}}, echo(200), "error page"),
    ],
)
def test_secrets_reach_no_message_traceback_or_log(nba, closed_address, caplog, settings, fault, cause):
    caplog.set_level(logging.DEBUG)
    nba.fail(fault)
    settings = {name: s.replace("CLOSED", closed_address) if name != "headers" else s for name, s in settings.items()}
    with pytest.raises(IngestError, match=cause) as caught:
        check_season(client(**{"url": nba.url} | settings).season("2019-20"))
    assert SECRET not in "".join(traceback.format_exception(caught.value)) + caplog.text
