-- Teams, playoffs, the nights of an unfinished season, the player index, and the view that most questions start from.

CREATE TABLE player_index (
    player_id BIGINT NOT NULL,
    player_name VARCHAR,
    position VARCHAR,
    height DOUBLE,
    weight DOUBLE,
    draft_number INTEGER
);
COMMENT ON TABLE player_index IS 'NBA.com''s list of all players, which outlives a failed request for it';
COMMENT ON COLUMN player_index.height IS 'Inches';
COMMENT ON COLUMN player_index.weight IS 'Pounds';
COMMENT ON COLUMN player_index.draft_number IS 'The overall pick; NULL if undrafted or unknown';
INSERT INTO player_index (player_id, position) SELECT player_id, position FROM player_positions;
DROP TABLE player_positions;
CREATE VIEW player_positions AS SELECT player_id, position FROM player_index WHERE position IS NOT NULL;
COMMENT ON VIEW player_positions IS 'The players of player_index who have a position';

CREATE TABLE base_averages (
    season VARCHAR NOT NULL, player_id BIGINT NOT NULL, min DOUBLE, pts DOUBLE, fga DOUBLE, fg3m DOUBLE, fg3a DOUBLE,
    fta DOUBLE, oreb DOUBLE, dreb DOUBLE, reb DOUBLE, ast DOUBLE, tov DOUBLE, stl DOUBLE, blk DOUBLE, pf DOUBLE
);
COMMENT ON TABLE base_averages IS 'Per-game counts of the seasons that were imported without totals';

CREATE VIEW player_stats AS
WITH counts AS (
    SELECT season, player_id, min, pts, fga, fg3m, fg3a, fta, oreb, dreb, reb, ast, tov, stl, blk, pf
    FROM (FROM base_totals UNION ALL BY NAME FROM base_averages)
), rated AS (
    SELECT p.*, p.gp * p.min AS npbn_minutes, p.offrtg - p.defrtg AS npbn_net, a.ts_pct AS npbn_ts
    FROM player_seasons p LEFT JOIN advanced_stats a USING (season, player_id)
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
    SELECT season, team, sum(npbn_net * npbn_minutes) / nullif(sum(npbn_minutes), 0) AS net
    FROM rated WHERE npbn_net IS NOT NULL GROUP BY season, team
    -- A file may hold a selection, whose mean is not the team's. Whole teams play 240 minutes a game.
    QUALIFY NOT bool_or(source = 'import')
        OR sum(sum(npbn_minutes) - 0.98 * 240 * max(gp)) OVER (PARTITION BY season) >= 0
) t ON t.season = p.season AND t.team = p.team;
COMMENT ON VIEW player_stats IS 'All of player_seasons, with more rates, height, weight and draft position';
COMMENT ON COLUMN player_stats.minutes IS 'Minutes in the whole season';
COMMENT ON COLUMN player_stats.ts IS 'True shooting rate, percent';
COMMENT ON COLUMN player_stats.three_rate IS 'Three-point attempts per field goal attempt';
COMMENT ON COLUMN player_stats.rel_net IS 'offrtg - defrtg, less the minutes-weighted mean of that over his team''s players; NULL if an import holds only some of them';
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

CREATE TABLE player_history (
    as_of DATE NOT NULL,
    season VARCHAR NOT NULL, player_id BIGINT NOT NULL, player_name VARCHAR, team VARCHAR, position VARCHAR,
    gp INTEGER NOT NULL, qualified BOOLEAN NOT NULL, source VARCHAR NOT NULL, age DOUBLE, min DOUBLE, win DOUBLE,
    offrtg DOUBLE, defrtg DOUBLE, ast DOUBLE, ast_ratio DOUBLE, oreb DOUBLE, dreb DOUBLE, to_ratio DOUBLE, efg DOUBLE,
    usg DOUBLE, pace DOUBLE, fta_rate DOUBLE
);
COMMENT ON TABLE player_history IS 'A player''s row of player_seasons on each day that it changed, while the season was unfinished';
COMMENT ON COLUMN player_history.as_of IS 'The day of the refresh, UTC; the last refresh of a day stands for that day';
INSERT INTO player_history
SELECT r.fetched_at::DATE, season, player_id, player_name, team, position, gp, qualified, p.source,
    age, min, win, offrtg, defrtg, ast, ast_ratio, oreb, dreb, to_ratio, efg, usg, pace, fta_rate
FROM player_seasons p JOIN raw_responses r USING (season)
WHERE r.source = 'nba.com' AND r.fetched_at < make_date(season[:4]::INTEGER + 1, 7, 1);

CREATE TABLE playoff_seasons (
    season VARCHAR NOT NULL, player_id BIGINT NOT NULL, player_name VARCHAR, team VARCHAR, position VARCHAR,
    gp INTEGER NOT NULL, qualified BOOLEAN NOT NULL, source VARCHAR NOT NULL, age DOUBLE, min DOUBLE, win DOUBLE,
    offrtg DOUBLE, defrtg DOUBLE, ast DOUBLE, ast_ratio DOUBLE, oreb DOUBLE, dreb DOUBLE, to_ratio DOUBLE, efg DOUBLE,
    usg DOUBLE, pace DOUBLE, fta_rate DOUBLE
);
COMMENT ON TABLE playoff_seasons IS 'As player_seasons, for the playoffs; filled when the setting playoffs is true';

CREATE TABLE team_seasons (
    season VARCHAR NOT NULL, team_id BIGINT NOT NULL, team VARCHAR, team_name VARCHAR, gp INTEGER NOT NULL, win DOUBLE,
    offrtg DOUBLE, defrtg DOUBLE, pace DOUBLE, efg DOUBLE, to_ratio DOUBLE, oreb DOUBLE, fta_rate DOUBLE,
    opp_efg DOUBLE, opp_to_ratio DOUBLE, opp_oreb DOUBLE, opp_fta_rate DOUBLE
);
COMMENT ON TABLE team_seasons IS 'Ratings and the Four Factors per team and regular season; opp_ marks the opponents''';
COMMENT ON COLUMN team_seasons.team IS 'The abbreviation, as in player_seasons.team';
COMMENT ON COLUMN team_seasons.win IS 'Games won, percent';
COMMENT ON COLUMN team_seasons.offrtg IS 'Points scored per 100 possessions';
COMMENT ON COLUMN team_seasons.defrtg IS 'Points allowed per 100 possessions';
COMMENT ON COLUMN team_seasons.pace IS 'Possessions per 48 minutes';
COMMENT ON COLUMN team_seasons.efg IS 'Effective field goal rate, percent';
COMMENT ON COLUMN team_seasons.to_ratio IS 'Turnovers per 100 possessions';
COMMENT ON COLUMN team_seasons.oreb IS 'Available offensive rebounds taken, percent';
COMMENT ON COLUMN team_seasons.fta_rate IS 'Free throw attempts per field goal attempt';

CREATE TABLE raw_supplements (
    season VARCHAR NOT NULL,
    kind VARCHAR NOT NULL,
    source VARCHAR NOT NULL,
    fetched_at TIMESTAMP NOT NULL,
    advanced BLOB NOT NULL,
    other BLOB NOT NULL
);
COMMENT ON TABLE raw_supplements IS 'What team_seasons and playoff_seasons were made from, so that npbn retrain works offline';
COMMENT ON COLUMN raw_supplements.kind IS 'teams or playoffs';
COMMENT ON COLUMN raw_supplements.advanced IS 'Gzipped JSON';
COMMENT ON COLUMN raw_supplements.other IS 'Gzipped JSON: the teams'' Four Factors, or the playoffs'' Base table';
