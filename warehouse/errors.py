"""The failures that a user can do something about."""


class WarehouseError(Exception):
    """An expected failure. The message gives the cause and the remedy, and is shown without a traceback."""
