"""How sure the answers of a network are."""
