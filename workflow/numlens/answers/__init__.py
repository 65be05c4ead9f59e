"""Parse a model's text into a number. The entry point is `reading.read_answer`."""
