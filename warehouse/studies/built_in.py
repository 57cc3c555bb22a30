"""The studies that every warehouse has, and what another study takes over from them."""

import tomllib
from importlib.resources import files
from typing import Any

from warehouse.studies.queries import Column

BUILT_IN = {
    name: tomllib.loads(files("warehouse.studies").joinpath(f"{name}.toml").read_text(encoding="utf-8"))
    for name in ("paper", "skills")
}
PROJECTIONS = "projections"
"""What the projections go by wherever studies are listed, so no study may have that name."""

_LIBRARY_SEARCH = {"moves": "nodes", "scoring_method": "ebic-g", "threshold": None}


def inherit(parent: dict[str, Any], variables: dict[str, Column]) -> dict[str, Any]:
    """Return a built-in study's settings, cut down to these variables. New variables join its largest tier."""
    tiers = parent.get("tiers", [])
    added = [name for name in variables if name not in parent.get("variables", [])]
    numbers = [name for name, column in variables.items() if column.kind == "number"]
    return {
        "target": parent["target"] if parent.get("target") in variables else (numbers or list(variables))[0],
        "tiers": [
            [name for name in tier if name in variables] + (added if tier is max(tiers, key=len) else [])
            for tier in tiers
        ],
        "direct": parent.get("direct", False),
        "window": parent.get("window", 1),
        "unscaled": [name for name in parent.get("unscaled", []) if name in variables],
        "search": parent.get("search", _LIBRARY_SEARCH),
        "baseline": {name: value for name, value in parent.get("baseline", {}).items() if name in variables},
        "scenarios": {
            title: scenario
            for title, scenario in parent.get("scenarios", {}).items()
            if {*scenario["evidence"], *scenario.get("baseline", {})} <= set(variables)
        },
    }
