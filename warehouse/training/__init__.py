"""From stored statistics to the model tables."""

from warehouse.training.run import ModelOutcome, train_models

__all__ = ["ModelOutcome", "train_models"]
