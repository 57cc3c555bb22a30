"""A study's settings in the library's terms."""

from collections.abc import Mapping

import pandas as pd
from msgspec.structs import asdict
from pgmpy.causal_discovery import ExpertKnowledge

from pgmpy_npbn import CopulaBayesianNetwork, NonparanormalHillClimb, scenario_intervals
from warehouse.studies.study import Study

LEVEL = 0.9


def make_search(study: Study) -> NonparanormalHillClimb:
    options = asdict(study.search)
    del options["resample"]
    knowledge = ExpertKnowledge(
        temporal_order=study.tiers,
        forbidden_edges=options.pop("forbidden_arcs"),
        required_edges=options.pop("required_arcs"),
    )
    return NonparanormalHillClimb(expert_knowledge=knowledge, show_progress=False, **options)


def search_groups(study: Study, players: pd.DataFrame) -> pd.Series | None:
    """What the search resamples. A player's seasons are alike, so in a pool they are drawn together."""
    if study.search.resample == "teams":
        return players["team"]
    return None if players["player_id"].is_unique else players["player_id"]


def compare_scenarios(
    study: Study,
    model: CopulaBayesianNetwork,
    players: pd.DataFrame,
    scenarios: Mapping[str, Mapping[str, float | None]],
    baselines: dict[str, dict[str, float]],
) -> pd.DataFrame:
    """Before and after, per scenario and variable. Team-mates share their wins, so the intervals resample teams."""
    answers = scenario_intervals(
        model,
        players[study.variables],
        scenarios,
        baseline=baselines,
        search=make_search(study),
        groups=players["team"],
        level=LEVEL,
        seed=study.search.seed,
    )
    # Rounding errors aside, a variable that the evidence cannot reach does not change at all.
    changes = ["change", "change_low", "change_high"]
    answers[changes] = answers[changes].mask(answers[changes].abs() < 1e-10, 0.0)
    return answers
