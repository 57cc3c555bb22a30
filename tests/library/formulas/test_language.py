"""What a formula can say, and what it cannot."""

import json

import numpy as np
import pytest
from scipy import stats

from pgmpy_npbn import CopulaBayesianNetwork

MARGINS = {"x": stats.uniform(1, 4), "a b": stats.norm(), 7: stats.poisson(2), "grade": {"low": 0.6, "high": 0.4}}


def network(**formulas):
    return CopulaBayesianNetwork.from_experts(MARGINS, {("x", "grade"): 0.5}, formulas=formulas)


def test_formulas_compute_what_pandas_does():
    cases = {
        "-x ** 2 + `a b` / 2 - `7` % 2": lambda t: -(t.x**2) + t["a b"] / 2 - t[7] % 2,
        "max(x - 2, 0, `a b`) + round(log(x), 1)": lambda t: (
            np.maximum(t.x - 2, t["a b"]).clip(0) + np.log(t.x).round(1)
        ),
        "2 < x <= 3 or not grade == 'low'": lambda t: t.x.between(2, 3) | (t.grade == "high"),
        "x if grade > 'low' and `7` in [1, 2] else 0": lambda t: t.x * (t.grade == "high") * t[7].isin([1, 2]),
        "{'low': 1, 'high': 10}[grade] * x": lambda t: np.where(t.grade == "low", 1, 10) * t.x,
        "cut(x, [2, 3], ['s', 'm', 'l'])": lambda t: np.where(t.x < 2, "s", np.where(t.x < 3, "m", "l")),
        "interp(x, [0, 10], [0, 5])": lambda t: t.x / 2,
        "x if x > 2 else missing": lambda t: t.x.where(t.x > 2),
        "3": lambda t: np.full(len(t), 3),
    }
    model = network(**{f"f{at}": text for at, text in enumerate(cases)})
    rows = CopulaBayesianNetwork.from_json(model.to_json()).simulate(200, seed=0)
    for at, expected in enumerate(cases.values()):
        assert rows[f"f{at}"].tolist() == pytest.approx(list(expected(rows)), nan_ok=True)
    assert set(model.predecessors("f0")) == {"x", "a b", 7}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("xx + 1", "Did you mean 'x'"),
        ("lg(x)", "Did you mean 'log'"),
        ("x ^ 2", r"\*\*"),
        ("a b + 1", "backticks"),
        ("grade * 2", "holds labels"),
        ("grade == 'hihg'", "Did you mean 'high'"),
        ("{'low': 1}[grade]", "no finite value.*grade = 'high'"),
        ("log(`a b`)", "no finite value in 50"),
        ("cut(x, [3, 2], [1, 2, 3])", "must rise"),
        ("y + 1", "names itself"),
        (len, "is text"),
        ("9 ** 9 ** 9 ** 9", "no finite value"),
        ("1" + "0" * 400, "finite number"),
        ("x.real", "cannot hold"),
        ("(lambda: 1)()", "cannot hold"),
        ("x" + "+x" * 20_000, "nested|limits"),
        ("(" * 5_000 + "x" + ")" * 5_000, "cannot be read|nested"),
        ("x" * 60_000, "limit is 50,000"),
    ],
    ids=lambda given: given[:20] if isinstance(given, str) else "function",
)
def test_a_faulty_formula_is_refused_with_the_cause(text, cause):
    with pytest.raises(ValueError, match=f"(?s)'y'.*({cause})"):
        network(y=text)


def test_a_saved_formula_is_never_run(tmp_path):
    saved = json.loads(network(y="x + 1").to_json())
    saved["nodes"][-1]["formula"]["text"] = f"open({str(tmp_path / 'made')!r}, 'w')"
    with pytest.raises(ValueError, match=r"damaged.*Unknown function 'open'"):
        CopulaBayesianNetwork.from_json(json.dumps(saved))
    assert not list(tmp_path.iterdir())


def test_the_graph_around_formulas_is_checked():
    with pytest.raises(ValueError, match="depend on each other"):
        network(y="z", z="y")
    with pytest.raises(ValueError, match="'x' has a margin"):
        network().override(formulas={"x": "`7`"})
    with pytest.raises(ValueError, match="'y' is a formula, so its children must be formulas"):
        CopulaBayesianNetwork.from_experts(MARGINS, {("y", "x"): 0.5}, formulas={"y": "`7` + 1"})
