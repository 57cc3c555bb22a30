"""Set the paper's figures beside those of the warehouse's 2019-20 model, as a Markdown page.

npbn refresh --seasons 2019-20
python examples/replicate_paper.py > docs/replication.md
"""

import sys

import warehouse
from pgmpy_npbn import CopulaBayesianNetwork
from warehouse.answers.models import read_record
from warehouse.errors import WarehouseError
from warehouse.studies.estimator import compare_scenarios, fit_options
from warehouse.studies.evidence import resolve_evidence

SEASON = "2019-20"
FOUR_FACTORS = {"EFG", "FTA_RATE", "OREB", "TO_RATIO"}

PAGE = """\
# The paper, replicated

D'Urso, De Giovanni and Vitale (2023), *A Bayesian network to analyse basketball players' performances: a multivariate
copula-based approach*, Annals of Operations Research 325, 419-440, doi:10.1007/s10479-022-04871-5.

The paper has 377 players, which fits NBA.com's 2019-20 table around New Year 2020. Our figures come from the final
table, so the two differ in data as well as in software. Like the paper's, they come from the averaged graph; the
warehouse's own answers come from [the completed one](studies.md#which-graph-answers), and differ a little.
Statistics: NBA.com. To make this page again:

```sh
npbn refresh --seasons 2019-20
python examples/replicate_paper.py > docs/replication.md
```

## Which findings hold

Brackets hold 90% intervals from resampled teams; the paper gives none. A change holds if its whole interval has the
paper's sign. All of these are associations among players, not effects of changing one.

| The paper finds that | Verdict | On the final table |
|---|---|---|
{findings}

## The figures side by side

Scenario figures are means of WIN, the percentage of games won, among players of 26 minutes a game and,
unless stated, age 27.

| Figure | Paper | Final table |
|---|---|---|
{figures}

The paper calls 121 and 99 changes of 10%. From the final table's means they are {offense:+.1%} and {defense:+.1%}, so
the comparison of offense and defense appears both ways. The paper's text does not give the ratings that it fixes in
scenario 4 (ours are the league's means), its other settings in scenario 5, or the arcs that it forbids (ours are the
tiers of the [`paper` study](studies.md#the-paper-study)).
"""


class Season:
    """The paper's season, answered from the averaged graph as the paper does. The warehouse completes that graph."""

    def __init__(self, connection):
        def rows(table):
            return connection.execute(f"FROM {table} WHERE study = 'paper' AND season = ?", [SEASON]).df()

        self.summary = read_record(connection, SEASON)
        self.players = self.summary.players(connection)
        self.study, data = self.summary.as_study(), self.players[self.summary.variables]
        self.model = CopulaBayesianNetwork(rows("arcs")[["parent", "child"]].to_numpy().tolist())
        self.model.add_nodes_from(data)
        self.model.fit(data, **fit_options(self.study, data))
        self.strengths = rows("arc_strengths").set_index(["child", "parent"])["strength"]
        self.blanket = set(self.model.get_markov_blanket("WIN"))
        settings = rows("scenario_settings").set_index("scenario")
        evidence, baselines = settings["evidence"].to_dict(), settings["baseline_evidence"].to_dict()
        answers = compare_scenarios(self.study, self.model, self.players, evidence, baselines)
        self.scenarios = answers.set_index(["scenario", "variable"])

    def answer(self, scenario, variable="WIN"):
        return self.scenarios.loc[scenario, variable]

    def offense_less_defense(self, offense, defense):
        """How much more the better offense wins than the better defense, with both drawn from the same resamples."""
        before = resolve_evidence(self.study, self.study.baseline | {"DEFRTG": defense}, self.players)
        after = resolve_evidence(self.study, {"OFFRTG": offense}, self.players) | {"DEFRTG": None}
        answers = compare_scenarios(self.study, self.model, self.players, {"gap": after}, {"gap": before})
        return answers.set_index("variable").loc["WIN"]


def change(answer):
    return f"{answer.change:+z.1f} [{answer.change_low:+z.1f}, {answer.change_high:+z.1f}]"


def level(answer):
    return f"{answer['mean']:.1f} [{answer.mean_low:.1f}, {answer.mean_high:.1f}]"


def names(variables):
    return ", ".join(sorted(variables)) or "none"


def network_findings(season):
    summary, blanket = season.summary, season.blanket
    arcs = season.model.arc_correlations().set_index(["child", "parent"])["rank_correlation"]
    offense, defense = (arcs.get(("WIN", name), 0) for name in ("OFFRTG", "DEFRTG"))
    side = "outside" if summary.copula_rejected else "inside"
    yield "A Gaussian copula fits", not summary.copula_rejected, f"DER lies {side} the band"
    yield (
        "Both ratings bear directly on WIN, about equally and with opposite signs",
        offense > 0 > defense and abs(offense + defense) < 0.1,
        f"Their arcs carry {offense:+.2f} and {defense:+.2f}",
    )
    for name in ("PACE", "MIN"):
        strength = season.strengths.get(("WIN", name), 0)
        yield f"{name} bears directly on WIN", name in blanket, f"Strength {strength:.2f}; 0.70 is needed"
    extra = blanket - {"OFFRTG", "DEFRTG", "PACE", "MIN"}
    yield "Nothing else bears directly on WIN", not extra, f"Also in its Markov blanket: {names(extra)}"
    direct = blanket & FOUR_FACTORS
    yield "The Four Factors reach WIN only indirectly", not direct, f"In its Markov blanket: {names(direct)}"
    factors = FOUR_FACTORS.intersection(season.model.get_parents("OFFRTG"))
    yield (
        "Of the Four Factors, all but FTA_RATE are parents of OFFRTG",
        factors == FOUR_FACTORS - {"FTA_RATE"},
        f"Parents: {names(factors)}",
    )
    ties = season.model.rank_correlations().loc["OFFRTG", sorted(FOUR_FACTORS)]
    yield (
        "Of the Four Factors, EFG goes most with OFFRTG",
        ties.abs().idxmax() == "EFG",
        "Rank correlations: " + ", ".join(f"{name} {tie:+z.2f}" for name, tie in ties.items()),
    )


def scenario_findings(season):
    rises = {
        "A better offensive rating goes with more wins": season.answer("better_offense"),
        "A better defensive rating goes with more wins": season.answer("better_defense"),
        "Offense matters more than defense (121 against 99)": season.offense_less_defense(121, 99),
        "Offense matters more than defense (10% each)": season.offense_less_defense("+10%", "-10%"),
        "Better Four Factors go with more wins": season.answer("four_factors"),
        "At equal ratings, a slower pace goes with more wins": season.answer("slow_pace"),
        "Older players win more": season.answer("age_35"),
    }
    for finding, answer in rises.items():
        yield finding, answer.change_low > 0, f"WIN {change(answer)}"
    offense, defense = season.answer("win_75", "OFFRTG"), season.answer("win_75", "DEFRTG")
    yield (
        "Players who win 75% have a higher net rating",
        offense.change_low > 0 > defense.change_high,
        f"OFFRTG {change(offense)}, DEFRTG {change(defense)}",
    )


def figures(season):
    summary, answer = season.summary, season.answer

    def relative(scenario):
        return f"{answer(scenario).change / answer(scenario).baseline:+.0%}"

    def move(scenario, variable):
        return f"{answer(scenario, variable).baseline:.1f} to {answer(scenario, variable)['mean']:.1f}"

    return [
        ("Players", "377", summary.n_players),
        ("DER", "0.001795", f"{summary.der:.6f}"),
        ("90% band of DNR", "0.0014 to 0.0029", f"{summary.dnr_low:.4f} to {summary.dnr_high:.4f}"),
        ("Markov blanket of WIN (Fig. 2)", "DEFRTG, MIN, OFFRTG, PACE", names(season.blanket)),
        ("Baseline (Fig. 3a)", "49.5", level(answer("baseline"))),
        ("1. OFFRTG 121 (Fig. 3b)", "69.2, +40%", f"{level(answer('better_offense'))}, {relative('better_offense')}"),
        ("1. DEFRTG 99 (Fig. 3c)", "61.7, +25%", f"{level(answer('better_defense'))}, {relative('better_defense')}"),
        ("2. Four Factors 10% better (Fig. 4)", "+7%", f"{level(answer('four_factors'))}, {relative('four_factors')}"),
        (
            "3. WIN 75 (Fig. 5)",
            "Net rating rises",
            f"OFFRTG {move('win_75', 'OFFRTG')}, DEFRTG {move('win_75', 'DEFRTG')}",
        ),
        ("4. Ratings fixed (Fig. 6a)", "50.8", f"{answer('slow_pace').baseline:.1f}"),
        ("4. PACE 98 (Fig. 6b)", "52.7", level(answer("slow_pace"))),
        ("4. PACE 105 (Fig. 6c)", "48.6", level(answer("fast_pace"))),
        ("5. AGE 26 (Fig. 7a)", "53.7", level(answer("age_26"))),
        ("5. AGE 35 (Fig. 7b)", "59.4", level(answer("age_35"))),
        ("5. OFFRTG from age 26 to 35", "Rises", change(answer("age_35", "OFFRTG"))),
        ("5. AST_RATIO from age 26 to 35", "Rises", change(answer("age_35", "AST_RATIO"))),
    ]


def table(rows):
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in rows)


def main():
    with warehouse.connect() as connection:
        if read_record(connection, SEASON).source == "simulated":
            raise WarehouseError("This warehouse holds simulated data, which replicates nothing. Run `npbn refresh`.")
        season = Season(connection)
    findings = [*network_findings(season), *scenario_findings(season)]
    page = PAGE.format(
        findings=table((claim, "Holds" if holds else "**Does not hold**", why) for claim, holds, why in findings),
        figures=table(figures(season)),
        offense=121 / season.players["OFFRTG"].mean() - 1,
        defense=99 / season.players["DEFRTG"].mean() - 1,
    )
    print(page, end="")


if __name__ == "__main__":
    try:
        main()
    except WarehouseError as error:
        sys.exit(str(error))
