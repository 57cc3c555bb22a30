"""Fitting a mixture of Gaussians to bounds on normal scores."""

from typing import Literal, NamedTuple

import numpy as np

from pgmpy_npbn.dependence.mixture.em import Fits
from pgmpy_npbn.dependence.mixture.families import Families
from pgmpy_npbn.dependence.mixture.refinement import Moves, refine
from pgmpy_npbn.dependence.mixture.rows import widen_repeats, with_normal_margins
from pgmpy_npbn.dependence.mixture.selection import Choice, choose_n_components
from pgmpy_npbn.dependence.samples import sample_rows
from pgmpy_npbn.gaussians import Bounds, Gaussians
from pgmpy_npbn.tables import FloatArray, IntArray

# These keep a fit to a few seconds and a few hundred megabytes.
MAX_SCORES, MAX_PRODUCTS = 300, 10_000
_MAX_ROWS, _MAX_CELLS, _MAX_OPEN_CELLS = 20_000, 20_000_000, 200_000

ROWS_PER_COMPONENT = 3  # a mean and a spread need that many
_FIRST_SWEEPS = 30  # with fewer, strongly dependent ties keep traces of their start, which pass for a mixture
# A fold has fewer rows and starts than the final fit, and so understates its log-likelihood: on real tables, by about
# this much for each mean and covariance of a component.
_UNDERSTATED = 3.0
_MOSTLY_UNEXPLAINED = 0.5  # of a score's variance; see `_to_rank_again`


class Mixture(NamedTuple):
    """A fitted mixture.

    Attributes
    ----------
    dependence : Gaussians
        The average of several fits of ``n_components`` each, so it may hold more Gaussians than that.
    moves : dict
        For some scores with missing values, the given normal scores and those that the mixture goes with.
    gain, standard_error : float
        The cross-validated gain in log-likelihood per row over one Gaussian. NaN if there was nothing to choose.
    """

    dependence: Gaussians
    moves: Moves
    n_components: int
    gain: float
    standard_error: float


def fit_mixture(
    bounds: Bounds,
    parents: IntArray,
    correlation: FloatArray,
    n_components: int | Literal["auto"],
    weights: FloatArray | None = None,
    seed: int | None = None,
    *,
    groups: IntArray | None = None,
    to_beat: float | None = 0.0,
) -> Mixture | None:
    """Fit a mixture on the graph ``parents``, starting from the one Gaussian with ``correlation``.

    With "auto", return None unless a mixture clearly beats that Gaussian on held-out rows, and by more than
    ``to_beat`` per row. The higher that is, the sooner it gives up. A number of components, or ``to_beat=None``,
    always gives a mixture. ``groups`` has a code per row of ``bounds``, and each group stays in one fold.
    """
    is_optional = n_components == "auto" and to_beat is not None
    families = Families(parents)
    is_too_large = families.n_scores > MAX_SCORES or families.n_products > MAX_PRODUCTS
    if is_optional and (is_too_large or families.n_scores == 1):
        return None
    if is_too_large:
        raise ValueError(
            f"A mixture takes at most {MAX_SCORES} variables, and {MAX_PRODUCTS:,} means and covariances within "
            f"families of a node and its parents. This network has {families.n_scores:,} and {families.n_products:,}. "
            'Use dependence="gaussian", or a smaller graph.'
        )

    rng = np.random.default_rng(0 if seed is None else seed)
    all_weights = np.ones(len(bounds.low)) if weights is None else weights
    rows, weights = sample_rows(all_weights, _affordable_rows(bounds, families), rng)
    if n_components != "auto" and len(rows) < ROWS_PER_COMPONENT * n_components:
        raise ValueError(
            f"{n_components} components need at least {ROWS_PER_COMPONENT * n_components} rows, and there are "
            f'{len(rows)}. Use n_components="auto".'
        )
    bounds = widen_repeats(bounds.take(rows), weights)
    # Ties and missing values are drawn under the one Gaussian. If that is the truth, the completed rows are Gaussian
    # too, so the choice cannot be swayed by the ties.
    completed = Gaussians.gaussian(correlation).complete(bounds, rng, n_sweeps=_FIRST_SWEEPS)
    scores = with_normal_margins(completed, bounds, weights)
    choice: Choice | None
    if n_components == "auto":
        # One Gaussian is fitted to the whole table, and a mixture perhaps only to a sample: that costs it this much.
        bonus = families.n_products / 2 * (1 / weights.sum() - all_weights @ all_weights / all_weights.sum() ** 2)
        to_beat = to_beat and max(to_beat - _UNDERSTATED * families.n_products / weights.sum(), 0.0)
        own_groups = None if groups is None else groups[rows]
        choice = choose_n_components(families, scores, weights, own_groups, bonus, to_beat, rng)
    else:
        choice = Choice(n_components)
    if choice is None:
        return None
    fits = Fits.of(families, scores, weights, choice.n_components, rng)
    dependence, moves = refine(fits, bounds, scores, weights, _to_rank_again(bounds, correlation), rng)
    if dependence.n_components == 1:  # the others ended empty
        dependence = Gaussians(np.full(2, 0.5), dependence.means.repeat(2, 0), dependence.covariances.repeat(2, 0))
    return Mixture(dependence, moves, *choice)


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
