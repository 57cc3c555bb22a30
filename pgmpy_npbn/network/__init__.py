"""`CopulaBayesianNetwork` in `model`, and beside it a module for each thing that it does."""
