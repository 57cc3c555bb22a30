"""Saved JSON: a response of NBA.com, or records as pandas and nba_api's ``get_normalized_json`` write them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ingest.files.formats import Sheet, SizeLimit, as_cells, json_sheet
from ingest.responses import decode_response


@dataclass(frozen=True)
class ResponseSheet(Sheet):
    """A response's table, with what it was asked for."""

    parameters: Mapping[str, Any] = field(default_factory=dict)


def read_json(text: str, limit: SizeLimit) -> Sheet:
    """The table in any of those forms."""
    if '"resultSets"' not in text:
        return json_sheet(text, limit)
    response = decode_response(text)
    rows = [response.table.columns, *response.table.to_numpy(dtype=object, na_value=None).tolist()]
    return ResponseSheet(as_cells(rows), has_header=True, parameters=response.parameters)
