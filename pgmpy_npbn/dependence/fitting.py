"""Fitting a graph: the kind of dependence that is asked for, or the one that predicts held-out rows best."""

from pgmpy_npbn.dependence.gaussian.fitting import fit_gaussian_copula
from pgmpy_npbn.dependence.gaussian.inference import ExactCopula
from pgmpy_npbn.dependence.gaussian.training import TrainingRows
from pgmpy_npbn.dependence.joint import Joint, ParentLists
from pgmpy_npbn.dependence.mixture.copula import MixtureCopula
from pgmpy_npbn.dependence.options import FitOptions, FitRecord, hash_rows
from pgmpy_npbn.tables import FloatArray, Table


def fit_joint(
    table: Table, graph: ParentLists, options: FitOptions, weights: FloatArray | None = None
) -> tuple[Joint, FitRecord]:
    """Fit ``graph``, whose nodes are the table's columns. ``weights`` are `read_weights`'."""
    kinds = options.kinds or ("gaussian",)
    rows = TrainingRows(table, weights, options.ties, options.bounds)
    fitted: ExactCopula = fit_gaussian_copula(table.names, rows, graph, options.parent_order)
    if "mixture" in kinds:
        fitted = _with_mixture(fitted, rows, options)
    chosen = options.fixed_to(fitted)
    return fitted.with_limit(rows.bounds()), FitRecord(chosen, rows.method, rows.converged, hash_rows(table, weights))


def _with_mixture(fitted: ExactCopula, rows: TrainingRows, options: FitOptions) -> ExactCopula:
    from pgmpy_npbn.dependence.mixture.fitting import fit_mixture  # loads Numba

    count, to_beat = options.n_components or "auto", None if options.kinds == ("mixture",) else 0.0
    start = rows.bounds(), fitted.parents, fitted.correlation
    mixture = fit_mixture(*start, count, rows.weights, options.seed, to_beat=to_beat)
    if mixture is None:
        return fitted
    rows.move_margins(mixture.moves)
    fitted = fitted.with_margins(rows.match_shares(mixture.dependence))
    return MixtureCopula.beside(fitted, mixture.dependence, mixture.n_components)
