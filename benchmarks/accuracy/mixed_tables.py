"""Answers on tables with ties, categories and missing values, beside what the data itself says."""

import logging
import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import stats
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.table import print_table
from pgmpy_npbn import CopulaBayesianNetwork, CopulaClassifier, CopulaImputer, NonparanormalHillClimb


def learned(data: pd.DataFrame, **options: object) -> CopulaBayesianNetwork:
    """`from_data` without the arcs' strengths, which change no answer."""
    search = NonparanormalHillClimb(ties=options.get("ties", "auto"), n_bootstraps=0, seed=0, show_progress=False)
    return CopulaBayesianNetwork.from_data(data, search, **options)


def diabetes() -> pd.DataFrame:
    return load_diabetes(as_frame=True, scaled=False).frame


def tied_columns() -> pd.DataFrame:
    """Two figures that ties weaken, under each way to fit."""
    visits, votes = sm.datasets.randhie.load_pandas().data, sm.datasets.anes96.load_pandas().data
    votes = votes.drop(columns="logpopul")  # a monotone copy of popul
    figures = {"the data": [visits.groupby("hlthp")["mdvis"].mean().diff().iloc[1], _party_and_vote(votes)]}
    ways = {"mid-ranks": {"ties": "midrank", "n_components": 1}, "one Gaussian": {"n_components": 1}, "default": {}}
    for way, options in ways.items():
        means = learned(visits, **options).predict(pd.DataFrame({"hlthp": [0, 1]}), ["mdvis"])["mdvis"]
        figures[way] = [means[1] - means[0], _party_and_vote(learned(votes, **options).simulate(100_000, seed=0))]
    names = ["randhie: visits added by poor health", "anes96: rank correlation of PID and vote"]
    return pd.DataFrame({"figure": names, **figures})


def _party_and_vote(rows: pd.DataFrame) -> float:
    return float(stats.spearmanr(rows["PID"], rows["vote"]).statistic)


def categories() -> pd.DataFrame:
    """An arc from a category to a number: the spread of its levels' means in a simulation, over that in the data."""
    rng, rows = np.random.default_rng(0), []
    for n_levels in (3, 6, 12, 30):
        codes = rng.integers(n_levels, size=3000)
        effects = stats.zscore(rng.normal(size=n_levels))[codes]
        noise = rng.normal(size=len(codes))
        ratios = []
        for explained in (0.1, 0.5):
            data = pd.DataFrame(
                {"c": pd.Categorical(codes), "y": effects * explained**0.5 + noise * (1 - explained) ** 0.5}
            )
            simulated = CopulaBayesianNetwork([("c", "y")]).fit(data).simulate(50_000, seed=0)
            ours, theirs = (frame.groupby("c")["y"].mean().std() for frame in (simulated, data))
            ratios.append(ours / theirs)
        rows.append((n_levels, *ratios))
    return pd.DataFrame(rows, columns=["levels", "levels explain 10%", "levels explain 50%"])


def classification() -> pd.DataFrame:
    """Five folds."""
    models = {
        "CopulaClassifier": CopulaClassifier(),
        "CopulaClassifier, one Gaussian": CopulaClassifier(n_components=1),
        "logistic regression": make_pipeline(StandardScaler(), LogisticRegression()),
    }
    folds, rows = StratifiedKFold(5, shuffle=True, random_state=0), []
    for table, load in {"breast cancer": load_breast_cancer, "wine": load_wine}.items():
        for name, model in models.items():
            found = cross_validate(model, *load(return_X_y=True), cv=folds, scoring=["neg_log_loss", "accuracy"])
            rows.append((table, name, -found["test_neg_log_loss"].mean(), found["test_accuracy"].mean()))
    return pd.DataFrame(rows, columns=["table", "model", "log-loss", "accuracy"])


def missing_at_random() -> pd.DataFrame:
    """One column is hidden where another is high: in the top 38% of the rows, or with a chance that rises with it."""
    found = pd.DataFrame([(case, *_recovered(*rest)) for case, *rest in _hidden_cases()])
    found.columns = ["case", "true mean", "estimate", "bias, sd", "90% intervals cover, %"]
    found["root mean square error, sd"] = found["bias, sd"] ** 2
    means = found.groupby("case", sort=False).mean()
    return means.assign(**{"root mean square error, sd": means["root mean square error, sd"] ** 0.5}).reset_index()


def _hidden_cases() -> Iterator[tuple[str, pd.DataFrame, str, pd.Series]]:
    rng = np.random.default_rng(0)
    for _ in range(20):
        pair = pd.DataFrame(rng.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 2000), columns=["x", "y"])
        yield "normal pair, top 38%, 20 tables", pair, "y", pair["x"] > pair["x"].quantile(0.62)
    patients = diabetes()
    chance = pd.Series(stats.norm.cdf(1.5 * stats.zscore(patients["s1"]) - 0.5))
    draws = [chance > rng.random(len(chance)) for _ in range(30)]
    for name, table in {"diabetes, s1 and s2": patients[["s1", "s2"]], "diabetes, all columns": patients}.items():
        yield f"{name}, top 38%", table, "s2", patients["s1"] > patients["s1"].quantile(0.62)
        for hidden in draws:
            yield f"{name}, rising chance, 30 draws", table, "s2", hidden


def _recovered(data: pd.DataFrame, name: str, hidden: pd.Series) -> tuple[float, float, float, float]:
    model, truth = learned(data.assign(**{name: data[name].mask(hidden)})), data.loc[hidden, name]
    estimate = model.predict(data[hidden], [name])[name].mean()
    low, high = model.predict_quantiles(data[hidden], [0.05, 0.95], [name]).to_numpy().T
    return truth.mean(), estimate, (estimate - truth.mean()) / data[name].std(), 100 * truth.between(low, high).mean()


def imputation() -> pd.DataFrame:
    """With a fifth of the values hidden at random: the mean absolute error, in each column's standard deviations."""
    tables = {
        "anes96": sm.datasets.anes96.load_pandas().data.drop(columns="logpopul"),
        "fair": sm.datasets.fair.load_pandas().data,
        "diabetes": diabetes(),
    }
    imputers = {"CopulaImputer": CopulaImputer(), "IterativeImputer": IterativeImputer(random_state=0)}
    rows = []
    for table, data in tables.items():
        hidden = np.random.default_rng(0).random(data.shape) < 0.2
        errors = {
            name: ((imputer.fit_transform(data.mask(hidden)) - data).abs() / data.std()).to_numpy()[hidden].mean()
            for name, imputer in imputers.items()
        }
        rows.append({"table": table, **errors})
    return pd.DataFrame(rows)


def drift() -> pd.DataFrame:
    """Five rounds of simulating 20,000 rows from `fair`'s network and refitting it: the largest change of each kind."""
    model = learned(sm.datasets.fair.load_pandas().data, n_components=1)
    first = rows = model.simulate(20_000, seed=0)
    for seed in range(1, 6):
        rows = model.refit(rows).simulate(20_000, seed=seed)
    again = model.simulate(20_000, seed=6)
    changes = {
        name: [
            ((other.mean() - first.mean()) / first.std()).abs().max(),
            (other.std() / first.std() - 1).abs().max(),
            (other.corr("spearman") - first.corr("spearman")).abs().max(axis=None),
        ]
        for name, other in {"after five refits": rows, "a second simulation, no refit": again}.items()
    }
    return pd.DataFrame({"largest change": ["mean, in sd", "sd, as a share", "rank correlation"], **changes})


def main() -> None:
    logging.getLogger("pgmpy").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", category=ConvergenceWarning)
    print_table("Tied columns", tied_columns())
    print_table("Unordered categories", categories())
    print_table("Classification", classification())
    print_table("Missing at random", missing_at_random())
    print_table("Imputation, mean absolute error in sd", imputation())
    print_table("Simulating and refitting", drift())


if __name__ == "__main__":
    main()
