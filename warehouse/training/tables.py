"""Training one model, and everything that the warehouse stores about it."""

import msgspec
import numpy as np
import pandas as pd

from pgmpy_npbn import CopulaBayesianNetwork, copula_test
from warehouse import clock
from warehouse.evidence import resolve_evidence
from warehouse.studies import Study
from warehouse.studies.estimator import LEVEL, compare_scenarios, make_search, search_groups
from warehouse.training.players import Sample
from warehouse.training.store import Tables

CURVE_PERCENTILES = np.array([1, *range(5, 100, 5), 99])


def model_tables(study: Study, sample: Sample, input_hash: str) -> Tables:
    players = sample.players
    data = players[study.variables]
    search = make_search(study).fit(data, groups=search_groups(study, players))
    model = CopulaBayesianNetwork(search.causal_graph_).fit(data)
    test = copula_test(data, level=LEVEL, seed=study.search.seed)
    summary = {
        "study": study.name,
        "season": sample.season,
        "first_season": sample.seasons[0],
        "source": players["source"].iloc[-1],
        "target": study.target,
        "variables": study.variables,
        "n_players": len(players),
        "threshold": search.threshold_,
        "der": test.der,
        "dnr": test.dnr,
        "dnr_low": test.dnr_low,
        "dnr_high": test.dnr_high,
        "copula_rejected": test.rejected,
        "model": model.to_json(),
        "settings": msgspec.json.encode(study).decode(),
        "input_hash": input_hash,
        "trained_at": clock.now().replace(tzinfo=None),
    }
    blankets = [(name, member) for name in study.variables for member in sorted(model.get_markov_blanket(name))]
    return {
        "models": pd.DataFrame([summary]),
        "model_players": players.assign(statistics=list(data.to_numpy())),
        "arcs": model.arc_correlations().merge(search.arc_strength_, on=["parent", "child"]),
        "arc_strengths": search.arc_strength_,
        "markov_blankets": pd.DataFrame(blankets, columns=["variable", "member"]),
        "copula_pairs": test.pairs.rename(columns={"first": "variable", "second": "other"}).assign(
            ordinal=range(1, len(test.pairs) + 1)
        ),
        **_scenarios(study, model, players),
        "response_curves": _response_curves(study, model, data),
        "player_expectations": _player_expectations(study, model, sample),
    }


def _scenarios(study: Study, model: CopulaBayesianNetwork, players: pd.DataFrame) -> Tables:
    if not study.scenarios:
        return {"scenario_settings": pd.DataFrame(), "scenarios": pd.DataFrame()}
    baselines, evidence = {}, {}
    for name, scenario in study.scenarios.items():
        baselines[name] = resolve_evidence(study.baseline | scenario.baseline, players)
        evidence[name] = baselines[name] | resolve_evidence(scenario.evidence, players)
    settings = {
        "scenario": list(study.scenarios),
        "ordinal": range(1, len(study.scenarios) + 1),
        "description": [scenario.description for scenario in study.scenarios.values()],
        "baseline_evidence": list(baselines.values()),
        "evidence": list(evidence.values()),
    }
    return {
        "scenario_settings": pd.DataFrame(settings),
        "scenarios": compare_scenarios(study, model, players, evidence, baselines),
    }


def _response_curves(study: Study, model: CopulaBayesianNetwork, data: pd.DataFrame) -> pd.DataFrame:
    curves = []
    for driver in study.variables:
        if driver != study.target:
            values = np.nanpercentile(data[driver], CURVE_PERCENTILES)
            curve = model.response_curve(study.target, driver, values=values)
            # Tied percentiles, such as those of age, make one point.
            curves.append(curve.assign(driver=driver, percentile=CURVE_PERCENTILES).drop_duplicates("value"))
    return pd.concat(curves)


def _player_expectations(study: Study, model: CopulaBayesianNetwork, sample: Sample) -> pd.DataFrame:
    """For the players of the model's own season. Fitted with his team, a player would be measured against himself."""
    players, target = sample.players, study.target
    data = players[study.variables]
    current = players[players["player_season"] == sample.season]
    teams = []
    for team, members in current.groupby("team"):
        held_out = (players["team"] == team) | players["player_id"].isin(members["player_id"])
        others = model.copy().fit(data[~held_out])
        rows = members[study.variables]
        known = rows.drop(columns=target)
        low, high = others.predict_quantiles(known, [(1 - LEVEL) / 2, (1 + LEVEL) / 2]).to_numpy().T
        teams.append(
            members[["player_id", "player_name", "team"]].assign(
                actual=rows[target],
                expected=others.predict(known)[target],
                expected_low=low,
                expected_high=high,
                percentile=100 * others.predict_percentiles(rows, target),
            )
        )
    return pd.concat(teams).sort_values("player_id")
