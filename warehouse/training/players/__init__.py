"""Each player's level: his impact in a season, and the talent behind his seasons. Neither needs a network."""
