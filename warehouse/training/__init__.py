"""From stored statistics to the model tables."""

from warehouse.training.outcomes import ModelOutcome
from warehouse.training.run import train_models

__all__ = ["ModelOutcome", "train_models"]
