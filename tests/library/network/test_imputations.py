import numpy as np
import pandas as pd
import pytest

from pgmpy_npbn import CopulaBayesianNetwork
from tests.library.network.mixed import mixed_network, mixed_table


def test_a_curve_survives():
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 1000))
    data = pd.DataFrame({"x": x, "y": np.where(rng.random(1000) < 0.4, np.nan, x**2 + noise / 2)})
    frames = CopulaBayesianNetwork.from_data(data).imputations(data, 5, seed=0)
    assert np.mean([np.polyfit(x, frame["y"], 2)[0] for frame in frames]) == pytest.approx(1, abs=0.08)


@pytest.mark.parametrize(("group_size", "n_units"), [(1, 100), (5, 20)])
def test_the_frames_differ_by_the_uncertainty_of_the_fit(group_size, n_units):
    rng = np.random.default_rng(0)
    seen = rng.normal(size=n_units).repeat(group_size)
    data = pd.DataFrame({"x": rng.normal(size=2000), "y": np.pad(seen, (0, 1900), constant_values=np.nan)})
    model = CopulaBayesianNetwork({"x": [], "y": []}).fit(data)
    frames = model.imputations(data, 60, seed=0, groups=np.arange(2000) // group_size)
    assert np.std([frame["y"].mean() for frame in frames]) == pytest.approx(seen.std() / n_units**0.5, rel=0.3)


def test_known_values_dtypes_and_rare_labels_stay():
    data = mixed_table(0)[0][:300].assign(note="kept")
    data.loc[0, "region"], data.loc[1::3, ["region", "grade", "size"]] = "south", np.nan
    model = mixed_network(0).refit(data)
    frames = model.imputations(data, 4, seed=0)
    for frame in frames:
        assert frame.notna().all(axis=None)
        pd.testing.assert_frame_equal(frame.where(data.notna()), data)
    pd.testing.assert_frame_equal(frames[0], model.imputations(data, 1, seed=0)[0])
