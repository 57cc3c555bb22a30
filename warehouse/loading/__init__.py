"""Getting seasons into the warehouse: from NBA.com, from saved files, or simulated for the demo."""
