"""Default settings for fetching. They live apart so that reading them imports nothing heavy."""

BASE_URL = "https://stats.nba.com/stats"

# Three tries of 20 s and their back-off report a hanging server in little over a minute.
TIMEOUT = 20.0
RETRIES = 2

# NBA.com publishes no rate. Users report that 0.6 s is enough, and that a block can last an hour.
REQUEST_GAP = 1.0
