-- Statistics and bookkeeping. No keys or indexes: the checks come before storage, and every publish copies the tables.

CREATE TABLE npbn_schema (
    version INTEGER NOT NULL,
    name VARCHAR NOT NULL
);
COMMENT ON TABLE npbn_schema IS 'The migrations that this file has had';

CREATE TABLE npbn_studies (
    study VARCHAR NOT NULL,
    settings VARCHAR NOT NULL
);
COMMENT ON TABLE npbn_studies IS 'The [studies] of npbn.toml, as JSON, for runs that start without that file';

CREATE TABLE player_seasons (
    season VARCHAR NOT NULL,
    player_id BIGINT NOT NULL,
    player_name VARCHAR,
    team VARCHAR,
    position VARCHAR,
    gp INTEGER NOT NULL,
    qualified BOOLEAN NOT NULL,
    source VARCHAR NOT NULL,
    age DOUBLE,
    min DOUBLE,
    win DOUBLE,
    offrtg DOUBLE,
    defrtg DOUBLE,
    ast DOUBLE,
    ast_ratio DOUBLE,
    oreb DOUBLE,
    dreb DOUBLE,
    to_ratio DOUBLE,
    efg DOUBLE,
    usg DOUBLE,
    pace DOUBLE,
    fta_rate DOUBLE
);
COMMENT ON TABLE player_seasons IS 'The paper''s 14 variables, per player and regular season, qualified or not';
COMMENT ON COLUMN player_seasons.season IS 'Such as 2019-20';
COMMENT ON COLUMN player_seasons.player_id IS 'NBA.com''s ID, or one made up for a player who came without it';
COMMENT ON COLUMN player_seasons.team IS 'The last team of the season';
COMMENT ON COLUMN player_seasons.position IS 'G, F, C or a hybrid such as G-F, as last listed; NULL if unknown';
COMMENT ON COLUMN player_seasons.gp IS 'Games played';
COMMENT ON COLUMN player_seasons.qualified IS 'Whether the player passes the paper''s filters of 10 games and 6 minutes per game';
COMMENT ON COLUMN player_seasons.source IS 'nba.com, import or simulated';
COMMENT ON COLUMN player_seasons.age IS 'Years';
COMMENT ON COLUMN player_seasons.min IS 'Minutes per game';
COMMENT ON COLUMN player_seasons.win IS 'Games won, percent';
COMMENT ON COLUMN player_seasons.offrtg IS 'Team points scored per 100 possessions on court';
COMMENT ON COLUMN player_seasons.defrtg IS 'Team points allowed per 100 possessions on court';
COMMENT ON COLUMN player_seasons.ast IS 'Team-mates'' field goals assisted, percent';
COMMENT ON COLUMN player_seasons.ast_ratio IS 'Assists per 100 possessions used';
COMMENT ON COLUMN player_seasons.oreb IS 'Available offensive rebounds taken, percent';
COMMENT ON COLUMN player_seasons.dreb IS 'Available defensive rebounds taken, percent';
COMMENT ON COLUMN player_seasons.to_ratio IS 'Turnovers per 100 possessions used';
COMMENT ON COLUMN player_seasons.efg IS 'Effective field goal rate, percent';
COMMENT ON COLUMN player_seasons.usg IS 'Team plays used, percent';
COMMENT ON COLUMN player_seasons.pace IS 'Possessions per 48 minutes on court';
COMMENT ON COLUMN player_seasons.fta_rate IS 'Free throw attempts per field goal attempt';

CREATE TABLE advanced_stats (
    season VARCHAR NOT NULL, player_id BIGINT NOT NULL, player_name VARCHAR, nickname VARCHAR, team_id BIGINT,
    team_abbreviation VARCHAR, team_count INTEGER, age DOUBLE, gp INTEGER, w INTEGER, l INTEGER, w_pct DOUBLE,
    min DOUBLE, off_rating DOUBLE, e_off_rating DOUBLE, sp_work_off_rating DOUBLE, def_rating DOUBLE,
    e_def_rating DOUBLE, sp_work_def_rating DOUBLE, net_rating DOUBLE, e_net_rating DOUBLE,
    sp_work_net_rating DOUBLE, pace DOUBLE, e_pace DOUBLE, sp_work_pace DOUBLE, pace_per40 DOUBLE, ast_pct DOUBLE,
    ast_to DOUBLE, ast_ratio DOUBLE, oreb_pct DOUBLE, dreb_pct DOUBLE, reb_pct DOUBLE, tm_tov_pct DOUBLE,
    e_tov_pct DOUBLE, efg_pct DOUBLE, ts_pct DOUBLE, usg_pct DOUBLE, e_usg_pct DOUBLE, pie DOUBLE, poss DOUBLE,
    fgm DOUBLE, fga DOUBLE, fgm_pg DOUBLE, fga_pg DOUBLE, fg_pct DOUBLE, gp_rank INTEGER, w_rank INTEGER,
    l_rank INTEGER, w_pct_rank INTEGER, min_rank INTEGER, off_rating_rank INTEGER, e_off_rating_rank INTEGER,
    sp_work_off_rating_rank INTEGER, def_rating_rank INTEGER, e_def_rating_rank INTEGER,
    sp_work_def_rating_rank INTEGER, net_rating_rank INTEGER, e_net_rating_rank INTEGER,
    sp_work_net_rating_rank INTEGER, pace_rank INTEGER, e_pace_rank INTEGER, sp_work_pace_rank INTEGER,
    ast_pct_rank INTEGER, ast_to_rank INTEGER, ast_ratio_rank INTEGER, oreb_pct_rank INTEGER, dreb_pct_rank INTEGER,
    reb_pct_rank INTEGER, tm_tov_pct_rank INTEGER, e_tov_pct_rank INTEGER, efg_pct_rank INTEGER,
    ts_pct_rank INTEGER, usg_pct_rank INTEGER, e_usg_pct_rank INTEGER, pie_rank INTEGER, fgm_rank INTEGER,
    fga_rank INTEGER, fgm_pg_rank INTEGER, fga_pg_rank INTEGER, fg_pct_rank INTEGER
);
COMMENT ON TABLE advanced_stats IS 'NBA.com''s Advanced table as served; a _rank column is the place in the league';
COMMENT ON COLUMN advanced_stats.player_id IS 'NBA.com''s ID';
COMMENT ON COLUMN advanced_stats.team_id IS 'The last team of the season';
COMMENT ON COLUMN advanced_stats.team_abbreviation IS 'The last team of the season';
COMMENT ON COLUMN advanced_stats.team_count IS 'Teams played for';
COMMENT ON COLUMN advanced_stats.age IS 'Years';
COMMENT ON COLUMN advanced_stats.gp IS 'Games played';
COMMENT ON COLUMN advanced_stats.w IS 'Games won';
COMMENT ON COLUMN advanced_stats.l IS 'Games lost';
COMMENT ON COLUMN advanced_stats.w_pct IS 'Games won, 0 to 1';
COMMENT ON COLUMN advanced_stats.min IS 'Minutes per game';
COMMENT ON COLUMN advanced_stats.off_rating IS 'Team points scored per 100 possessions on court';
COMMENT ON COLUMN advanced_stats.e_off_rating IS 'As off_rating, from estimated possessions';
COMMENT ON COLUMN advanced_stats.sp_work_off_rating IS 'NBA.com''s working copy of off_rating';
COMMENT ON COLUMN advanced_stats.def_rating IS 'Team points allowed per 100 possessions on court';
COMMENT ON COLUMN advanced_stats.e_def_rating IS 'As def_rating, from estimated possessions';
COMMENT ON COLUMN advanced_stats.sp_work_def_rating IS 'NBA.com''s working copy of def_rating';
COMMENT ON COLUMN advanced_stats.net_rating IS 'off_rating minus def_rating';
COMMENT ON COLUMN advanced_stats.e_net_rating IS 'As net_rating, from estimated possessions';
COMMENT ON COLUMN advanced_stats.sp_work_net_rating IS 'NBA.com''s working copy of net_rating';
COMMENT ON COLUMN advanced_stats.pace IS 'Possessions per 48 minutes on court';
COMMENT ON COLUMN advanced_stats.e_pace IS 'As pace, from estimated possessions';
COMMENT ON COLUMN advanced_stats.sp_work_pace IS 'NBA.com''s working copy of pace';
COMMENT ON COLUMN advanced_stats.pace_per40 IS 'Possessions per 40 minutes on court';
COMMENT ON COLUMN advanced_stats.ast_pct IS 'Team-mates'' field goals assisted, 0 to 1';
COMMENT ON COLUMN advanced_stats.ast_to IS 'Assists per turnover';
COMMENT ON COLUMN advanced_stats.ast_ratio IS 'Assists per 100 possessions used';
COMMENT ON COLUMN advanced_stats.oreb_pct IS 'Available offensive rebounds taken, 0 to 1';
COMMENT ON COLUMN advanced_stats.dreb_pct IS 'Available defensive rebounds taken, 0 to 1';
COMMENT ON COLUMN advanced_stats.reb_pct IS 'Available rebounds taken, 0 to 1';
COMMENT ON COLUMN advanced_stats.tm_tov_pct IS 'Turnovers per 100 possessions used';
COMMENT ON COLUMN advanced_stats.e_tov_pct IS 'As tm_tov_pct, from estimated possessions';
COMMENT ON COLUMN advanced_stats.efg_pct IS 'Effective field goal rate, as a fraction';
COMMENT ON COLUMN advanced_stats.ts_pct IS 'True shooting rate, as a fraction';
COMMENT ON COLUMN advanced_stats.usg_pct IS 'Team plays used, 0 to 1';
COMMENT ON COLUMN advanced_stats.e_usg_pct IS 'As usg_pct, from estimated possessions';
COMMENT ON COLUMN advanced_stats.pie IS 'Player impact estimate, as a fraction';
COMMENT ON COLUMN advanced_stats.poss IS 'Possessions played';
COMMENT ON COLUMN advanced_stats.fgm IS 'Field goals made';
COMMENT ON COLUMN advanced_stats.fga IS 'Field goals attempted';
COMMENT ON COLUMN advanced_stats.fgm_pg IS 'Field goals made per game';
COMMENT ON COLUMN advanced_stats.fga_pg IS 'Field goals attempted per game';
COMMENT ON COLUMN advanced_stats.fg_pct IS 'Field goals made, 0 to 1';

CREATE TABLE base_totals (
    season VARCHAR NOT NULL, player_id BIGINT NOT NULL, player_name VARCHAR, nickname VARCHAR, team_id BIGINT,
    team_abbreviation VARCHAR, team_count INTEGER, age DOUBLE, gp INTEGER, w INTEGER, l INTEGER, w_pct DOUBLE,
    min DOUBLE, fgm DOUBLE, fga DOUBLE, fg_pct DOUBLE, fg3m DOUBLE, fg3a DOUBLE, fg3_pct DOUBLE, ftm DOUBLE,
    fta DOUBLE, ft_pct DOUBLE, oreb DOUBLE, dreb DOUBLE, reb DOUBLE, ast DOUBLE, tov DOUBLE, stl DOUBLE, blk DOUBLE,
    blka DOUBLE, pf DOUBLE, pfd DOUBLE, pts DOUBLE, plus_minus DOUBLE, nba_fantasy_pts DOUBLE,
    wnba_fantasy_pts DOUBLE, dd2 DOUBLE, td3 DOUBLE, gp_rank INTEGER, w_rank INTEGER, l_rank INTEGER,
    w_pct_rank INTEGER, min_rank INTEGER, fgm_rank INTEGER, fga_rank INTEGER, fg_pct_rank INTEGER,
    fg3m_rank INTEGER, fg3a_rank INTEGER, fg3_pct_rank INTEGER, ftm_rank INTEGER, fta_rank INTEGER,
    ft_pct_rank INTEGER, oreb_rank INTEGER, dreb_rank INTEGER, reb_rank INTEGER, ast_rank INTEGER, tov_rank INTEGER,
    stl_rank INTEGER, blk_rank INTEGER, blka_rank INTEGER, pf_rank INTEGER, pfd_rank INTEGER, pts_rank INTEGER,
    plus_minus_rank INTEGER, nba_fantasy_pts_rank INTEGER, wnba_fantasy_pts_rank INTEGER, dd2_rank INTEGER,
    td3_rank INTEGER
);
COMMENT ON TABLE base_totals IS 'NBA.com''s Base table of season totals as served; a _rank column is the place in the league';
COMMENT ON COLUMN base_totals.player_id IS 'NBA.com''s ID';
COMMENT ON COLUMN base_totals.team_id IS 'The last team of the season';
COMMENT ON COLUMN base_totals.team_abbreviation IS 'The last team of the season';
COMMENT ON COLUMN base_totals.team_count IS 'Teams played for';
COMMENT ON COLUMN base_totals.age IS 'Years';
COMMENT ON COLUMN base_totals.gp IS 'Games played';
COMMENT ON COLUMN base_totals.w IS 'Games won';
COMMENT ON COLUMN base_totals.l IS 'Games lost';
COMMENT ON COLUMN base_totals.w_pct IS 'Games won, 0 to 1';
COMMENT ON COLUMN base_totals.min IS 'Minutes';
COMMENT ON COLUMN base_totals.fgm IS 'Field goals made';
COMMENT ON COLUMN base_totals.fga IS 'Field goals attempted';
COMMENT ON COLUMN base_totals.fg_pct IS 'Field goals made, 0 to 1';
COMMENT ON COLUMN base_totals.fg3m IS 'Three-pointers made';
COMMENT ON COLUMN base_totals.fg3a IS 'Three-pointers attempted';
COMMENT ON COLUMN base_totals.fg3_pct IS 'Three-pointers made, 0 to 1';
COMMENT ON COLUMN base_totals.ftm IS 'Free throws made';
COMMENT ON COLUMN base_totals.fta IS 'Free throws attempted';
COMMENT ON COLUMN base_totals.ft_pct IS 'Free throws made, 0 to 1';
COMMENT ON COLUMN base_totals.oreb IS 'Offensive rebounds';
COMMENT ON COLUMN base_totals.dreb IS 'Defensive rebounds';
COMMENT ON COLUMN base_totals.reb IS 'Rebounds';
COMMENT ON COLUMN base_totals.ast IS 'Assists';
COMMENT ON COLUMN base_totals.tov IS 'Turnovers';
COMMENT ON COLUMN base_totals.stl IS 'Steals';
COMMENT ON COLUMN base_totals.blk IS 'Blocks';
COMMENT ON COLUMN base_totals.blka IS 'Own shots blocked';
COMMENT ON COLUMN base_totals.pf IS 'Fouls committed';
COMMENT ON COLUMN base_totals.pfd IS 'Fouls drawn';
COMMENT ON COLUMN base_totals.pts IS 'Points';
COMMENT ON COLUMN base_totals.plus_minus IS 'Team points scored minus allowed on court';
COMMENT ON COLUMN base_totals.nba_fantasy_pts IS 'Fantasy points, NBA scoring';
COMMENT ON COLUMN base_totals.wnba_fantasy_pts IS 'Fantasy points, WNBA scoring';
COMMENT ON COLUMN base_totals.dd2 IS 'Double-doubles';
COMMENT ON COLUMN base_totals.td3 IS 'Triple-doubles';

CREATE TABLE player_positions (
    player_id BIGINT NOT NULL,
    position VARCHAR NOT NULL
);
COMMENT ON TABLE player_positions IS 'NBA.com''s player index, which outlives a failed request for it';

CREATE TABLE raw_responses (
    season VARCHAR NOT NULL,
    source VARCHAR NOT NULL,
    fetched_at TIMESTAMP NOT NULL,
    advanced BLOB NOT NULL,
    base BLOB NOT NULL
);
COMMENT ON TABLE raw_responses IS 'What each stored season was made from, so that npbn retrain works offline';
COMMENT ON COLUMN raw_responses.source IS 'nba.com, import or simulated';
COMMENT ON COLUMN raw_responses.fetched_at IS 'When the season was fetched or imported, UTC';
COMMENT ON COLUMN raw_responses.advanced IS 'Gzipped JSON';
COMMENT ON COLUMN raw_responses.base IS 'Gzipped JSON';

CREATE TABLE runs (
    run_id VARCHAR NOT NULL,
    command VARCHAR NOT NULL,
    requested VARCHAR[],
    started_at TIMESTAMP NOT NULL,
    finished_at TIMESTAMP,
    outcome VARCHAR NOT NULL,
    seasons VARCHAR[] NOT NULL,
    error VARCHAR
);
COMMENT ON TABLE runs IS 'Every attempt to change the warehouse, up to the last that did; npbn status also shows later ones';
COMMENT ON COLUMN runs.command IS 'refresh, import, retrain or demo';
COMMENT ON COLUMN runs.requested IS 'The seasons that the command named; NULL if it named none';
COMMENT ON COLUMN runs.started_at IS 'UTC';
COMMENT ON COLUMN runs.finished_at IS 'UTC; NULL if the process was killed';
COMMENT ON COLUMN runs.outcome IS 'ok, partial (published, but something failed), failed or interrupted';
COMMENT ON COLUMN runs.seasons IS 'The seasons that it published';
COMMENT ON COLUMN runs.error IS 'What went wrong, a line for each cause; an ok run may have missed the player index';
