"""The size of one effect, estimated from the rows. A graph only says what to hold fixed."""
