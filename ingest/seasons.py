from ingest.calendar import *  # noqa: F403
