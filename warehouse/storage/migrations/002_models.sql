-- What training stores. Every table holds the current model of each study and season; only arc_history keeps the past.

CREATE TABLE models (
    study VARCHAR NOT NULL,
    season VARCHAR NOT NULL,
    first_season VARCHAR NOT NULL,
    source VARCHAR NOT NULL,
    target VARCHAR NOT NULL,
    variables VARCHAR[] NOT NULL,
    n_players INTEGER NOT NULL,
    threshold DOUBLE NOT NULL,
    der DOUBLE NOT NULL,
    dnr DOUBLE NOT NULL,
    dnr_low DOUBLE NOT NULL,
    dnr_high DOUBLE NOT NULL,
    copula_rejected BOOLEAN NOT NULL,
    model VARCHAR NOT NULL,
    settings VARCHAR NOT NULL,
    input_hash VARCHAR NOT NULL,
    trained_at TIMESTAMP NOT NULL
);
COMMENT ON TABLE models IS 'One trained network per study and season';
COMMENT ON COLUMN models.season IS 'The season whose units the model speaks in; for a pooled study, the last of its window';
COMMENT ON COLUMN models.first_season IS 'The first season of a pooled study; otherwise the same as season';
COMMENT ON COLUMN models.source IS 'Where the season''s statistics came from: nba.com, import or simulated';
COMMENT ON COLUMN models.target IS 'The variable of response_curves and player_expectations';
COMMENT ON COLUMN models.variables IS 'The network''s nodes, in the order of model_players.statistics';
COMMENT ON COLUMN models.n_players IS 'Training rows: one per player and season';
COMMENT ON COLUMN models.threshold IS 'The least strength of an arc of the network, 0 to 1';
COMMENT ON COLUMN models.der IS 'Determinant of the empirical rank correlation matrix';
COMMENT ON COLUMN models.dnr IS 'Determinant of the rank correlation matrix under a Gaussian copula';
COMMENT ON COLUMN models.dnr_low IS 'Lower end of the central 90% band of dnr';
COMMENT ON COLUMN models.dnr_high IS 'Upper end of the central 90% band of dnr';
COMMENT ON COLUMN models.copula_rejected IS 'Whether der lies outside the band; copula_pairs shows why';
COMMENT ON COLUMN models.model IS 'The network as JSON, which warehouse.load_model reads';
COMMENT ON COLUMN models.settings IS 'The study as JSON, with its defaults filled in';
COMMENT ON COLUMN models.input_hash IS 'SHA-256 of the players, the settings and the release; an equal hash is not retrained';
COMMENT ON COLUMN models.trained_at IS 'UTC';

CREATE TABLE model_players (
    study VARCHAR NOT NULL,
    season VARCHAR NOT NULL,
    player_season VARCHAR NOT NULL,
    player_id BIGINT NOT NULL,
    player_name VARCHAR,
    team VARCHAR,
    statistics DOUBLE[] NOT NULL
);
COMMENT ON TABLE model_players IS 'The rows that each model was trained on';
COMMENT ON COLUMN model_players.player_season IS 'The season played, which differs from season in a pooled study';
COMMENT ON COLUMN model_players.statistics IS 'The values of models.variables, in the units of season';

CREATE TABLE arcs (
    study VARCHAR NOT NULL,
    season VARCHAR NOT NULL,
    parent VARCHAR NOT NULL,
    child VARCHAR NOT NULL,
    strength DOUBLE NOT NULL,
    direction DOUBLE NOT NULL,
    rank_correlation DOUBLE NOT NULL,
    given VARCHAR[] NOT NULL
);
COMMENT ON TABLE arcs IS 'The arcs of each network';
COMMENT ON COLUMN arcs.strength IS 'Share of bootstrap graphs that join the pair, 0 to 1';
COMMENT ON COLUMN arcs.direction IS 'Share of those graphs that point this way, 0 to 1';
COMMENT ON COLUMN arcs.rank_correlation IS 'Rank correlation of parent and child conditional on given, -1 to 1';
COMMENT ON COLUMN arcs.given IS 'The child''s earlier parents';

CREATE TABLE arc_strengths (
    study VARCHAR NOT NULL,
    season VARCHAR NOT NULL,
    parent VARCHAR NOT NULL,
    child VARCHAR NOT NULL,
    strength DOUBLE NOT NULL,
    direction DOUBLE NOT NULL
);
COMMENT ON TABLE arc_strengths IS 'Both directions of every pair that some bootstrap graph joined';
COMMENT ON COLUMN arc_strengths.strength IS 'Share of bootstrap graphs that join the pair, 0 to 1';
COMMENT ON COLUMN arc_strengths.direction IS 'Share of those graphs that point this way, 0 to 1';

CREATE TABLE arc_history (
    study VARCHAR NOT NULL,
    season VARCHAR NOT NULL,
    trained_on DATE NOT NULL,
    parent VARCHAR NOT NULL,
    child VARCHAR NOT NULL,
    strength DOUBLE NOT NULL,
    direction DOUBLE NOT NULL
);
COMMENT ON TABLE arc_history IS 'arc_strengths as it stood on each day of training';
COMMENT ON COLUMN arc_history.trained_on IS 'UTC; the last training of a day stands for that day';
COMMENT ON COLUMN arc_history.strength IS 'Share of bootstrap graphs that join the pair, 0 to 1';
COMMENT ON COLUMN arc_history.direction IS 'Share of those graphs that point this way, 0 to 1';

CREATE TABLE markov_blankets (
    study VARCHAR NOT NULL,
    season VARCHAR NOT NULL,
    variable VARCHAR NOT NULL,
    member VARCHAR NOT NULL
);
COMMENT ON TABLE markov_blankets IS 'Once a variable''s members are known, the others say nothing more about it';

CREATE TABLE copula_pairs (
    study VARCHAR NOT NULL,
    season VARCHAR NOT NULL,
    ordinal INTEGER NOT NULL,
    variable VARCHAR NOT NULL,
    other VARCHAR NOT NULL,
    empirical DOUBLE NOT NULL,
    normal DOUBLE NOT NULL,
    gap DOUBLE NOT NULL
);
COMMENT ON TABLE copula_pairs IS 'The pairs of variables behind the copula test';
COMMENT ON COLUMN copula_pairs.ordinal IS '1 for the pair whose gap moves the determinant most';
COMMENT ON COLUMN copula_pairs.empirical IS 'Spearman correlation, -1 to 1';
COMMENT ON COLUMN copula_pairs.normal IS 'Rank correlation under a Gaussian copula, -1 to 1';
COMMENT ON COLUMN copula_pairs.gap IS 'empirical - normal';

CREATE TABLE scenario_settings (
    study VARCHAR NOT NULL,
    season VARCHAR NOT NULL,
    scenario VARCHAR NOT NULL,
    ordinal INTEGER NOT NULL,
    description VARCHAR NOT NULL,
    baseline_evidence MAP(VARCHAR, DOUBLE) NOT NULL,
    evidence MAP(VARCHAR, DOUBLE) NOT NULL
);
COMMENT ON TABLE scenario_settings IS 'What each scenario came to in each season, with changes and quantiles resolved';
COMMENT ON COLUMN scenario_settings.ordinal IS 'The scenario''s place in its study, from 1';
COMMENT ON COLUMN scenario_settings.baseline_evidence IS 'The values behind scenarios.baseline, in each variable''s unit';
COMMENT ON COLUMN scenario_settings.evidence IS 'The values behind scenarios.mean: the scenario laid over its baseline';

CREATE TABLE scenarios (
    study VARCHAR NOT NULL,
    season VARCHAR NOT NULL,
    scenario VARCHAR NOT NULL,
    variable VARCHAR NOT NULL,
    baseline DOUBLE NOT NULL,
    mean DOUBLE NOT NULL,
    mean_low DOUBLE NOT NULL,
    mean_high DOUBLE NOT NULL,
    change DOUBLE NOT NULL,
    change_low DOUBLE NOT NULL,
    change_high DOUBLE NOT NULL,
    extrapolated BOOLEAN NOT NULL
);
COMMENT ON TABLE scenarios IS 'Every variable''s mean among players who match a scenario: associations, not effects';
COMMENT ON COLUMN scenarios.baseline IS 'Mean under the baseline, in the variable''s unit';
COMMENT ON COLUMN scenarios.mean IS 'Mean under the scenario, in the variable''s unit';
COMMENT ON COLUMN scenarios.mean_low IS 'Lower end of the mean''s 90% interval, from resampled teams';
COMMENT ON COLUMN scenarios.mean_high IS 'Upper end of the mean''s 90% interval, from resampled teams';
COMMENT ON COLUMN scenarios.change IS 'mean - baseline';
COMMENT ON COLUMN scenarios.change_low IS 'Lower end of the change''s 90% interval, from resampled teams';
COMMENT ON COLUMN scenarios.change_high IS 'Upper end of the change''s 90% interval, from resampled teams';
COMMENT ON COLUMN scenarios.extrapolated IS 'Whether some of the evidence lies outside the players'' range';

CREATE TABLE response_curves (
    study VARCHAR NOT NULL,
    season VARCHAR NOT NULL,
    driver VARCHAR NOT NULL,
    percentile INTEGER NOT NULL,
    value DOUBLE NOT NULL,
    mean DOUBLE NOT NULL
);
COMMENT ON TABLE response_curves IS 'The target''s mean along each other variable, with nothing else held fixed';
COMMENT ON COLUMN response_curves.percentile IS 'Where value lies among the players, 0 to 100';
COMMENT ON COLUMN response_curves.value IS 'In the driver''s unit';
COMMENT ON COLUMN response_curves.mean IS 'In the unit of models.target';

CREATE TABLE player_expectations (
    study VARCHAR NOT NULL,
    season VARCHAR NOT NULL,
    player_id BIGINT NOT NULL,
    player_name VARCHAR,
    team VARCHAR,
    actual DOUBLE,
    expected DOUBLE NOT NULL,
    expected_low DOUBLE NOT NULL,
    expected_high DOUBLE NOT NULL,
    percentile DOUBLE
);
COMMENT ON TABLE player_expectations IS 'Each player''s target given his other variables, fitted without his team';
COMMENT ON COLUMN player_expectations.actual IS 'In the unit of models.target';
COMMENT ON COLUMN player_expectations.expected IS 'Mean among players like him, in the unit of models.target';
COMMENT ON COLUMN player_expectations.expected_low IS 'Lower end of the range that holds 90% of players like him';
COMMENT ON COLUMN player_expectations.expected_high IS 'Upper end of the range that holds 90% of players like him';
COMMENT ON COLUMN player_expectations.percentile IS 'Where actual lies among players like him, 0 to 100';
