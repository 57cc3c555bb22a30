"""Studies: which rows and variables a model is trained on, and which scenarios it answers."""

from warehouse.studies.merging import merge_studies
from warehouse.studies.parsing import parse_studies
from warehouse.studies.study import Label, Scenario, Search, Study

__all__ = ["Label", "Scenario", "Search", "Study", "merge_studies", "parse_studies"]
