"""Cases and arms: the clean prompts of an audit or a repair, and their variants with a number."""
