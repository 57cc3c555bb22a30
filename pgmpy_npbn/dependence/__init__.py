"""The kinds of dependence. `joint` has the one interface that they share."""
