import numpy as np

from pgmpy_npbn.search.constraints import Constraints
from pgmpy_npbn.search.equivalence import equivalence_classes
from tests.library.search import oracle


def test_classes_equal_the_union_of_all_equivalent_graphs_that_obey_the_constraints():
    rng = np.random.default_rng(0)
    for case in range(400):
        order = rng.permutation(5)
        dag = (rng.random((5, 5)) < rng.uniform(0.4, 0.9)) & (order[:, None] < order)
        share = [0, 0.1, 0.25][case % 3]
        allowed, required = dag | (rng.random((5, 5)) >= share), dag & (rng.random((5, 5)) < share / 2)
        found = equivalence_classes(dag[None], Constraints(allowed, required, required, 4))[0]
        np.testing.assert_array_equal(found, oracle.equivalence_class(dag, allowed, required))
