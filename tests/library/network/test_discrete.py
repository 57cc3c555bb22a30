import numpy as np
import pandas as pd
import pytest
from pgmpy.inference import BeliefPropagation, CausalInference, VariableElimination
from pgmpy.readwrite import BIFReader, BIFWriter, XDSLReader, XDSLWriter

from pgmpy_npbn import CopulaBayesianNetwork, example_network
from tests.library.network.mixed import mixed_network
from tests.support.networks import AWKWARD_SAMPLES, tied_to_a_driver


@pytest.fixture(scope="module")
def categories():
    rng = np.random.default_rng(0)
    region = rng.integers(3, size=3000)
    smokes = rng.random(3000) < np.array([0.2, 0.6, 0.35])[region]
    health = np.digitize(rng.normal(size=3000) - smokes + (region == 2), [-0.8, 0.5])
    data = pd.DataFrame(
        {
            "region": np.array(["east", "north", "west"])[region],
            "smokes": smokes,
            "health": pd.Categorical.from_codes(health, ["poor", "fair", "good"], ordered=True),
            "insured": np.where(rng.random(3000) < 0.3 + 0.25 * health, "yes", "no"),
        }
    )
    arcs = [("region", "smokes"), ("region", "health"), ("smokes", "health"), ("health", "insured")]
    return CopulaBayesianNetwork(arcs).fit(data)


@pytest.mark.parametrize(
    ("target", "evidence"),
    [("health", {}), ("region", {"insured": "yes"}), ("smokes", {"health": "poor", "region": "west"})],
)
def test_variable_elimination_agrees_with_our_query(categories, target, evidence):
    theirs = VariableElimination(categories.to_discrete()).query([target], evidence)
    ours = categories.query([target], evidence).probabilities(target)
    assert theirs.state_names[target] == ours.index.tolist()
    assert np.allclose(theirs.values, ours, atol=0.015)


def test_pgmpys_causal_query_agrees_with_our_do(categories):
    theirs = CausalInference(categories.to_discrete()).query(["health"], {"smokes": True}, show_progress=False)
    assert np.allclose(theirs.values, categories.query(do={"smokes": True}).probabilities("health"), atol=0.015)


@pytest.mark.parametrize(("writer", "reader"), [(BIFWriter, BIFReader), (XDSLWriter, XDSLReader)])
def test_the_file_reads_back(tmp_path, writer, reader):
    network = mixed_network(0).to_discrete(3)
    writer(network).write(str(tmp_path / "network"))
    read = reader(str(tmp_path / "network")).get_model()
    assert set(read.edges) == set(mixed_network(0).edges)
    for cpd in network.cpds:
        assert read.states[cpd.variable] == list(map(str, network.states[cpd.variable]))
        assert np.allclose(read.get_cpds(cpd.variable).values, cpd.values)


@pytest.mark.parametrize("kind", AWKWARD_SAMPLES)
def test_a_states_name_is_the_evidence_that_it_stands_for(kind):
    rng = np.random.default_rng(0)
    model = CopulaBayesianNetwork([("y", "x")]).fit(tied_to_a_driver(AWKWARD_SAMPLES[kind](rng, 1000), rng))
    network = model.to_discrete(4)
    table = network.get_cpds("x").get_values()
    assert network.check_model()
    for state, column in zip(network.states["y"], table.T, strict=True):
        posterior = model.query(["x"], {"y": state})
        assert np.allclose(column, [posterior.probability({"x": own}) for own in network.states["x"]], atol=0.015)


@pytest.mark.parametrize(
    "ask",
    [
        lambda model: VariableElimination(model).query(["flow"]),
        lambda model: CausalInference(model).query(["damage"], {"flow": 100}),
        lambda model: model.get_cpds(),
    ],
)
def test_pgmpys_tools_are_pointed_to_it(ask):
    with pytest.raises(AttributeError, match="to_discrete"):
        ask(example_network())
    assert BeliefPropagation(example_network().to_discrete()).query(["flooded"]).values.sum() == pytest.approx(1)


def test_a_table_that_is_too_large_is_refused():
    with pytest.raises(ValueError, match="Use fewer bins"):
        CopulaBayesianNetwork.get_random(12, edge_prob=1, scale=0.2, seed=0).to_discrete()
