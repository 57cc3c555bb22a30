"""Nodes that are computed from others: their language, finding them in a table, and answers that respect them."""
