"""The database file: reading it, replacing it safely, and its tables of statistics and runs."""
