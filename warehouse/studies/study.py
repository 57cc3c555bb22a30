"""What a study is. The fields are the keys of npbn.toml."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from ingest.variables import COUNTS, MIN_GAMES, MIN_MINUTES, STATISTICS, Statistic

Count = Annotated[int, Meta(ge=0, le=100_000)]
WrittenEvidence = dict[str, float | str]


class Search(Struct, frozen=True):
    """The options of ``NonparanormalHillClimb``, with the paper's as defaults."""

    moves: Literal["arcs", "nodes"] = "arcs"
    scoring_method: Literal["aic-g", "bic-g", "ebic-g"] = "aic-g"
    unbiased: bool = False
    n_bootstraps: Count = 500
    threshold: Annotated[float, Meta(gt=0, le=1)] | Literal["auto"] | None = 0.7
    max_indegree: Annotated[int, Meta(ge=1)] | None = None
    tabu_length: Annotated[int, Meta(ge=0, le=10_000)] = 0
    n_restarts: Count | None = None
    seed: Annotated[int, Meta(ge=0)] = 0
    forbidden_arcs: list[tuple[str, str]] = []
    required_arcs: list[tuple[str, str]] = []
    resample: Literal["players", "teams"] = "players"


class Scenario(Struct, frozen=True):
    """``evidence`` is laid over ``baseline``, and that over the study's baseline."""

    evidence: WrittenEvidence
    baseline: WrittenEvidence = {}
    description: str = ""


class Label(Struct, frozen=True):
    """How the pages speak of a variable. What is left out is as the warehouse has it."""

    name: str = ""
    unit: str = ""
    better: Literal["higher", "lower"] | None = None
    of_team: bool | None = None


class Study(Struct, frozen=True):
    """Stored models carry their study as JSON, so a new field's default must describe the models that lack it."""

    name: str
    variables: Annotated[list[str], Meta(min_length=2, max_length=100)]
    target: str
    tiers: list[list[str]] = []
    baseline: WrittenEvidence = {}
    scenarios: dict[str, Scenario] = {}
    search: Search = Search()
    direct: bool = False
    ties: Literal["auto", "midrank"] = "midrank"
    dependence: Literal["gaussian", "mixture", "boosted", "auto"] | None = None
    n_components: Annotated[int, Meta(ge=1)] | Literal["auto"] | None = None
    query: str | None = None
    folder: str | None = None
    positions: list[Literal["G", "F", "C"]] = []
    min_games: Count = MIN_GAMES
    min_minutes: Annotated[float, Meta(ge=0, le=48)] = MIN_MINUTES
    seasons: str | None = None
    window: Annotated[int, Meta(ge=1, le=100)] = 1
    unscaled: list[str] = []
    labels: dict[str, Label] = {}
    bounds: dict[str, tuple[float | None, float | None]] = {}

    @property
    def rows_are(self) -> str:
        """What to call the rows in a sentence. Those of a query may be teams."""
        return "players" if self.query is None else "rows"

    def statistic(self, variable: str) -> Statistic | None:
        """What the warehouse means by that name. A query may mean something else."""
        table, _, column = variable.rpartition(".")
        return {"BASE_TOTALS": COUNTS, "ADVANCED_STATS": {}}.get(table, STATISTICS).get(column)

    def label(self, variable: str) -> Label:
        return self.label_over(variable, self.statistic(variable))

    def label_over(self, variable: str, known: Statistic | None) -> Label:
        """The study's own label, with the rest from ``known``, or else the bare name."""
        own, known = self.labels.get(variable, Label()), known or Statistic(variable, "")
        of_team = known.of_team if own.of_team is None else own.of_team
        return Label(own.name or known.label, own.unit or known.unit, own.better or known.better, of_team)

    @property
    def may_boost(self) -> bool:
        return self.dependence in ("boosted", "auto")

    def windows(self, stored: list[str]) -> list[list[str]]:
        """The seasons of each of the study's models: one model per stored season, or one that pools `seasons`."""
        if self.seasons is None:
            return [
                [season for season in stored if 0 <= int(last[:4]) - int(season[:4]) < self.window] for last in stored
            ]
        first, last = self.seasons.split(":")[0], self.seasons.split(":")[-1]
        pooled = [season for season in stored if first <= season <= (last or season)]
        return [pooled] if pooled else []
