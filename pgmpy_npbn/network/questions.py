"""The questions that a network answers: public methods, which the modules beside this one carry out."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pgmpy_npbn.margins import read_probabilities
from pgmpy_npbn.network import counterfactuals, explanation, prediction, sensitivity, simulation, undecided
from pgmpy_npbn.network.evidence import Evidence, Values, read_evidence, read_values
from pgmpy_npbn.network.graph import FittedGraph
from pgmpy_npbn.network.posterior import Posterior
from pgmpy_npbn.network.prediction import Prediction
from pgmpy_npbn.tables import as_frame, require_known

Variables = Iterable[Hashable] | Hashable | None


class QueryableNetwork(FittedGraph):
    """Questions and answers are in the data's own units and labels."""

    def query(
        self, variables: Variables = None, evidence: Evidence | None = None, do: Values | None = None
    ) -> Posterior:
        """Return the distribution of ``variables`` under evidence and interventions, as a `Posterior`.

        Parameters
        ----------
        variables : list, optional
            By default, all of them.
        evidence : dict, optional
            Per variable: a value or label, a closed interval ``(low, high)`` with None for an open end, a set of
            levels, or text such as ``">110"``.
        do : dict, optional
            Values that are set from outside, so that only what follows from them moves. If the answer depends on an
            arc whose direction the search could not tell, that is a `ValueError`: see `effect_range`.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> example_network().query(["flow"], evidence={"damage": ">100"}).summary().round()
               mean    sd    q05    q50    q95
        flow  258.0  88.0  145.0  243.0  422.0
        """
        joint = self.joint
        names = self._names(variables) or joint.names
        seen, forced = read_evidence(joint, evidence), read_values(joint, do)
        if forced:
            undecided.require_decided(self, forced, [*names, *seen])
        return Posterior(joint, names, seen, forced)

    def effect_range(self, target: Hashable, do: Values) -> tuple[float, float]:
        """Return the least and the greatest mean of ``target`` under ``do``, over the directions that are undecided.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> model = example_network()
        >>> model.edges["rain", "flow"]["undecided"] = True
        >>> [round(mean) for mean in model.effect_range("flow", {"rain": 40})]
        [113, 171]
        """
        joint = self.joint
        joint.node(target).require_order("mean")
        forced = read_values(joint, do)
        rivals = undecided.equivalent_joints(self, joint, undecided.deciding_arcs(self, forced, [target]))
        means = [Posterior(rival, [target], {}, forced).summary()["mean"].item() for rival in rivals]
        return min(means), max(means)

    def simulate(
        self,
        n_samples: int = 1000,
        do: Values | None = None,
        evidence: Evidence | None = None,
        virtual_intervention: Sequence[Any] | None = None,
        include_latents: bool = False,
        seed: int | None = None,
        missing_prob: Mapping[Any, float] | None = None,
    ) -> pd.DataFrame:
        """Return random rows, with the dtypes that were fitted and only possible values.

        Parameters
        ----------
        n_samples : int
        do, evidence : dict, optional
            As in `query`.
        virtual_intervention : list of LinearGaussianCPD, optional
            Each cuts the arcs into its variable and draws it from that normal distribution, in the data's units.
            It cannot have parents, or evidence downstream.
        include_latents : bool
        seed : int, optional
        missing_prob : dict of variable to float, optional
            The probability with which each value of a variable is replaced by NaN.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> example_network().simulate(100, do={"flow": 200}, seed=0).shape
        (100, 4)
        """
        joint, rng = self.joint, np.random.default_rng(seed)
        seen, forced, cpds = read_evidence(joint, evidence), read_values(joint, do), virtual_intervention or ()
        undecided.require_decided(self, [*forced, *(cpd.variable for cpd in cpds)], joint.names)
        rows = simulation.simulate_rows(joint, n_samples, seen, forced, cpds, rng)
        if self.latents and not include_latents:
            rows = rows.drop(columns=list(self.latents))
        if missing_prob is not None:
            simulation.blank_at_random(rows, missing_prob, rng)
        return rows

    def predict(self, data: Any, variables: Variables = None, do: Values | None = None) -> pd.DataFrame:
        """Return, for each row, the means of some variables; for a category, its most probable level.

        Parameters
        ----------
        data : DataFrame or 2-D array
            Each row is evidence of its own, and may have missing values. Columns that are not variables are ignored.
        variables : list, optional
            By default, those that ``data`` lacks. If ``data`` has them, their values are not used.
        do : dict, optional
            As in `query`, for every row. It takes the place of the column of that name.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> model = example_network()
        >>> rows = model.simulate(3, seed=0)
        >>> model.predict(rows[["rain"]]).columns.tolist()
        ['flow', 'damage', 'flooded']
        >>> model.predict(rows, ["damage"]).shape
        (3, 1)
        """
        return self._prediction(data, variables, do).means()

    def predict_quantiles(
        self, data: Any, quantiles: ArrayLike = (0.05, 0.5, 0.95), variables: Variables = None, do: Values | None = None
    ) -> pd.DataFrame:
        """As `predict`, but return a column per (variable, quantile). Unordered categories are left out.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> model = example_network()
        >>> rows = model.simulate(3, seed=0)
        >>> model.predict_quantiles(rows, [0.05, 0.95], ["damage"]).columns.tolist()
        [('damage', 0.05), ('damage', 0.95)]
        """
        probabilities, asked = read_probabilities(quantiles).ravel(), self._prediction(data, variables, do)
        problem = "has an order, so there are no quantiles. Use predict_probability"
        return asked.keeping(lambda node: not node.is_nominal, problem).quantiles(probabilities)

    def predict_probability(self, data: Any, variables: Variables = None, do: Values | None = None) -> pd.DataFrame:
        """As `predict`, but return a column ``<variable>_<level>`` with each level's probability.

        Variables that are not discrete are left out.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> model = example_network()
        >>> rows = model.simulate(3, seed=0)
        >>> model.predict_probability(rows[["rain"]]).columns.tolist()
        ['flooded_0', 'flooded_1']
        """
        problem = "is discrete. Use predict_quantiles(data), or query() for the probability of a range"
        asked = self._prediction(data, variables, do)
        return asked.keeping(lambda node: node.margin.levels is not None, problem).probabilities()

    def predict_percentiles(self, data: Any, variable: Hashable) -> pd.Series:
        """Return where each row's value of ``variable`` lies, from 0 to 1, given the rest of the row.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> model = example_network()
        >>> rows = model.simulate(3, seed=0)
        >>> bool(model.predict_percentiles(rows, "damage").between(0, 1).all())
        True
        """
        return prediction.percentiles(self.joint, data, variable)

    def impute(self, data: Any, draw: bool = False, seed: int | np.random.Generator | None = None) -> pd.DataFrame:
        """Return a copy of ``data`` with each missing value filled in from the rest of its row. Dtypes stay.

        A value is filled with its mean, a discrete number with its median, and a category with its most probable
        level. With ``draw=True`` it is drawn at random instead, and `imputations` does that several times.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> rows = example_network().simulate(50, missing_prob={"flow": 0.5}, seed=0)
        >>> int(example_network().impute(rows, draw=True, seed=0).isna().sum().sum())
        0
        """
        return prediction.impute(self.joint, data, np.random.default_rng(seed) if draw else None)

    def counterfactual(
        self, data: Any, do: Mapping[Any, Any], *, hold_undecided: bool = False, seed: int | None = 0
    ) -> pd.DataFrame:
        """Return a copy of ``data`` with each row as it would have been under ``do``.

        What follows from the variables that are set moves, and keeps its own noise: a value that was at the 80th
        percentile of what its causes led one to expect is there again. Missing values stay missing.

        Parameters
        ----------
        data : DataFrame or 2-D array
        do : dict
            Per variable, one value for all the rows, or a list or series with one for each. A row whose value is
            missing there keeps its own.
        hold_undecided : bool
            If True, whatever could follow only along an undecided arc stays as it is. By default that is a
            `ValueError`, as in `query`.
        seed : int or None
            A label, a tie or a missing value does not show the row's noise exactly, so that is drawn.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> import pandas as pd
        >>> day = pd.DataFrame({"rain": [40.0], "flow": [200.0], "damage": [60.0]})
        >>> example_network().counterfactual(day, {"rain": day["rain"] / 2}).round()
           rain   flow  damage
        0  20.0  135.0    34.0
        """
        if not isinstance(do, Mapping):
            raise TypeError(f"do maps variables to values, such as {{'x': 1.5}}; got {do!r}.")
        joint, frame = self.joint, as_frame(data)
        require_known(do, joint.nodes)
        if not hold_undecided:
            undecided.require_decided(self, do, frame.columns)
        held = undecided.followers(self, do)[1] if hold_undecided else []
        return counterfactuals.counterfactual(joint, frame, do, held, np.random.default_rng(seed))

    def explain(self, data: Any, target: Hashable, level: Any = None) -> pd.DataFrame:
        """Return, per row, each other variable's share of the gap between the row's prediction and the target's mean.

        The shares are Shapley values, and add up to that gap. They say what knowing a value tells about the target,
        not what changing it would do. A missing value gets 0.

        Parameters
        ----------
        data : DataFrame or 2-D array
            As in `predict`.
        target : variable
        level : label, optional
            Explain the probability of this level instead of the mean. For a category it is by default the second of
            two levels, or else the one that `predict` gives the row.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> import pandas as pd
        >>> example_network().explain(pd.DataFrame({"rain": [40.0], "flow": [200.0]}), "damage").round()
           rain  flow
        0  12.0  24.0
        """
        return explanation.explain(self.joint, data, target, level)

    def score_samples(self, data: Any) -> pd.Series:
        """Return each row's log-likelihood, in the data's own units.

        A tied value counts with its probability, any other with its density. Missing values are integrated out.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> model = example_network()
        >>> rows = model.simulate(3, seed=0)
        >>> model.score_samples(rows).shape
        (3,)
        """
        return prediction.log_densities(self.joint, data)

    def log_likelihood(self, data: Any) -> float:
        """Return the sum of `score_samples`.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> model = example_network()
        >>> rows = model.simulate(3, seed=0)
        >>> model.log_likelihood(rows) < 0
        True
        """
        return float(self.score_samples(data).sum(skipna=False))

    def extrapolates(self, data: Any) -> pd.Series:
        """Return, per row, whether the fitted data held nothing like it: in one value, or in the values together.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> import pandas as pd
        >>> example_network().extrapolates(pd.DataFrame({"rain": [3, 3], "flow": [60, 400]})).tolist()
        [False, True]
        """
        return prediction.extrapolates(self.joint, data)

    def influence(self, target: Hashable, evidence: Evidence | None = None) -> pd.DataFrame:
        """Return the other variables, ranked by how far the target's mean moves with them.

        Each goes alone from its 10% to its 90% quantile given the evidence, and the rest move along with it. A yes/no
        variable compares its two levels, and an unordered category the two that differ most. The columns are
        ``variable, low, high, mean_at_low, mean_at_high, change``. For a target without an order, the means are the
        probabilities of the ``level`` that moves most.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> example_network().influence("damage")["variable"].tolist()
        ['flow', 'flooded', 'rain']
        """
        return sensitivity.influence(self.joint, target, read_evidence(self.joint, evidence))

    def response_curve(
        self,
        target: Hashable,
        driver: Hashable,
        values: Any = None,
        evidence: Evidence | None = None,
        do: Values | bool | None = None,
    ) -> pd.DataFrame:
        """Return the target along ``values`` of the driver: ``value, mean, q05, q50, q95, extrapolated``.

        By default the values are the driver's levels, or 25 from its 1% to its 99% quantile. ``do`` sets other
        variables, as in `query`. With ``do=True``, or with None for the driver in ``do``, the driver itself is set
        instead of seen. A category as the target adds a column ``<target>_<level>`` with each level's probability.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> example_network().response_curve("flow", "rain", [10, 40], do=True)["mean"].round().tolist()
        [85.0, 171.0]
        """
        joint = self.joint
        others: dict[Any, Any] = {} if do is None or isinstance(do, bool) else dict(do)
        if sets_driver := do is True or (driver in others and others[driver] is None):
            others.pop(driver, None)
        seen, forced = read_evidence(joint, evidence), read_values(joint, others)
        undecided.require_decided(self, [*forced, *[driver] * sets_driver], [target, driver, *seen])
        return sensitivity.response_curve(joint, target, driver, values, seen, forced, sets_driver)

    def _prediction(self, data: Any, variables: Variables, do: Values | None) -> Prediction:
        asked = Prediction.of(self.joint, data, self._names(variables), read_values(self.joint, do))
        if asked.do:
            undecided.require_decided(self, asked.do, [*asked.targets, *asked.table.names])
        return asked

    def _names(self, variables: Any) -> list[Hashable] | None:
        if variables is None:
            return None
        if isinstance(variables, dict):  # its keys would pass for the variables, and its values be lost
            raise ValueError(f"variables is a list of names, got {variables!r}. Give values as evidence= or do=.")
        is_one_name = type(variables) is not list and (
            isinstance(variables, str) or not isinstance(variables, Iterable) or variables in self
        )
        names = [variables] if is_one_name else list(dict.fromkeys(variables))
        if not names:
            raise ValueError("A question needs at least one variable.")
        return names
