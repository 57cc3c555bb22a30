-- Impact on each side of the ball, the rest of the season, aging, and no rel_net for traded players.

CREATE VIEW npbn_traded AS
SELECT season, player_id, max(team_count) AS teams
FROM (SELECT season, player_id, team_count FROM advanced_stats UNION ALL SELECT season, player_id, team_count FROM base_totals)
WHERE team_count > 1 GROUP BY season, player_id;
COMMENT ON VIEW npbn_traded IS 'The players who are known to have had several teams in a season';

CREATE OR REPLACE VIEW player_stats AS
WITH counts AS (
    SELECT season, player_id, min, pts, fga, fg3m, fg3a, fta, oreb, dreb, reb, ast, tov, stl, blk, pf
    FROM (FROM base_totals UNION ALL BY NAME FROM base_averages)
), rated AS (
    -- A traded player's ratings mix several teams, so they are neither set against one nor part of its mean.
    -- CASE, as a DuckDB 1.x client cannot read a view in which DuckDB 2 stored if().
    SELECT p.*, p.gp * p.min AS npbn_minutes, a.ts_pct AS npbn_ts,
        CASE WHEN t.player_id IS NULL THEN p.offrtg - p.defrtg END AS npbn_net
    FROM player_seasons p
    LEFT JOIN advanced_stats a USING (season, player_id)
    LEFT JOIN npbn_traded t USING (season, player_id)
)
SELECT
    p.season, p.player_id, p.player_name, p.team, p.position, p.gp, p.qualified, p.source,
    p.age, p.min, p.win, p.offrtg, p.defrtg, p.ast, p.ast_ratio, p.oreb, p.dreb,
    p.to_ratio, p.efg, p.usg, p.pace, p.fta_rate,
    round(p.npbn_minutes, 1) AS minutes,
    coalesce(round(100 * p.npbn_ts, 9), 50 * c.pts / nullif(c.fga + 0.44 * c.fta, 0)) AS ts,
    c.fg3a / nullif(c.fga, 0) AS three_rate,
    round(p.npbn_net - t.net, 6) AS rel_net,
    36 * c.pts / nullif(c.min, 0) AS pts_36,
    36 * c.fga / nullif(c.min, 0) AS fga_36,
    36 * c.fg3m / nullif(c.min, 0) AS fg3m_36,
    36 * c.fg3a / nullif(c.min, 0) AS fg3a_36,
    36 * c.fta / nullif(c.min, 0) AS fta_36,
    36 * c.oreb / nullif(c.min, 0) AS oreb_36,
    36 * c.dreb / nullif(c.min, 0) AS dreb_36,
    36 * c.reb / nullif(c.min, 0) AS reb_36,
    36 * c.ast / nullif(c.min, 0) AS ast_36,
    36 * c.tov / nullif(c.min, 0) AS tov_36,
    36 * c.stl / nullif(c.min, 0) AS stl_36,
    36 * c.blk / nullif(c.min, 0) AS blk_36,
    36 * c.pf / nullif(c.min, 0) AS pf_36,
    i.height, i.weight, i.draft_number
FROM rated p
LEFT JOIN counts c USING (season, player_id)
LEFT JOIN player_index i USING (player_id)
LEFT JOIN (
    SELECT season, team, sum(npbn_net * npbn_minutes) / nullif(sum(npbn_minutes) FILTER (npbn_net NOT NULL), 0) AS net
    FROM rated WHERE offrtg - defrtg IS NOT NULL GROUP BY season, team
    -- A file may hold a selection, whose mean is not the team's. Whole teams play 240 minutes a game.
    QUALIFY NOT bool_or(source = 'import')
        OR sum(sum(npbn_minutes) - 0.98 * 240 * max(gp)) OVER (PARTITION BY season) >= 0
) t ON t.season = p.season AND t.team = p.team;
COMMENT ON VIEW player_stats IS 'All of player_seasons, with more rates, height, weight and draft position';
COMMENT ON COLUMN player_stats.minutes IS 'Minutes in the whole season';
COMMENT ON COLUMN player_stats.ts IS 'True shooting rate, percent';
COMMENT ON COLUMN player_stats.three_rate IS 'Three-point attempts per field goal attempt';
COMMENT ON COLUMN player_stats.rel_net IS 'offrtg - defrtg, less the minutes-weighted mean of that over his team''s players; NULL if he was traded, or an import holds only some of them';
COMMENT ON COLUMN player_stats.pts_36 IS 'Points per 36 minutes';
COMMENT ON COLUMN player_stats.fga_36 IS 'Field goal attempts per 36 minutes';
COMMENT ON COLUMN player_stats.fg3m_36 IS 'Three-pointers made per 36 minutes';
COMMENT ON COLUMN player_stats.fg3a_36 IS 'Three-point attempts per 36 minutes';
COMMENT ON COLUMN player_stats.fta_36 IS 'Free throw attempts per 36 minutes';
COMMENT ON COLUMN player_stats.oreb_36 IS 'Offensive rebounds per 36 minutes';
COMMENT ON COLUMN player_stats.dreb_36 IS 'Defensive rebounds per 36 minutes';
COMMENT ON COLUMN player_stats.reb_36 IS 'Rebounds per 36 minutes';
COMMENT ON COLUMN player_stats.ast_36 IS 'Assists per 36 minutes';
COMMENT ON COLUMN player_stats.tov_36 IS 'Turnovers per 36 minutes';
COMMENT ON COLUMN player_stats.stl_36 IS 'Steals per 36 minutes';
COMMENT ON COLUMN player_stats.blk_36 IS 'Blocks per 36 minutes';
COMMENT ON COLUMN player_stats.pf_36 IS 'Fouls committed per 36 minutes';
COMMENT ON COLUMN player_stats.height IS 'Inches';
COMMENT ON COLUMN player_stats.weight IS 'Pounds';
COMMENT ON COLUMN player_stats.draft_number IS 'The overall pick; NULL if undrafted or unknown';

DELETE FROM player_percentiles WHERE variable = 'REL_NET';
INSERT INTO player_percentiles BY NAME FROM npbn_percentiles WHERE variable = 'REL_NET';

ALTER TABLE player_impact ADD COLUMN offense DOUBLE;
ALTER TABLE player_impact ADD COLUMN defense DOUBLE;
COMMENT ON TABLE player_impact IS 'What each qualified player adds to his team, from its ratings with him on court and his box score';
COMMENT ON COLUMN player_impact.impact IS 'offense + defense: points per 100 possessions above the league''s average player';
COMMENT ON COLUMN player_impact.impact_low IS 'Lower end of its 90% interval, which allows for his playing time';
COMMENT ON COLUMN player_impact.impact_high IS 'Upper end of its 90% interval, which allows for his playing time';
COMMENT ON COLUMN player_impact.offense IS 'Points added per 100 possessions; NULL in a row of release 0.2.0, until the next run';
COMMENT ON COLUMN player_impact.defense IS 'Points saved per 100 possessions: higher is better';

-- The inner names are unusual so that an argument, such as the column season, cannot be taken for one of them.
CREATE MACRO regular_minutes(of_season) AS (
    SELECT least(1000, 10 * floor(coalesce(max(npbn_minutes), 0) / 20))::INTEGER
    FROM (SELECT season AS npbn_season, gp * min AS npbn_minutes FROM player_seasons) WHERE npbn_season = of_season
);
COMMENT ON MACRO regular_minutes IS 'The minutes that make a regular: 1,000, or early in a season half of those of its busiest player';

COMMENT ON TABLE projections IS 'Each player''s next season, should he qualify, from earlier seasons alone';
COMMENT ON COLUMN projections.variable IS 'A column of player_stats in upper case, or IMPACT';
COMMENT ON COLUMN projection_models.n_players IS 'The players who qualified in two seasons running, among the seasons used';

CREATE TABLE rest_of_season (
    season VARCHAR NOT NULL,
    player_id BIGINT NOT NULL,
    variable VARCHAR NOT NULL,
    q05 DOUBLE NOT NULL,
    q50 DOUBLE NOT NULL,
    q95 DOUBLE NOT NULL
);
COMMENT ON TABLE rest_of_season IS 'Each player''s figures over the games that remain of the unfinished season; empty between seasons';
COMMENT ON COLUMN rest_of_season.variable IS 'A column of player_stats in upper case, or IMPACT';
COMMENT ON COLUMN rest_of_season.q05 IS 'Lower end of the range that should hold 90% of outcomes';
COMMENT ON COLUMN rest_of_season.q50 IS 'His level: he is as likely to play above it as below';
COMMENT ON COLUMN rest_of_season.q95 IS 'Upper end of the range that should hold 90% of outcomes';

CREATE TABLE outlook_history (
    as_of DATE NOT NULL,
    season VARCHAR NOT NULL,
    player_id BIGINT NOT NULL,
    variable VARCHAR NOT NULL,
    q50 FLOAT NOT NULL
);
COMMENT ON TABLE outlook_history IS 'The median of rest_of_season on each day that a player''s row of player_history changed';

CREATE TABLE aging_curves (
    variable VARCHAR NOT NULL,
    age INTEGER NOT NULL,
    change DOUBLE NOT NULL
);
COMMENT ON TABLE aging_curves IS 'What the same player gains or loses in a year, against the league, if he plays on';
COMMENT ON COLUMN aging_curves.variable IS 'A column of player_stats in upper case, or IMPACT';
COMMENT ON COLUMN aging_curves.change IS 'From this age to the next, in the variable''s unit';

CREATE VIEW player_outlook AS
WITH latest AS (
    SELECT s.*, i.impact FROM player_stats s LEFT JOIN player_impact i USING (season, player_id)
    WHERE season = (SELECT max(season) FROM player_seasons)
), figures AS (
    SELECT season, player_id, player_name, team, age, minutes, upper(variable) AS variable, actual
    FROM latest UNPIVOT INCLUDE NULLS (
        actual FOR variable IN (min, usg, ts, efg, three_rate, fta_rate, ast, to_ratio, oreb, dreb, stl_36, blk_36, impact)
    )
), ahead AS (
    SELECT season, season AS projected_season, player_id, variable, q05, q50, q95 FROM rest_of_season
    UNION ALL
    SELECT m.last_season, season, player_id, variable, q05, q50, q95 FROM projections JOIN projection_models m USING (season)
    WHERE m.last_season NOT IN (SELECT season FROM rest_of_season)
)
SELECT season, player_id, player_name, team, age, minutes, minutes >= regular_minutes(season) AS regular,
    variable, before.q50 AS preseason, actual, projected_season, ahead.q05, ahead.q50, ahead.q95
FROM figures JOIN ahead USING (season, player_id, variable) LEFT JOIN projections before USING (season, player_id, variable);
COMMENT ON VIEW player_outlook IS 'The latest season''s players, with rest_of_season while it is played and with projections after it';
COMMENT ON COLUMN player_outlook.regular IS 'Whether he has regular_minutes';
COMMENT ON COLUMN player_outlook.preseason IS 'The median that was projected for season';
COMMENT ON COLUMN player_outlook.actual IS 'His figure in season, so far';
COMMENT ON COLUMN player_outlook.projected_season IS 'The season that the quantiles are for: the same one, or the next';
