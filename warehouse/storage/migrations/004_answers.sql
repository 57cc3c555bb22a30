-- Studies with categories, ranges and mixtures; impact and projections; and the models that are behind.

ALTER TABLE models ALTER COLUMN threshold DROP NOT NULL;
ALTER TABLE models ADD COLUMN levels MAP(VARCHAR, VARCHAR[]);
ALTER TABLE models ADD COLUMN n_components INTEGER;
COMMENT ON COLUMN models.threshold IS 'The least strength of an arc of the averaged graph, 0 to 1; NULL if the study has none';
COMMENT ON COLUMN models.model IS 'The network that answers, as JSON, which warehouse.load_model reads';
COMMENT ON COLUMN models.levels IS 'The labels of each text variable; model_players.statistics numbers them from 0';
COMMENT ON COLUMN models.n_components IS 'How many Gaussian copulas the network mixes';

ALTER TABLE arcs ADD COLUMN undecided BOOLEAN;
COMMENT ON TABLE arcs IS 'The arcs that each search found. With a threshold, the averaged graph; answers use a few more';
COMMENT ON COLUMN arcs.rank_correlation IS 'Rank correlation of parent and child conditional on given, -1 to 1; without a sign at a category';
COMMENT ON COLUMN arcs.undecided IS 'Whether neither the data nor the tiers tell which way the arc points';

ALTER TABLE scenarios ADD COLUMN implausible BOOLEAN;
COMMENT ON COLUMN scenarios.implausible IS 'Whether the evidence, taken together, is unlike any of the players';

ALTER TABLE scenario_settings ADD COLUMN baseline_conditions MAP(VARCHAR, VARCHAR);
ALTER TABLE scenario_settings ADD COLUMN conditions MAP(VARCHAR, VARCHAR);
COMMENT ON COLUMN scenario_settings.baseline_conditions IS 'baseline_evidence as text, with its ranges and labels too';
COMMENT ON COLUMN scenario_settings.conditions IS 'evidence as text, with its ranges and labels too';

CREATE TABLE pending_models (
    study VARCHAR NOT NULL,
    season VARCHAR NOT NULL,
    status VARCHAR NOT NULL,
    reason VARCHAR NOT NULL
);
COMMENT ON TABLE pending_models IS 'The models that are behind their statistics';
COMMENT ON COLUMN pending_models.study IS 'A study, or projections';
COMMENT ON COLUMN pending_models.status IS 'waiting for more rows, or failed; a failed model keeps its earlier answers';

CREATE MACRO name_key(name) AS
    regexp_replace(lower(strip_accents(name)), '[^\pL\pN](jr|sr|ii|iii|iv)[^\pL\pN]*$|[^\pL\pN]', '', 'g');
COMMENT ON MACRO name_key IS 'A name without case, accents, spaces, punctuation or a Jr., for joining your own files';

CREATE VIEW npbn_percentiles AS
SELECT season, player_id, upper(variable) AS variable,
    50 * ((rank() OVER league - 1) / count(*) OVER (PARTITION BY season, variable) + cume_dist() OVER league) AS percentile
FROM player_stats
UNPIVOT (value FOR variable IN (min, usg, ts, three_rate, fta_rate, ast, to_ratio, oreb, dreb, stl_36, blk_36, efg, rel_net))
WHERE qualified
WINDOW league AS (PARTITION BY season, variable ORDER BY value);
COMMENT ON VIEW npbn_percentiles IS 'What fills player_percentiles, which is quicker to read';

CREATE TABLE player_percentiles AS FROM npbn_percentiles;
COMMENT ON TABLE player_percentiles IS 'Where each qualified player stands in his season, in the statistics of npbn player';
COMMENT ON COLUMN player_percentiles.variable IS 'A column of player_stats, in upper case';
COMMENT ON COLUMN player_percentiles.percentile IS 'Percent of the qualified players with a lower figure; equal ones count half';

CREATE TABLE player_impact (
    season VARCHAR NOT NULL,
    player_id BIGINT NOT NULL,
    player_name VARCHAR,
    minutes DOUBLE,
    impact DOUBLE NOT NULL,
    impact_low DOUBLE NOT NULL,
    impact_high DOUBLE NOT NULL
);
COMMENT ON TABLE player_impact IS 'What the skills study makes of each qualified player''s own rates';
COMMENT ON COLUMN player_impact.minutes IS 'The season''s total';
COMMENT ON COLUMN player_impact.impact IS 'Mean on-court net rating above the team''s among players with his rates, points per 100 possessions';
COMMENT ON COLUMN player_impact.impact_low IS 'Lower end of that mean''s 90% interval, from leaving teams out';
COMMENT ON COLUMN player_impact.impact_high IS 'Upper end of that mean''s 90% interval, from leaving teams out';

CREATE TABLE projection_models (
    season VARCHAR NOT NULL,
    last_season VARCHAR NOT NULL,
    n_players INTEGER NOT NULL,
    input_hash VARCHAR NOT NULL,
    trained_at TIMESTAMP NOT NULL
);
COMMENT ON TABLE projection_models IS 'What each season''s projections were made from';
COMMENT ON COLUMN projection_models.season IS 'The season that is projected';
COMMENT ON COLUMN projection_models.last_season IS 'The season before it, and the last that was used';
COMMENT ON COLUMN projection_models.n_players IS 'Training rows: one per player who qualified in two seasons running';
COMMENT ON COLUMN projection_models.input_hash IS 'SHA-256 of the seasons used and the release; an equal hash is not retrained';
COMMENT ON COLUMN projection_models.trained_at IS 'UTC';

CREATE TABLE projections (
    season VARCHAR NOT NULL,
    player_id BIGINT NOT NULL,
    variable VARCHAR NOT NULL,
    q05 DOUBLE NOT NULL,
    q50 DOUBLE NOT NULL,
    q95 DOUBLE NOT NULL
);
COMMENT ON TABLE projections IS 'Each qualified player''s next season, should he qualify again, from earlier seasons alone';
COMMENT ON COLUMN projections.season IS 'The season that is projected';
COMMENT ON COLUMN projections.variable IS 'A column of player_stats, in upper case';
COMMENT ON COLUMN projections.q05 IS 'Lower end of the range that should hold 90% of outcomes';
COMMENT ON COLUMN projections.q50 IS 'The median: he is as likely to end above it as below';
COMMENT ON COLUMN projections.q95 IS 'Upper end of the range that should hold 90% of outcomes';
