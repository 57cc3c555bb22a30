"""From the [studies] table of npbn.toml to studies, or to an error that names the key."""

import re
import tomllib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import Any

import msgspec
from msgspec.structs import replace

from ingest.errors import IngestError
from ingest.seasons import parse_seasons
from ingest.variables import VARIABLES
from warehouse.answers.evidence import describe_evidence, parse_setting
from warehouse.errors import WarehouseError
from warehouse.studies.columns import variable_columns
from warehouse.studies.study import Scenario, Search, Study

_PAPER = tomllib.loads(files("warehouse.studies").joinpath("paper.toml").read_text(encoding="utf-8"))
_BOX_SCORE_TIER = 1
_CHOICES = {
    "positions": '"G", "F" and "C"',
    "scoring_method": '"aic-g" and "bic-g"',
    "threshold": 'a number up to 1 and "auto"',
    "resample": '"players" and "teams"',
}


def parse_studies(raw: dict[str, Any]) -> list[Study]:
    """The ``paper`` study and those of ``raw``, with their defaults filled in."""
    return [_parse_study(name, raw.get(name, {})) for name in dict.fromkeys(["paper", *raw])]


def _parse_study(name: str, raw: Any) -> Study:
    key = f"studies.{name}"
    if not name or name != name.strip():
        raise WarehouseError(f'npbn.toml, studies."{name}": A name cannot be empty, or start or end with a space.')
    table = _read_table(key, raw, [field for field in Study.__struct_fields__ if field != "name"])
    variables = _read_variables(f"{key}.variables", table.get("variables", list(VARIABLES)))
    table = _paper_on(variables) | table
    with _blaming(f"{key}.scenarios"):
        scenarios = msgspec.convert(table["scenarios"], dict[str, Any])
    table |= {
        "name": name,
        "variables": variables,
        "target": _read_variable(f"{key}.target", table["target"], variables),
        "tiers": _read_tiers(f"{key}.tiers", table["tiers"], variables),
        "baseline": _read_evidence(f"{key}.baseline", table["baseline"], variables),
        "search": _read_search(f"{key}.search", table.get("search", {}), variables),
        "scenarios": {
            title: _read_scenario(f"{key}.scenarios.{title}", scenario, variables)
            for title, scenario in scenarios.items()
        },
    }
    with _blaming(key):
        study = msgspec.convert(table, Study)
    if study.seasons is not None:
        with _blaming(f"{key}.seasons"):
            if not re.fullmatch(r"\d{4}-\d\d(:(\d{4}-\d\d)?)?", study.seasons):
                raise ValueError('Write one window, such as "2015-16:2023-24", or "2015-16:" to leave it open.')
            parse_seasons(study.seasons.removesuffix(":"))
    if study.search.required_arcs:
        from pgmpy_npbn.search.constraints import read_constraints
        from warehouse.studies.estimator import make_search

        with _blaming(f"{key}.search.required_arcs"):
            read_constraints(variables, make_search(study).expert_knowledge, None, study.search.max_indegree)
    return study


def _paper_on(variables: list[str]) -> dict[str, Any]:
    """As much of the paper's study as applies to these variables. Those it does not know join the box score's tier."""
    tiers = [[name for name in tier if name in variables] for tier in _PAPER["tiers"]]
    tiers[_BOX_SCORE_TIER] += [name for name in variables if name not in VARIABLES]
    return {
        "target": _PAPER["target"],
        "tiers": tiers,
        "baseline": {name: value for name, value in _PAPER["baseline"].items() if name in variables},
        "scenarios": {
            title: scenario
            for title, scenario in _PAPER["scenarios"].items()
            if {*scenario["evidence"], *scenario.get("baseline", {})} <= set(variables)
        },
    }


def _read_variables(key: str, raw: Any) -> list[str]:
    with _blaming(key):
        variables = [name.upper() for name in msgspec.convert(raw, list[str])]
        _require_known(variables, variable_columns(), "column")
        _require_once(variables)
    return variables


def _read_variable(key: str, raw: Any, variables: list[str]) -> str:
    with _blaming(key):
        name = msgspec.convert(raw, str).upper()
        if name not in variables and name in variable_columns():
            raise ValueError(f"{name} is not among this study's variables, which are {', '.join(variables)}.")
        _require_known([name], variables, "variable")
    return name


def _read_tiers(key: str, raw: Any, variables: list[str]) -> list[list[str]]:
    with _blaming(key):
        written = msgspec.convert(raw, list[list[str]])
    tiers = [[_read_variable(key, name, variables) for name in tier] for tier in written if tier]
    with _blaming(key):
        _require_once(name for tier in tiers for name in tier)
    return tiers


def _read_search(key: str, raw: Any, variables: list[str]) -> Search:
    table = _read_table(key, raw, Search.__struct_fields__)
    with _blaming(key):
        search = msgspec.convert(table, Search)

    def read_arcs(field: str) -> list[tuple[str, ...]]:
        arcs = getattr(search, field)
        return [tuple(_read_variable(f"{key}.{field}", name, variables) for name in arc) for arc in arcs]

    return replace(search, forbidden_arcs=read_arcs("forbidden_arcs"), required_arcs=read_arcs("required_arcs"))


def _read_scenario(key: str, raw: Any, variables: list[str]) -> Scenario:
    table = _read_table(key, raw, Scenario.__struct_fields__)
    for field in table.keys() & {"evidence", "baseline"}:
        table[field] = _read_evidence(f"{key}.{field}", table[field], variables)
    with _blaming(key):
        scenario = msgspec.convert(table, Scenario)
    return replace(scenario, description=scenario.description or describe_evidence(scenario.evidence))


def _read_evidence(key: str, raw: Any, variables: list[str]) -> dict[str, Any]:
    with _blaming(key):
        written = msgspec.convert(raw, dict[str, Any])
        _require_once(name.upper() for name in written)
    for name, setting in written.items():
        with _blaming(f"{key}.{name}"):
            parse_setting(setting)
    return {_read_variable(f"{key}.{name}", name, variables): setting for name, setting in written.items()}


def _read_table(key: str, raw: Any, fields: Collection[str]) -> dict[str, Any]:
    with _blaming(key):
        table = dict(msgspec.convert(raw, dict[str, Any]))
    for field in table:
        with _blaming(f"{key}.{field}"):
            _require_known([field], fields, "key")
    return table


def _require_known(names: list[str], known: Collection[str], what: str) -> None:
    if not set(names) <= set(known):
        from pgmpy_npbn.data import require_known  # loads pandas, which a correct file should not wait for

        require_known(names, known, what)


def _require_once(names: Iterable[str]) -> None:
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise ValueError(f"{repeated[0]} appears more than once.")


@contextmanager
def _blaming(key: str) -> Iterator[None]:
    try:
        yield
    except (msgspec.ValidationError, ValueError, IngestError, WarehouseError) as error:
        # msgspec ends its message with the path inside the value, such as " - at `$.min_games`".
        cause, _, path = str(error).partition(" - at `$")
        if cause.startswith("Invalid enum value"):  # msgspec does not say which values are valid
            cause = f"{cause.replace('enum ', '')}. Choose from {_CHOICES[path.strip('.`').split('[')[0]]}."
        raise WarehouseError(f"npbn.toml, {key}{path.removesuffix('`')}: {cause}") from None
