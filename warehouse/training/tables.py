"""Training one model, and everything that the warehouse stores about it."""

from typing import Any

import msgspec
import numpy as np
import pandas as pd

from pgmpy_npbn import CopulaBayesianNetwork, copula_test, format_evidence
from warehouse import clock
from warehouse.studies import Study
from warehouse.studies.estimator import (
    LEVEL,
    answering_network,
    compare_scenarios,
    fit_options,
    make_search,
    search_groups,
)
from warehouse.studies.evidence import Evidence, resolve_evidence
from warehouse.training.held_out import expectations
from warehouse.training.store import Tables
from warehouse.training.training_sets import TrainingSet

CURVE_PERCENTILES = np.array([1, *range(5, 100, 5), 99])


def model_tables(training: TrainingSet) -> Tables:
    study, rows = training.study, training.rows
    data = rows[study.variables]
    numbers, texts = data.select_dtypes("number"), data.select_dtypes("category")
    search = make_search(study).fit(data, groups=search_groups(study, rows))
    options = fit_options(study, rows)
    # The arcs' correlations are those of one Gaussian, whatever kind of model gives the answers.
    one_gaussian: dict[str, Any] = options | {"dependence": "gaussian", "n_components": None}
    learned = CopulaBayesianNetwork(search.causal_graph_).fit(data, **one_gaussian)
    model = answering_network(study, search, data).fit(data, **options)
    verdict, pairs = _copula_test(study, numbers)
    summary = verdict | {
        "study": study.name,
        "season": training.season,
        "first_season": training.seasons[0],
        "source": training.parts[-1].source,
        "target": study.target,
        "variables": study.variables,
        "levels": {name: column.cat.categories.tolist() for name, column in texts.items()},
        "n_players": len(rows),
        "dependence": model.dependence,
        "n_components": model.n_components,
        "threshold": search.threshold_,
        "model": model.to_json(),
        "settings": msgspec.json.encode(study).decode(),
        "input_hash": training.input_hash,
        "trained_at": clock.now().replace(tzinfo=None),
    }
    coded = data.assign(**{name: column.cat.codes.where(column.notna()) for name, column in texts.items()})
    blankets = [(name, member) for name in study.variables for member in sorted(learned.get_markov_blanket(name))]
    return {
        "models": pd.DataFrame([summary]),
        "model_players": rows.drop(columns=study.variables).assign(statistics=list(coded.to_numpy(float))),
        "arcs": _arcs(learned, search.arc_strength_),
        "arc_strengths": search.arc_strength_,
        "markov_blankets": pd.DataFrame(blankets, columns=["variable", "member"]),
        "copula_pairs": pairs,
        **_scenarios(study, model, rows),
        "response_curves": _response_curves(study.target, model, numbers),
        "player_expectations": expectations(model, training),
    }


def _arcs(learned: CopulaBayesianNetwork, strengths: pd.DataFrame) -> pd.DataFrame:
    # The best graph of the whole sample may have an arc that no resample found.
    arcs = learned.arc_correlations().merge(strengths, "left", on=["parent", "child"])
    undecided = [learned.edges[arc]["undecided"] for arc in zip(arcs["parent"], arcs["child"], strict=True)]
    return arcs.fillna({"strength": 0, "direction": 0}).assign(undecided=undecided)


def _copula_test(study: Study, numbers: pd.DataFrame) -> tuple[dict[str, Any], pd.DataFrame]:
    """The verdict's columns of `models`, and the pairs behind it. Labels have no ranks, so they take no part."""
    if numbers.shape[1] < 2:
        return {"der": 1, "dnr": 1, "dnr_low": 1, "dnr_high": 1, "copula_rejected": False}, pd.DataFrame()
    test = copula_test(numbers, level=LEVEL, seed=study.search.seed)
    verdict = {name: getattr(test, name) for name in ("der", "dnr", "dnr_low", "dnr_high")}
    pairs = test.pairs.rename(columns={"first": "variable", "second": "other"})
    return verdict | {"copula_rejected": test.rejected}, pairs.assign(ordinal=range(1, len(pairs) + 1))


def _scenarios(study: Study, model: CopulaBayesianNetwork, rows: pd.DataFrame) -> Tables:
    if not study.scenarios:
        return {}
    baselines, evidence = {}, {}
    for name, scenario in study.scenarios.items():
        try:
            baselines[name] = resolve_evidence(study, study.baseline | scenario.baseline, rows)
            evidence[name] = baselines[name] | resolve_evidence(study, scenario.evidence, rows)
        except ValueError as error:
            raise ValueError(f"npbn.toml, studies.{study.name}.scenarios.{name}: {error}") from None
    settings = {
        "scenario": list(study.scenarios),
        "ordinal": range(1, len(study.scenarios) + 1),
        "description": [scenario.description for scenario in study.scenarios.values()],
        "baseline_evidence": list(map(_exact_numbers, baselines.values())),
        "evidence": list(map(_exact_numbers, evidence.values())),
        "baseline_conditions": list(map(_as_text, baselines.values())),
        "conditions": list(map(_as_text, evidence.values())),
    }
    return {
        "scenario_settings": pd.DataFrame(settings),
        "scenarios": compare_scenarios(study, model, rows, evidence, baselines),
    }


def _exact_numbers(evidence: Evidence) -> dict[str, float]:
    return {name: value for name, value in evidence.items() if isinstance(value, float)}


def _as_text(evidence: Evidence) -> dict[str, str]:
    return {name: format_evidence(value) for name, value in evidence.items()}


def _response_curves(target: str, model: CopulaBayesianNetwork, numbers: pd.DataFrame) -> pd.DataFrame:
    curves = []
    for driver, column in numbers.drop(columns=target).items():
        # Between the levels of a discrete variable there is nothing to ask about.
        is_discrete = model.margins[driver].levels is not None
        values = np.percentile(column.dropna(), CURVE_PERCENTILES, method="nearest" if is_discrete else "linear")
        # Tied percentiles, such as those of age, make one point.
        values, firsts = np.unique(values, return_index=True)
        curves += [(driver, *point) for point in zip(CURVE_PERCENTILES[firsts], values, strict=True)]
    points = pd.DataFrame(curves, columns=["driver", "percentile", "value"])
    if points.empty:
        return points
    # A row per point, with every other driver unknown, answers all the curves in one call.
    return points.assign(mean=model.predict(points.pivot(columns="driver", values="value"), [target])[target])
