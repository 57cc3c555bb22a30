"""Ways to a graph besides the main search."""
