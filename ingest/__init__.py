"""NBA.com or saved files in, the checked tables of one season out."""
