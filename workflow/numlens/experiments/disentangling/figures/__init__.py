"""Each module's `draw` takes tables and returns a Figure."""
