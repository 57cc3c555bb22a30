"""From bounds on normal scores to a mixture, or to the finding that one Gaussian is enough."""

from typing import Literal, NamedTuple

import numpy as np

from pgmpy_npbn.dependence.mixture.cells import has_interaction, middles, rare_levels
from pgmpy_npbn.dependence.mixture.em import Fits
from pgmpy_npbn.dependence.mixture.families import Families
from pgmpy_npbn.dependence.mixture.refinement import Moves, refine
from pgmpy_npbn.dependence.mixture.rows import sample_rows, widen_repeats, with_normal_margins
from pgmpy_npbn.dependence.mixture.selection import choose_n_components, choose_on_bounds
from pgmpy_npbn.gaussians import Bounds, Gaussians
from pgmpy_npbn.tables import FloatArray, IntArray

MAX_SCORES = 300
MAX_PRODUCTS = 10_000
_MAX_ROWS = 20_000
_MAX_CELLS = 20_000_000
_MAX_OPEN_CELLS = 200_000
_ROWS_PER_COMPONENT = 3

_COMPONENTS_FOR_CELLS = 8
_FIRST_SWEEPS = 30
_MOSTLY_UNEXPLAINED = 0.5


class Mixture(NamedTuple):
    """`dependence` averages several fits of `n_components` each, so it may hold more Gaussians than that.

    `moves` has, for some scores with missing values, the given normal scores and those that the mixture goes with.
    """

    dependence: Gaussians
    n_components: int
    moves: Moves


def fit_mixture(
    bounds: Bounds,
    parents: IntArray,
    correlation: FloatArray,
    n_components: int | Literal["auto"],
    weights: FloatArray | None = None,
    seed: int | None = None,
) -> Mixture | None:
    """Fit Gaussians on the graph `parents`. None means that one is enough: the one with `correlation`.

    Without a seed, the result is that of seed 0.
    """
    if n_components == 1 or len(parents) == 1:
        return None
    families = Families(parents)
    if families.n_scores > MAX_SCORES or families.n_products > MAX_PRODUCTS:
        if n_components == "auto":
            return None
        raise ValueError(
            f"A mixture takes at most {MAX_SCORES} variables, and {MAX_PRODUCTS:,} means and covariances within "
            f"families of a node and its parents. This network has {families.n_scores:,} and {families.n_products:,}. "
            "Use n_components=1, or a smaller graph."
        )

    rng = np.random.default_rng(0 if seed is None else seed)
    all_weights = np.ones(len(bounds.low)) if weights is None else weights
    rows, weights = sample_rows(all_weights, _affordable_rows(bounds, families), rng)
    if n_components != "auto" and len(rows) < _ROWS_PER_COMPONENT * n_components:
        raise ValueError(
            f"{n_components} components need at least {_ROWS_PER_COMPONENT * n_components} rows, and there are "
            f'{len(rows)}. Use n_components="auto".'
        )
    bounds = widen_repeats(bounds.take(rows), weights)
    # Ties and missing values are drawn under the one Gaussian. If that is the truth, the completed rows are Gaussian
    # too, so the choice cannot be swayed by the ties.
    gaussian = Gaussians.gaussian(correlation)
    scores = with_normal_margins(gaussian.complete(bounds, rng, n_sweeps=_FIRST_SWEEPS), bounds, weights)
    interacts = has_interaction(bounds, weights, gaussian)
    shown = 1
    if n_components == "auto" or interacts:
        # One Gaussian is fitted to the whole table, and a mixture perhaps only to a sample: that costs it this much.
        sample_size_bonus = (
            families.n_products / 2 * (1 / weights.sum() - all_weights @ all_weights / all_weights.sum() ** 2)
        )
        shown = choose_n_components(families, scores, weights, sample_size_bonus, rng)
    only_in_cells = interacts and shown == 1
    if n_components == "auto" and shown > 1:
        n_components = shown
    elif n_components == "auto":
        n_components = _COMPONENTS_FOR_CELLS if interacts else choose_on_bounds(families, bounds, scores, weights, rng)
    if n_components == 1:
        return None
    if only_in_cells:
        fits = Fits.of_cells(families, scores, middles(bounds, scores), weights, n_components, rng)
    else:
        fits = Fits.of(families, scores, weights, n_components, rng)
    fits = fits.with_groups(rare_levels(bounds, weights), scores, weights)
    dependence, moves = refine(fits, bounds, scores, weights, _to_rank_again(bounds, correlation), rng)
    return Mixture(dependence, n_components, moves) if dependence.n_components > 1 else None


def _to_rank_again(bounds: Bounds, correlation: FloatArray) -> list[int]:
    """The incomplete columns that one Gaussian hardly predicts, and so could not correct for their missing values.

    Where it predicts well, its margin is the better one: it carries a trend past the observed values, and a mixture
    flattens there.
    """
    unexplained = 1 / np.linalg.inv(correlation).diagonal()
    return np.flatnonzero(bounds.missing.any(axis=0) & (unexplained > _MOSTLY_UNEXPLAINED)).tolist()


def _affordable_rows(bounds: Bounds, families: Families) -> int:
    """How many rows fit in memory and can be completed in a few seconds."""
    spread_out = bounds.take(np.s_[:: len(bounds.low) // 1000 + 1])
    n_open = (~spread_out.exact).sum(axis=1).mean()
    return int(min(_MAX_ROWS, _MAX_CELLS / families.n_products, _MAX_OPEN_CELLS / max(n_open, 1)))
