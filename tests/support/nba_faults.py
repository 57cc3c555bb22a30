"""Ways for `NbaServer` to misbehave. A fault is a function of the request handler and the right answer."""

import gzip
import json
import socket
import struct


def status(code, retry_after=None):
    headers = {} if retry_after is None else {"Retry-After": retry_after}
    return lambda http, payload: http.send(b"<html>Something went wrong</html>", code, headers)


def body(content):
    return lambda http, payload: http.send(content)


error_page = body(b"<html><h1>Access Denied</h1></html>")


def hang(http, payload):
    http.server.nba.closing.wait()


def reset(http, payload):
    http.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    http.rfile.close()
    http.connection.close()


def trickle_headers(http, payload):
    _trickle(http, b"HTTP/1.0 200 OK\r\nX-Padding:")


def trickle_body(http, payload):
    _trickle(http, b"HTTP/1.0 200 OK\r\n\r\n")


def _trickle(http, start):
    http.wfile.write(start)
    while not http.server.nba.closing.wait(0.02):
        http.wfile.write(b" ")


def endless_body(http, payload):
    http.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
    while not http.server.nba.closing.is_set():
        http.wfile.write(b" " * 2**20)


def compression_bomb(http, payload):
    """A gigabyte of spaces in a megabyte."""
    http.send(gzip.compress(b" " * 10**7) * 100, headers={"Content-Encoding": "gzip"})


def dropped_connection(http, payload):
    """The connection ends before the promised length."""
    whole = json.dumps(payload).encode()
    http.send(whole[: len(whole) // 2], headers={"Content-Length": len(whole)})


def cut_off_json(http, payload):
    """A complete HTTP response that holds half of the JSON."""
    whole = json.dumps(payload).encode()
    http.send(whole[: len(whole) // 2])


def short_row(http, payload):
    payload["resultSets"][0]["rowSet"][-1].pop()
    http.send(payload)


def parameters(**echoed):
    """Answer as if something else had been asked, for instance `Season="2001-02"`."""
    return lambda http, payload: http.send(payload | {"parameters": payload["parameters"] | echoed})


def table(change):
    """Serve `change(headers, rows)`, which edits those lists in place."""

    def fault(http, payload):
        change(payload["resultSets"][0]["headers"], payload["resultSets"][0]["rowSet"])
        http.send(payload)

    return fault


def without_column(name):
    def drop(headers, rows):
        if name in headers:
            position = headers.index(name)
            for row in [headers, *rows]:
                del row[position]

    return table(drop)


def value(column, new):
    """The first player has that value, in the tables that have the column."""

    def put(headers, rows):
        if column in headers:
            rows[0][headers.index(column)] = new

    return table(put)


def first_rows(count):
    def shorten(headers, rows):
        del rows[count:]

    return table(shorten)


empty = first_rows(0)
repeated_player = table(lambda headers, rows: rows.append(rows[0]))
