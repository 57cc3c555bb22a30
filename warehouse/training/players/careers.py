"""The seasons as careers: a row per player and season, with his scores and what was known of him before it."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from warehouse.training.players.kalman import Careers, Floats
from warehouse.training.players.scales import VARIABLES, Scored

_AGE_KNOTS = (23, 30)
LONGEST_ABSENCE = 1  # seasons, after which a player is taken to have left the league until he plays again
_UNDRAFTED = 75  # as a pick
_FIRST_ROWS = 3  # widens the prior of their coefficients, which give a whole talent and not a year's drift
_USUAL_MINUTES = 16  # per game of his team
_STAR = 0.7  # standard deviations above the league
_RECORD_DECAY = 0.3  # a season; 0.15 to 0.5 do as well
_RECORD_MINUTES = 500  # of an average player, which are added to each player's record


class Panel:
    """The rows of some seasons, and then those of the season to come, which have no values yet.

    ``newcomers`` has the age, height and draft pick of players who are known to take part in that season.
    """

    def __init__(self, seasons: list[Scored], newcomers: pd.DataFrame) -> None:
        years = [scored.season.year for scored in seasons]
        played = pd.concat(scored.rows for scored in seasons)
        latest = played[~played.index.duplicated(keep="last")]
        known = latest[(latest["year"] >= years[-1] - LONGEST_ABSENCE) | latest.index.isin(newcomers.index)]
        known = known.assign(AGE=known["AGE"] + years[-1] + 1 - known["year"])
        coming = pd.concat([known, newcomers[~newcomers.index.isin(known.index)]]).sort_index()
        rows = pd.concat([played, coming.assign(year=years[-1] + 1, MINUTES=0.0, QUALIFIED=False, games=1, progress=1)])
        blank = np.zeros((len(coming), len(VARIABLES)))

        self.ids, self.ages = rows.index.to_numpy(), rows["AGE"].fillna(rows["AGE"].median()).to_numpy()
        self.qualified, self.is_over = rows["QUALIFIED"].to_numpy(bool), rows["progress"].to_numpy() == 1
        self.sizes = np.vstack([*(scored.sizes for scored in seasons), blank])
        self.extra = np.vstack([*(scored.extra for scored in seasons), blank])
        scores = np.vstack([*(scored.scores for scored in seasons), blank])
        self.spreads = scores[self.qualified].std(axis=0).clip(1e-6)
        self.scores = scores / self.spreads
        """In units of ``spreads``."""

        year = rows["year"].to_numpy()
        previous = pd.Series(range(len(rows))).groupby(self.ids).shift(fill_value=-1).to_numpy(np.intp)
        ends = np.cumsum([0, *(len(scored.sizes) for scored in seasons), len(coming)])
        slices = list(map(slice, ends[:-1], ends[1:]))
        # Without the season before, a first row may be anyone's.
        is_rookie = (previous < 0) & np.isin(year - 1, years)
        self.is_forecast = (previous >= 0) | is_rookie
        self._records, self.playing_time, missed = _histories(rows, slices, previous, self.scores, self.sizes)

        height = (rows["HEIGHT"].to_numpy() - 79) / 3.5
        # Of a player whom the index lacks, it is not known that he was undrafted.
        pick = np.log(rows["DRAFT_NUMBER"].fillna(_UNDRAFTED).where(rows["HEIGHT"].notna()).to_numpy() / 30)
        height, pick, youth = np.nan_to_num(height), np.nan_to_num(pick), ((25 - self.ages) / 4).clip(0)
        later = np.column_stack([age_terms(self.ages), height, pick * youth, missed, self.playing_time, self._records])
        first = np.column_stack([np.ones(len(rows)), height, pick, (self.ages - 25) / 4]) * (previous < 0)[:, None]
        features = np.hstack([later * (previous >= 0)[:, None], _FIRST_ROWS * first, first * is_rookie[:, None]])
        self.careers = Careers(slices, previous, 1.0 * (year - year[previous]), is_rookie, features.T.copy())

    def careers_for(self, place: int) -> Careers:
        """With a term of one variable's own: a league has more stars than a bell curve, and they fall back less."""
        stardom = (self._records[:, place] - _STAR).clip(0)
        return self.careers._replace(features=np.vstack([self.careers.features, stardom]))


def age_terms(ages: Floats) -> Floats:
    """A constant and a line that bends at the knots."""
    return np.column_stack([np.ones(len(ages)), (ages - 27) / 4, *((ages - knot).clip(0) / 4 for knot in _AGE_KNOTS)])


def _histories(
    rows: pd.DataFrame, seasons: list[slice], previous: NDArray[np.intp], scores: Floats, sizes: Floats
) -> tuple[Floats, Floats, Floats]:
    """Before each row: the player's record in every variable, his recent playing time, and whether he missed a season.

    A season that is under way counts for the share of it that has been played.
    """
    minutes, games, progress = rows[["MINUTES", "games", "progress"]].to_numpy(float).T
    # The state of each career after each row. The extra row stands before every career.
    total, weight = np.zeros((2, len(rows) + 1, len(VARIABLES)))
    time, seen_at = np.zeros((2, len(rows) + 1))
    missed, now = np.zeros(len(rows)), 0.0
    for season in seasons:
        before, share = previous[season], progress[season.start]
        own = minutes[season, None] * (sizes[season] > 0)
        total[season] = _RECORD_DECAY**share * total[before] + own * scores[season]
        weight[season] = _RECORD_DECAY**share * weight[before] + own
        lately = np.sqrt(minutes[season] / games[season] / _USUAL_MINUTES) - 1
        time[season] = np.where(before < 0, lately, share * lately + (1 - share) * time[before])
        missed[season] = np.minimum(now - seen_at[before], 1)
        seen_at[season] = now = now + share
    return (total / (weight + _RECORD_MINUTES))[previous], time[previous], missed
