-- Players who drop out of an unfinished season's table, and the league as it stood on a day.

CREATE TABLE dropped_players (
    as_of DATE NOT NULL,
    season VARCHAR NOT NULL,
    player_id BIGINT NOT NULL
);
COMMENT ON TABLE dropped_players IS 'Each day on which a player of player_history was no longer listed; a later row there brings him back';
COMMENT ON COLUMN dropped_players.as_of IS 'The day of the refresh, UTC';
-- Earlier releases did not note the day, so the season's last refresh stands for it.
INSERT INTO dropped_players
SELECT DISTINCT fetched_at::DATE, season, player_id
FROM player_history ANTI JOIN player_seasons USING (season, player_id) JOIN raw_responses USING (season)
ORDER BY ALL;

CREATE MACRO league_on(of_season, on_day) AS TABLE
SELECT h.* FROM player_history h
ANTI JOIN dropped_players d
    ON d.season = h.season AND d.player_id = h.player_id AND d.as_of > h.as_of AND d.as_of <= on_day::DATE
WHERE h.season = of_season AND h.as_of <= on_day::DATE
QUALIFY h.as_of = max(h.as_of) OVER (PARTITION BY h.player_id);
COMMENT ON MACRO TABLE league_on IS 'The rows of player_history that made up a season''s table on one day';
