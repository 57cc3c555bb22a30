"""Multiple imputation of what is held fixed, for tables in which hardly any row is complete."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pgmpy_npbn.effects.contrasts import Contrast
from pgmpy_npbn.effects.study import Study
from pgmpy_npbn.network.model import Network
from pgmpy_npbn.tables import Table, read_table

# Imputed causes let some of their influence through where they interact, which no interval shows. Complete rows only
# widen the interval, so they are used for as long as a fair share of them is left.
_LEAST_COMPLETE_SHARE = 0.2
_N_IMPUTATIONS = 10


def imputed_studies(study: Study, frame: pd.DataFrame, options: dict[str, Any]) -> list[Study]:
    """The study with what is held fixed filled in, several times; or none, if enough of its rows are complete.

    ``options`` has the ``groups``, the ``sample_weight`` and the ``seed``.
    """
    names, values = study.table.names, study.table.values
    if not len(values) or np.mean(~np.isnan(values[:, 2:]).any(axis=1)) >= _LEAST_COMPLETE_SHARE:
        return []
    varies = [len(np.unique(column[~np.isnan(column)])) > 1 for column in values.T]
    modelled = frame[[name for name, own in zip(names, varies, strict=True) if own]]
    types, studies = [kind for kind, own in zip(study.table.types, varies, strict=True) if own], []
    for completed in Network.from_data(modelled, **options).imputations(modelled, _N_IMPUTATIONS, **options):
        filled = np.isnan(values) * 1.0  # all that a column with one value tells is whether it is there
        filled[:, varies], filled[:, :2] = read_table(completed, types=types).values, values[:, :2]
        studies.append(study._replace(table=Table(names, filled, study.table.types)))
    return studies


def pooled(contrasts: Sequence[Contrast]) -> Contrast:
    """One effect from its estimate in each imputation, by Rubin's rules."""
    if len(contrasts) == 1:
        return contrasts[0]
    estimates, errors, freedoms, robustness, asked, covered = map(np.array, zip(*contrasts, strict=True))
    within, between = np.mean(errors**2), (1 + 1 / len(contrasts)) * estimates.var(ddof=1)
    freedom = (within + between) ** 2 / (within**2 / freedoms.mean() + between**2 / (len(contrasts) - 1))
    figures = estimates.mean(), np.sqrt(within + between), freedom, robustness.mean()
    return Contrast._make([*map(float, figures), asked[0], covered.mean(axis=0) >= 0.5])
