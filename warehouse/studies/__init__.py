"""Studies: which players, seasons and variables a model is trained on, and which scenarios it answers."""

from warehouse.studies.parsing import parse_studies
from warehouse.studies.study import Scenario, Search, Study

__all__ = ["Scenario", "Search", "Study", "parse_studies"]
