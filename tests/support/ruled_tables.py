"""Generated tables: one with a rule of each kind, and many that have none."""

import numpy as np
import pandas as pd
from scipy import stats

COUNTRIES = {"Lyon": "FR", "Paris": "FR", "Bonn": "DE", "Kiel": "DE", "Ulm": "DE", "Rome": "IT", "Pisa": "IT"}
CODES = {"Lyon": 69, "Paris": 75, "Bonn": 53, "Kiel": 24, "Ulm": 89, "Rome": 1, "Pisa": 56}
POISSON_STEPS = stats.norm.ppf(stats.poisson(2).cdf(np.arange(12)))

# Per derived column, whether each row of a frame obeys its rule. They are written with pandas alone.
RULES = {
    "log_wage": lambda rows: np.isclose(rows.log_wage, np.log(rows.wage), rtol=0, atol=1e-9),
    "country": lambda rows: rows.country == rows.city.map(COUNTRIES),
    "code": lambda rows: rows.code == rows.city.map(CODES),
    "band": lambda rows: rows.band == np.where(rows.age < 35, "young", np.where(rows.age < 50, "middle", "old")),
    "experience": lambda rows: rows.experience == rows.age - rows.school - 6,
    "spending": lambda rows: np.isclose(rows.spending, rows.rent + rows.food, rtol=0, atol=1e-6),
    "pay": lambda rows: np.isclose(rows.pay, rows.wage * rows.hours, rtol=0, atol=0.00501),
    "bmi": lambda rows: np.isclose(rows.bmi, rows.weight / rows.height**2, rtol=0, atol=0.0501),
    "amount": lambda rows: rows.amount.isna() == (rows.loan == "no"),
    "year": lambda rows: rows.year == 2024,
}


def ruled_table(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    z = 0.5 * rng.normal(size=(n_rows, 1)) + 0.75**0.5 * rng.normal(size=(n_rows, 10))
    rows = pd.DataFrame(
        {
            "wage": np.exp(2.5 + 0.5 * z[:, 0]).round(2),
            "hours": (35 + 5 * z[:, 1]).round(1),
            "age": np.rint(25 + 40 * stats.norm.cdf(z[:, 2])).astype(int),
            "school": np.rint(8 + 10 * stats.norm.cdf(z[:, 3])).astype(int),
            "rent": np.exp(6.5 + 0.3 * z[:, 4]).round(2),
            "food": np.exp(6 + 0.4 * z[:, 5]).round(2),
            "weight": (75 + 11 * z[:, 6]).round(1),
            "height": (1.72 + 0.09 * z[:, 7]).round(2),
            "city": rng.choice(list(COUNTRIES), n_rows),
            "loan": np.where(z[:, 8] > 0, "yes", "no"),
            "amount": np.where(z[:, 8] > 0, np.exp(9 + 0.5 * z[:, 9]).round(), np.nan),
        }
    )
    return rows.assign(
        log_wage=np.log(rows.wage),
        country=rows.city.map(COUNTRIES),
        code=rows.city.map(CODES),
        band=pd.cut(rows.age, [0, 34, 49, 99], labels=["young", "middle", "old"]).astype(str),
        experience=rows.age - rows.school - 6,
        spending=(rows.rent + rows.food).round(2),
        pay=(rows.wage * rows.hours).round(2),
        bmi=(rows.weight / rows.height**2).round(1),
        year=2024,
    )


def table_without_rules(seed):
    """From 30 to 3,000 rows of strongly related numbers, counts, ratings, labels and trends, some with gaps."""
    rng = np.random.default_rng(seed)
    n_rows, n_columns = int(30 * 100 ** rng.random()), rng.integers(4, 21)
    scores, columns = [rng.normal(size=n_rows)], {}
    for at in range(n_columns):
        parents = sum(rng.choice([-1, 1]) * scores[k] for k in rng.permutation(len(scores))[: rng.integers(1, 4)])
        strength = rng.uniform(0, 0.95)
        scores.append(z := strength * parents / parents.std() + (1 - strength**2) ** 0.5 * rng.normal(size=n_rows))
        forms = [
            z,
            np.exp(z + 2).round(2),
            np.rint(40 + 10 * z),
            np.digitize(z, POISSON_STEPS),
            np.digitize(z, [-1, -0.3, 0.3, 1]),
            z > rng.uniform(-1, 1),
            np.array(list("cadb"))[np.digitize(z, [-0.7, 0, 0.7])],
            np.maximum(z, 0).round(1),
            *[rng.gamma(2, size=n_rows).cumsum().round(2)] * (n_rows < 50),
        ]
        column = pd.Series(forms[rng.integers(len(forms))])
        has_gaps = column.dtype.kind == "f" and rng.random() < 0.2
        columns[f"x{at}"] = column.mask(z + rng.normal(size=n_rows) > 1) if has_gaps else column
    table = pd.DataFrame(columns)
    return table.loc[:, table.nunique() > 1]
