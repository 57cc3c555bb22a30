"""The explorer: a monitor for each variable, served to this computer only."""
