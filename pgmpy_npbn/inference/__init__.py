"""The normal distribution of the scores under evidence and interventions, on plain arrays."""
