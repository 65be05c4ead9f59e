"""From a model's text to a number. `reading.read_answer` is the one reader."""
