-- Each model's kind of dependence.

ALTER TABLE models ADD COLUMN dependence VARCHAR;
COMMENT ON COLUMN models.dependence IS 'gaussian, mixture or boosted';
UPDATE models SET dependence = if(n_components > 1, 'mixture', 'gaussian');
