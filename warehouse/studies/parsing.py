"""From the [studies] table of npbn.toml to studies, or to an error that names the key."""

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import msgspec
from duckdb import DuckDBPyConnection
from msgspec.structs import replace

import pgmpy_npbn
from ingest.calendar import parse_seasons
from ingest.errors import IngestError
from warehouse.errors import WarehouseError
from warehouse.studies.built_in import BUILT_IN, PROJECTIONS, inherit
from warehouse.studies.evidence import describe_evidence
from warehouse.studies.queries import Column, empty_warehouse, query_columns, stored_columns
from warehouse.studies.study import Label, Scenario, Search, Study

_KEYS = [*(field for field in Study.__struct_fields__ if field != "name"), "extends"]
_CHOICES = {
    "positions": '"G", "F" and "C"',
    "moves": '"arcs" and "nodes"',
    "scoring_method": '"aic-g", "bic-g" and "ebic-g"',
    "threshold": 'a number up to 1 and "auto"',
    "resample": '"players" and "teams"',
    "ties": '"auto" and "midrank"',
    "dependence": '"gaussian", "mixture", "boosted" and "auto"',
    "n_components": 'a whole number and "auto"',
    "better": '"higher" and "lower"',
}

Variables = dict[str, Column]


def parse_studies(
    raw: dict[str, Any],
    connection: DuckDBPyConnection | None = None,
    on_mistake: Callable[[str, Exception], None] | None = None,
) -> list[Study]:
    """The built-in studies and those of ``raw``, with their defaults filled in.

    Queries are checked against the warehouse of ``connection``, or against an empty one. A study that cannot be read
    raises, unless ``on_mistake`` takes its name and the error. It is then left out.
    """
    studies = []
    for name in dict.fromkeys([*BUILT_IN, *raw]):
        try:
            studies.append(_parse_study(name, raw.get(name, {}), connection))
        except Exception as error:
            if on_mistake is None:
                raise
            on_mistake(name, error)
    return studies


def _parse_study(name: str, raw: Any, connection: DuckDBPyConnection | None) -> Study:
    key = f"studies.{name}"
    if not name or name != name.strip() or name == PROJECTIONS:
        raise WarehouseError(
            f'npbn.toml, studies."{name}": A name cannot be empty or "{PROJECTIONS}", or start or end with a space.'
        )
    table = _read_table(key, raw, _KEYS)
    extends = table.pop("extends", name if name in BUILT_IN else "none" if "query" in table else "paper")
    with _at_key(f"{key}.extends"):
        _require_known([msgspec.convert(extends, str)], [*BUILT_IN, "none"], "built-in study")
    parent = BUILT_IN.get(extends, {})
    variables = _read_variables(key, table, parent, connection)
    defaults = inherit(parent, variables)
    # Mid-ranks suit the built-in studies, but neither the yes/no variables that others may add nor a boosted network.
    is_plain = table.get("dependence") in (None, "gaussian", "mixture")
    defaults["ties"] = BUILT_IN[name].get("ties", "auto") if name in BUILT_IN and is_plain else "auto"
    if "seasons" in table:
        defaults["window"] = 1
    search = defaults["search"] | _read_table(f"{key}.search", table.get("search", {}), Search.__struct_fields__)
    table = defaults | table
    with _at_key(f"{key}.scenarios"):
        scenarios = msgspec.convert(table["scenarios"], dict[str, Any])
    table |= {
        "name": name,
        "variables": list(variables),
        "target": _read_target(f"{key}.target", table["target"], variables),
        "tiers": _read_tiers(f"{key}.tiers", table["tiers"], variables),
        "unscaled": _read_names(f"{key}.unscaled", table["unscaled"], variables),
        "baseline": _read_evidence(f"{key}.baseline", table["baseline"], variables),
        "search": _read_search(f"{key}.search", search, variables),
        "scenarios": {
            title: _read_scenario(f"{key}.scenarios.{title}", scenario, variables)
            for title, scenario in scenarios.items()
        },
        "labels": _read_labels(f"{key}.labels", table.get("labels", {}), variables),
        "bounds": _read_bounds(f"{key}.bounds", table.get("bounds", {}), variables),
    }
    with _at_key(key):
        study = msgspec.convert(table, Study)
    _check_seasons(key, study)
    if study.search.required_arcs:
        from warehouse.studies.estimator import make_search  # loads pgmpy

        with _at_key(f"{key}.search.required_arcs"):
            make_search(study).check_options(study.variables)
    return study


def _read_variables(
    key: str, table: dict[str, Any], parent: dict[str, Any], connection: DuckDBPyConnection | None
) -> Variables:
    if "query" in table:
        for field in ("positions", "min_games", "min_minutes"):
            if field in table:
                raise WarehouseError(f"npbn.toml, {key}.{field}: A study with a query chooses its rows with WHERE.")
        with _at_key(f"{key}.folder"):
            folder = msgspec.convert(table.get("folder"), str | None)
        with _at_key(f"{key}.query"):
            columns = query_columns(connection or empty_warehouse(), msgspec.convert(table["query"], str), folder)
        default = list(columns)
    else:
        columns, default = stored_columns(), parent.get("variables", [])
    with _at_key(f"{key}.query" if "query" in table and "variables" not in table else f"{key}.variables"):
        names = [name.upper() for name in msgspec.convert(table.get("variables", default), list[str])]
        _require_known(names, columns, "column")
        _require_once(names)
        if len(names) < 2:
            raise ValueError(f"A study needs at least 2 variables, and this one has {len(names)}.")
        for name in names:
            if columns[name].kind is None:
                raise ValueError(f"{name} is of type {columns[name].type.upper()}. A variable is a number or text.")
    return {name: columns[name] for name in names}


def _check_seasons(key: str, study: Study) -> None:
    if study.seasons is None:
        return
    with _at_key(f"{key}.seasons"):
        if not re.fullmatch(r"\d{4}-\d\d(:(\d{4}-\d\d)?)?", study.seasons):
            raise ValueError('Write one window, such as "2015-16:2023-24", or "2015-16:" to leave it open.')
        parse_seasons(study.seasons.removesuffix(":"))
        if study.window > 1:
            raise ValueError("Give either `seasons`, for one model, or `window`, for a model per season.")


def _read_variable(key: str, raw: Any, variables: Variables) -> str:
    with _at_key(key):
        name = msgspec.convert(raw, str).upper()
        if name not in variables and name in stored_columns():
            raise ValueError(f"{name} is not among this study's variables, which are {', '.join(variables)}.")
        _require_known([name], variables, "variable")
    return name


def _read_target(key: str, raw: Any, variables: Variables) -> str:
    name = _read_variable(key, raw, variables)
    if variables[name].kind == "text":
        raise WarehouseError(
            f"npbn.toml, {key}: {name} is text, and the target must be a number. "
            f"To explain a label, select a yes/no column in a query: {name.lower()} = '...' AS chosen."
        )
    return name


def _read_names(key: str, raw: Any, variables: Variables) -> list[str]:
    with _at_key(key):
        written = msgspec.convert(raw, list[str])
    return [_read_variable(key, name, variables) for name in written]


def _read_tiers(key: str, raw: Any, variables: Variables) -> list[list[str]]:
    with _at_key(key):
        written = msgspec.convert(raw, list[list[str]])
    tiers = [_read_names(key, tier, variables) for tier in written if tier]
    with _at_key(key):
        _require_once(name for tier in tiers for name in tier)
    return tiers


def _read_search(key: str, table: dict[str, Any], variables: Variables) -> Search:
    with _at_key(key):
        search = msgspec.convert(table, Search)

    def read_arcs(field: str) -> list[tuple[str, ...]]:
        return [tuple(_read_names(f"{key}.{field}", arc, variables)) for arc in getattr(search, field)]

    return replace(search, forbidden_arcs=read_arcs("forbidden_arcs"), required_arcs=read_arcs("required_arcs"))


def _read_scenario(key: str, raw: Any, variables: Variables) -> Scenario:
    table = _read_table(key, raw, Scenario.__struct_fields__)
    for field in table.keys() & {"evidence", "baseline"}:
        table[field] = _read_evidence(f"{key}.{field}", table[field], variables)
    with _at_key(key):
        scenario = msgspec.convert(table, Scenario)
    return replace(scenario, description=scenario.description or describe_evidence(scenario.evidence))


def _read_evidence(key: str, raw: Any, variables: Variables) -> dict[str, Any]:
    evidence = _by_variable(key, raw, variables)
    for name, written in evidence.items():
        with _at_key(f"{key}.{name}"):
            if variables[name].kind == "text":
                msgspec.convert(written, str)
            else:
                pgmpy_npbn.check_evidence(written)
    return evidence


def _read_labels(key: str, raw: Any, variables: Variables) -> dict[str, Label]:
    labels = {}
    for name, written in _by_variable(key, raw, variables).items():
        table = _read_table(f"{key}.{name}", written, Label.__struct_fields__)
        with _at_key(f"{key}.{name}"):
            labels[name] = msgspec.convert(table, Label)
    return labels


def _read_bounds(key: str, raw: Any, variables: Variables) -> dict[str, list[float | None]]:
    bounds = {}
    for name, written in _by_variable(key, raw, variables).items():
        with _at_key(f"{key}.{name}"):
            low, high = msgspec.convert(written, tuple[float, float])
            if not low < high or variables[name].kind == "text":
                raise ValueError("Bounds are the least and the greatest value of a number, as in [0, 100] or [0, inf].")
        bounds[name] = [end if math.isfinite(end) else None for end in (low, high)]  # JSON has no infinity
    return bounds


def _by_variable(key: str, raw: Any, variables: Variables) -> dict[str, Any]:
    with _at_key(key):
        written = msgspec.convert(raw, dict[str, Any])
        _require_once(name.upper() for name in written)
    return {_read_variable(f"{key}.{name}", name, variables): value for name, value in written.items()}


def _read_table(key: str, raw: Any, fields: Collection[str]) -> dict[str, Any]:
    with _at_key(key):
        table = dict(msgspec.convert(raw, dict[str, Any]))
    for field in table:
        with _at_key(f"{key}.{field}"):
            _require_known([field], fields, "key")
    return table


def _require_known(names: list[str], known: Collection[str], what: str) -> None:
    if not set(names) <= set(known):  # the library's check loads pandas, which a correct file should not wait for
        pgmpy_npbn.require_known(names, known, what)


def _require_once(names: Iterable[str]) -> None:
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise ValueError(f"{repeated[0]} appears more than once.")


@contextmanager
def _at_key(key: str) -> Iterator[None]:
    """Turn an error raised inside into one that names this key of npbn.toml."""
    try:
        yield
    except (msgspec.ValidationError, ValueError, IngestError, WarehouseError) as error:
        # msgspec ends its message with the path inside the value, such as " - at `$.min_games`".
        cause, _, path = str(error).partition(" - at `$")
        if cause.startswith("Invalid enum value"):  # msgspec does not say which values are valid
            cause = f"{cause.replace('enum ', '')}. Choose from {_CHOICES[path.strip('.`').split('[')[0]]}."
        raise WarehouseError(f"npbn.toml, {key}{path.removesuffix('`')}: {cause}") from None
