"""Training one model, and everything that the warehouse stores about it."""

import msgspec
import numpy as np
import pandas as pd

from pgmpy_npbn import CopulaBayesianNetwork, copula_test
from warehouse import clock
from warehouse.answers.evidence import resolve_evidence
from warehouse.studies import Study
from warehouse.studies.estimator import LEVEL, compare_scenarios, make_search, search_groups
from warehouse.training.expectations import player_expectations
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
        "player_expectations": player_expectations(study, model, sample),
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
    drivers = [name for name in study.variables if name != study.target]
    values = np.nanpercentile(data[drivers], CURVE_PERCENTILES, axis=0).T
    points = pd.DataFrame(
        {
            "driver": np.repeat(drivers, len(CURVE_PERCENTILES)),
            "percentile": np.tile(CURVE_PERCENTILES, len(drivers)),
            "value": values.ravel(),
        }
    ).drop_duplicates(["driver", "value"])  # tied percentiles, such as those of age, make one point
    # A row per point, with every other driver unknown, answers all the curves in one call.
    return points.assign(mean=model.predict(points.pivot(columns="driver", values="value"))[study.target])
