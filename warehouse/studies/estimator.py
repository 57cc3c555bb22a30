"""A study's settings in the library's terms."""

from collections.abc import Mapping
from itertools import takewhile
from typing import Any

import pandas as pd
from msgspec.structs import asdict, replace
from pgmpy.causal_discovery import ExpertKnowledge

from pgmpy_npbn import CopulaBayesianNetwork, NonparanormalHillClimb, scenario_intervals
from warehouse.studies.evidence import Evidence, possible_values
from warehouse.studies.study import Search, Study

LEVEL = 0.9


def make_search(study: Study) -> NonparanormalHillClimb:
    """The search that gives the study's arcs and their strengths."""
    return _estimator(study, study.search)


def interval_search(study: Study) -> NonparanormalHillClimb:
    """The search that each resample of an interval repeats: the one whose graph gives the answers."""
    search = study.search
    if search.threshold is not None:
        search = replace(search, moves="arcs", scoring_method="aic-g")
    return _estimator(study, replace(search, required_arcs=search.required_arcs + _direct_arcs(study)))


def answering_network(study: Study, search: NonparanormalHillClimb, data: pd.DataFrame) -> CopulaBayesianNetwork:
    """The network that answers come from, not yet fitted, given the search that was fitted to ``data``.

    A threshold drops real dependence when interchangeable arcs split the vote. Completing the graph puts it back.
    """
    graph = CopulaBayesianNetwork(search.causal_graph_ if study.search.threshold is None else search.complete(data))
    graph.add_edges_from(_direct_arcs(study))
    return graph


def search_groups(study: Study, rows: pd.DataFrame) -> pd.Series | None:
    """Return the groups that the search resamples: teams, a pool's players with all their seasons, or None."""
    if study.search.resample == "teams":
        return team_groups(rows)
    return None if rows["player_id"].is_unique else rows["player_id"]


def team_groups(rows: pd.DataFrame) -> pd.Series:
    """Each row's team. Rows without one form a team of their own."""
    return rows["team"].fillna("")


def fit_options(study: Study, rows: pd.DataFrame, kind_of: CopulaBayesianNetwork | None = None) -> dict[str, Any]:
    """Return the options of ``CopulaBayesianNetwork.fit``: for the study's kind of dependence, or that of a model."""
    numbers = rows[study.variables].select_dtypes("number")
    dependence: str | None = study.dependence
    n_components = study.n_components
    if kind_of is not None:
        dependence, n_components = kind_of.dependence, kind_of.n_components if kind_of.n_components > 1 else None
    return {
        "ties": study.ties,
        "bounds": {name: possible_values(study, column) for name, column in numbers.items()},
        "dependence": dependence or (None if n_components else "gaussian"),
        "n_components": n_components,
        # Trees can tell a team by its figures, and would be rewarded for that if team-mates were held out apart.
        "groups": team_groups(rows) if study.may_boost else None,
        "seed": study.search.seed,
    }


def compare_scenarios(
    study: Study,
    model: CopulaBayesianNetwork,
    rows: pd.DataFrame,
    scenarios: Mapping[str, Evidence],
    baselines: Mapping[str, Evidence],
) -> pd.DataFrame:
    """Return each numeric variable's mean before and after each scenario, with intervals from resampled teams."""
    data = rows[study.variables]
    answers = scenario_intervals(
        model,
        data,
        scenarios,
        baseline=baselines,
        variables=list(data.select_dtypes("number")),
        search=interval_search(study),
        groups=team_groups(rows),
        level=LEVEL,
        seed=study.search.seed,
    )
    # Rounding errors aside, a variable that the evidence cannot reach does not change at all.
    changes = ["change", "change_low", "change_high"]
    answers[changes] = answers[changes].mask(answers[changes].abs() < 1e-10, 0.0)
    return answers


def _direct_arcs(study: Study) -> list[tuple[str, str]]:
    """The arcs that `direct` asks for: into the target, from every variable of an earlier tier."""
    if not study.direct or study.search.max_indegree or not any(study.target in tier for tier in study.tiers):
        return []
    earlier = takewhile(lambda tier: study.target not in tier, study.tiers)
    arcs = [(name, study.target) for tier in earlier for name in tier]
    return [arc for arc in arcs if arc not in study.search.forbidden_arcs]


def _estimator(study: Study, search: Search) -> NonparanormalHillClimb:
    options = asdict(search)
    del options["resample"]
    knowledge = ExpertKnowledge(
        temporal_order=study.tiers,
        forbidden_edges=options.pop("forbidden_arcs"),
        required_edges=options.pop("required_arcs"),
    )
    if search.moves == "nodes" and not study.may_boost:
        options["blocks"] = False  # only a boosted network can use the curves and categories that blocks would find
    return NonparanormalHillClimb(expert_knowledge=knowledge, ties=study.ties, show_progress=False, **options)
