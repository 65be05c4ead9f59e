"""One module per figure. Its `draw` takes tables and returns a Figure."""
