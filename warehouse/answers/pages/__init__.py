"""The library's report and explorer, for the warehouse's models: with seasons, players and a coach's words."""
