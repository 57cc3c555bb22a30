"""What a study is. The fields are the keys of npbn.toml."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from ingest.variables import MIN_GAMES, MIN_MINUTES

Count = Annotated[int, Meta(ge=0, le=100_000)]


class Search(Struct, frozen=True):
    """The options of ``NonparanormalHillClimb``, with the paper's as defaults."""

    scoring_method: Literal["aic-g", "bic-g"] = "aic-g"
    unbiased: bool = False
    n_bootstraps: Count = 500
    threshold: Annotated[float, Meta(gt=0, le=1)] | Literal["auto"] = 0.7
    max_indegree: Annotated[int, Meta(ge=1)] | None = None
    tabu_length: Annotated[int, Meta(ge=0, le=10_000)] = 0
    n_restarts: Count = 0
    seed: Annotated[int, Meta(ge=0)] = 0
    forbidden_arcs: list[tuple[str, str]] = []
    required_arcs: list[tuple[str, str]] = []
    resample: Literal["players", "teams"] = "players"


class Scenario(Struct, frozen=True):
    """``evidence`` is laid over ``baseline``, and that over the study's baseline."""

    evidence: dict[str, float | str]
    baseline: dict[str, float | str] = {}
    description: str = ""


class Study(Struct, frozen=True):
    name: str
    variables: Annotated[list[str], Meta(min_length=2, max_length=100)]
    tiers: list[list[str]]
    target: str
    baseline: dict[str, float | str]
    scenarios: dict[str, Scenario]
    search: Search = Search()
    positions: list[Literal["G", "F", "C"]] = []
    min_games: Count = MIN_GAMES
    min_minutes: Annotated[float, Meta(ge=0, le=48)] = MIN_MINUTES
    seasons: str | None = None

    def windows(self, stored: list[str]) -> list[list[str]]:
        """The seasons of each of the study's models: one model per stored season, or one that pools the window."""
        if self.seasons is None:
            return [[season] for season in stored]
        first, last = self.seasons.split(":")[0], self.seasons.split(":")[-1]
        window = [season for season in stored if first <= season <= (last or season)]
        return [window] if window else []
